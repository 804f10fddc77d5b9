package schedule

// Shortest keeps the shortest of the schedules that are offered to it, such as those that violate an invariant.
type Shortest struct {
	last              branch
	length            int
	prunesIndependent bool
	isFound           bool
}

// Offer keeps the run's choices so far, and returns true, if length is less than that of every earlier offer.
// Among equals the first stays, which has the fewest preemptions.
func (s *Shortest) Offer(run *Run, length int) bool {
	if s.isFound && length >= s.length {
		return false
	}
	*s = Shortest{run.last, length, run.prunesIndependent, true}
	return true
}

// IsFound reports whether a schedule was offered.
func (s *Shortest) IsFound() bool { return s.isFound }

// NewReplay returns a Run that repeats the kept choices, and returns false at any choice point beyond them.
func (s *Shortest) NewReplay() *Run {
	return &Run{prefix: appendPrefix(nil, s.last), lastClient: -1, prunesIndependent: s.prunesIndependent}
}
