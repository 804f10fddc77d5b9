package strategies

// Sale is what the app knows about a sale without asking the database.
//
// For seats that is a map of those known to be sold. It stands in for an index
// on free seats: it only suggests where to look, and the row still decides.
type Sale struct {
	ID      SaleID
	tickets int
	sold    []bool // by seat; nil for a counter
	unsold  int
	lowest  int // no seat below it is free
}

// NewSale describes a sale that has sold nothing.
func NewSale(id SaleID, stock Stock, tickets int) Sale {
	sale := Sale{ID: id, tickets: tickets}
	if stock == Seats {
		sale.sold, sale.unsold, sale.lowest = make([]bool, tickets+1), tickets, 1
	}
	return sale
}

func (s *Sale) hasSeats() bool { return s.sold != nil }

// markSold records that an item has no ticket left, and reports whether another item may have one.
func (s *Sale) markSold(item int) (more bool) {
	if s.hasSeats() && !s.sold[item] {
		s.sold[item] = true
		s.unsold--
		for s.lowest < s.tickets && s.sold[s.lowest] {
			s.lowest++
		}
	}
	return s.unsold > 0
}

// pickCandidate is an item worth asking for.
func (s *Sale) pickCandidate(pick Pick, clock Clock) int {
	if pick == First || s.unsold == 0 {
		return s.lowest
	}
	for {
		seat := s.lowest + int(clock.DrawUniform()*float64(s.tickets-s.lowest+1))
		if !s.sold[seat] {
			return seat
		}
	}
}
