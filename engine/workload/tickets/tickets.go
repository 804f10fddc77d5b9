// Package tickets is the workload in which buyers race for a stock.
package tickets

import (
	"math/rand/v2"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// Workload implements workload.Workload.
type Workload struct{}

// GetTerms implements workload.Workload.
func (Workload) GetTerms() workload.Terms {
	return workload.Terms{Sale: "sale", Buyer: "buyer", Bought: "bought", SoldOut: "sold out", Units: "purchases", Request: "purchase"}
}

// GetShape implements workload.Workload.
func (Workload) GetShape(params *config.Params) workload.Shape {
	shape := workload.Shape{Size: params.Tickets, RowCount: 1, UnitsPerRequest: 1, IsSingle: params.Sales == config.SingleSale}
	shape.Params.Stock, shape.Params.Tickets = params.Stock, params.Tickets
	// Deleting many rows would leave the server a purge of every one, sold or not, which slows the next buyers.
	if params.Stock == strategies.Seats {
		shape.RowCount, shape.IsReusable = params.Tickets, true
	} else if params.HasSeveralItems() {
		shape.Params.Items, shape.Params.Skew, shape.Params.CartSize = params.Items, params.Skew, max(1, params.CartSize)
		shape.Size, shape.RowCount, shape.IsReusable = params.Items*params.Tickets, params.Items, true
		p := getPopularity(params.Items, params.Skew)
		hottestShare := float64(shape.Params.CartSize) * float64(p.getWeight(strategies.HottestItem)) / float64(p.getTotalWeight())
		shape.ExpectedRequests = int(float64(params.Tickets) / min(1, hottestShare))
	}
	return shape
}

// NewDataset implements workload.Workload.
func (Workload) NewDataset(id strategies.SaleID, shape workload.Shape, strategy *strategies.Strategy, random *rand.Rand) workload.Dataset {
	params := &shape.Params
	spec := backend.SaleSpec{
		ID: id, Tickets: params.Tickets, Stock: params.Stock, Items: params.Items,
		InRedis: strategy.Has(strategies.StockInRedis), UsesRedis: strategy.Has(strategies.UsesRedis),
	}
	s := sale{spec: spec, state: strategies.NewSale(id, spec.Stock, spec.Tickets), isSingle: shape.IsSingle}
	if !params.HasSeveralItems() {
		return &s
	}
	return &catalogSale{
		sale: s, cartSize: params.CartSize, popularity: getPopularity(params.Items, params.Skew), random: random,
		demand: make([]int32, params.Items+1),
	}
}

// sale is a sale of one item.
type sale struct {
	spec           backend.SaleSpec
	state          strategies.Sale
	isSingle       bool
	uncertainCount int
}

func (s *sale) SetUp(store backend.Store, isReuse bool) error {
	if isReuse {
		return store.RestockSale(s.spec)
	}
	return store.CreateSale(s.spec)
}

func (s *sale) SetInput(request *strategies.Request, _ int) { request.Sale = &s.state }

func (s *sale) MarkUncertain(int) { s.uncertainCount++ }

func (s *sale) TearDown(store backend.Store) error { return store.DeleteSale(s.spec) }

// catalogSale is a sale of several items. It implements workload.CartDataset.
type catalogSale struct {
	sale
	cartSize   int
	popularity *popularity
	random     *rand.Rand
	// demand is, by item, the tickets that serving every cart in order of arrival would have sold; totalDemand is their sum.
	demand      []int32
	totalDemand int
}

func (s *catalogSale) DrawCart() []int {
	cart := s.popularity.drawCart(s.cartSize, s.random)
	if !slices.ContainsFunc(cart, func(item int) bool { return int(s.demand[item]) == s.spec.Tickets }) {
		for _, item := range cart {
			s.demand[item]++
		}
		s.totalDemand += len(cart)
	}
	return cart
}
