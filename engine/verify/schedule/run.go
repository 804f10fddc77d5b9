package schedule

import (
	"math/bits"
	"slices"
)

// Step is something that can happen next.
type Step struct {
	Client int
	// Action distinguishes the steps that one client can take at the same choice point.
	Action int
	// Reads and Writes are bit sets of the resources that the step uses, for Config.PruneIndependent. A step that can
	// block, unblock or abort another must share a written resource with it.
	Reads, Writes uint64
}

func (s Step) isIndependentOf(other Step) bool {
	return s.Client != other.Client && s.Writes&(other.Reads|other.Writes) == 0 && s.Reads&other.Writes == 0
}

// Run makes the choices of one schedule. When a method returns false, the schedule is redundant or has diverged:
// the program must clean up and return, and must not check its final state.
type Run struct {
	search *search // nil in a Replay
	// prefix leads to the branch that this run explores; each entry's parent is the choice point that it repeats.
	prefix []branch
	depth  int
	last   branch

	fingerprint       uint64
	label             string
	lastClient        int
	preemptionCount   int
	prunesIndependent bool
	sleepSet          []Step
	order             []int
	isEnded           bool
	// target is the branch that the run was started for. allowsRetry is set by AllowRetry.
	target      queuedBranch
	allowsRetry bool
}

func (r *Run) restart(s *search, target queuedBranch) {
	*r = Run{
		search: s, prefix: appendPrefix(r.prefix[:0], target.branch), lastClient: -1, preemptionCount: target.preemptionCount,
		prunesIndependent: s.PruneIndependent, sleepSet: r.sleepSet[:0], order: r.order, target: target,
	}
}

func appendPrefix(prefix []branch, last branch) []branch {
	for ; last.parent != nil; last = last.parent.branch {
		prefix = append(prefix, last)
	}
	slices.Reverse(prefix)
	return prefix
}

// ChooseStep returns the index of the step to take. steps must not be empty, and must be in the same order on a replay.
// Choosing another client while the previous one is among steps with Action 0 is a preemption.
//
// Call it even for a single step, so that a divergence is detected where it occurs.
func (r *Run) ChooseStep(steps []Step) (index int, ok bool) {
	current := slices.IndexFunc(steps, func(s Step) bool { return s.Client == r.lastClient && s.Action == 0 })
	r.order = r.order[:0]
	for i, step := range steps {
		r.fingerprint = MixHash(r.fingerprint, uint64(step.Client)<<32|uint64(step.Action))
		switch {
		case slices.ContainsFunc(r.sleepSet, func(s Step) bool { return s.Client == step.Client && s.Action == step.Action }):
		case i == current:
			r.order = slices.Insert(r.order, 0, i)
		default:
			r.order = append(r.order, i)
		}
	}
	position, ok := r.choose(len(r.order), current >= 0)
	if !ok {
		return 0, false
	}
	index = r.order[position]
	if r.prunesIndependent {
		for _, earlier := range r.order[:position] {
			r.sleepSet = append(r.sleepSet, steps[earlier])
		}
		r.sleepSet = slices.DeleteFunc(r.sleepSet, func(s Step) bool { return !s.isIndependentOf(steps[index]) })
	}
	r.lastClient = steps[index].Client
	return index, true
}

// ChooseValue returns a number from 0 to count-1, such as the index of a random draw's value. It is no preemption.
func (r *Run) ChooseValue(count int) (value int, ok bool) {
	r.fingerprint = MixHash(r.fingerprint, uint64(count))
	return r.choose(count, false)
}

// choose repeats the prefix. Beyond it, it takes option 0 and queues the others.
func (r *Run) choose(count int, isPreemption bool) (int, bool) {
	switch {
	case r.isEnded:
		return 0, false
	case r.depth < len(r.prefix):
		if r.last = r.prefix[r.depth]; r.last.parent.fingerprint != r.fingerprint || int(r.last.choice) >= count {
			r.recordDivergence()
			return 0, false
		}
	case r.search == nil:
		r.isEnded = true
		return 0, false
	case count == 0:
		r.prune()
		return 0, false
	default:
		r.last = branch{parent: &node{r.last, r.fingerprint}}
		preemptionCount := r.preemptionCount
		if isPreemption {
			preemptionCount++
		}
		for choice := 1; choice < count; choice++ {
			r.search.pushBranch(queuedBranch{branch: branch{r.last.parent, int32(choice)}, preemptionCount: preemptionCount})
		}
	}
	r.depth++
	return int(r.last.choice), true
}

// Observe records the hash of a result that a replay must reproduce. label names its source, for a Divergence.
func (r *Run) Observe(label string, hash uint64) {
	r.label, r.fingerprint = label, MixHash(r.fingerprint, hash)
}

// VisitState reports whether the program's state is new. computeHash must cover everything that the rest of the
// schedule depends on. It is not called while the prefix is replayed. A program without a state hash omits this call.
func (r *Run) VisitState(computeHash func() uint64) bool {
	if r.isEnded || r.search == nil || r.depth < len(r.prefix) {
		return !r.isEnded
	}
	hash := computeHash()
	for _, step := range r.sleepSet {
		hash = MixHash(hash, uint64(step.Client)<<32|uint64(step.Action))
	}
	if !r.search.addState(hash) {
		r.prune()
	}
	return !r.isEnded
}

// AllowRetry says that the program has met a race that it cannot control. If the replay then diverges, it is
// queued again, and counts as a Divergence only after maxRetries.
func (r *Run) AllowRetry() { r.allowsRetry = true }

// StopSearch makes this schedule the last.
func (r *Run) StopSearch() { r.search.isStopped = true }

// GetPreemptionCount returns the number of preemptions in this schedule.
func (r *Run) GetPreemptionCount() int { return r.preemptionCount }

func (r *Run) prune() {
	r.isEnded = true
	r.search.stats.Pruned++
}

func (r *Run) recordDivergence() {
	switch r.isEnded = true; {
	case r.search == nil || r.search.stats.Divergence != nil:
	case r.allowsRetry && r.target.retryCount < maxRetries:
		r.target.retryCount++
		r.search.pushBranch(r.target)
	default:
		r.search.stats.Divergence = &Divergence{r.label, r.allowsRetry}
	}
}

// MixHash returns the hash of a sequence that is extended by value.
func MixHash(hash, value uint64) uint64 {
	const multiplier = 0x9e3779b97f4a7c15
	hash = (bits.RotateLeft64(hash, 23) ^ value + multiplier) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>32) * multiplier
	return hash ^ hash>>29
}
