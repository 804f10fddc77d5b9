// Package schedule enumerates the schedules of a concurrent program by restarting it for each one. It knows nothing
// about the program, which calls a Run at every choice point.
//
// Schedules with fewer preemptions run first, and none runs twice.
package schedule

import (
	"context"
	"slices"
	"time"
)

// The limits that bound memory, however long a search runs.
const (
	// defaultMaxQueued is the number of waiting branches from which the search continues depth first.
	defaultMaxQueued = 100_000
	// defaultMaxStates is the number of state hashes at which the cache is emptied. That only repeats work.
	defaultMaxStates = 900_000
)

// maxRetries is how often a replay that lost a race is repeated.
const maxRetries = 30

// Config sets the limits of a search. The zero value runs every schedule.
type Config struct {
	// Budget is the longest time to search; 0 is no limit. It is checked between schedules.
	Budget time.Duration
	// PruneIndependent skips schedules that differ from another only in the order of independent steps (sleep sets).
	// Every Step must then state its Reads and Writes.
	PruneIndependent bool
	// OnProgress, if set, receives the number of schedules after each one.
	OnProgress func(scheduleCount int64)

	maxQueued, maxStates int
}

// Stats describe a search that has ended.
type Stats struct {
	// Schedules counts the runs of the program. Pruned counts those of them that were ended early as redundant.
	Schedules, Pruned int64
	// IsComplete is set if every schedule ran or was pruned, and no replay diverged.
	IsComplete bool
	// Divergence is the first replay that differed from the run that it repeats, or nil.
	Divergence *Divergence
	Elapsed    time.Duration
}

// Divergence is a replayed prefix that gave other observations or other choices than before.
type Divergence struct {
	// Label is that of the last Observe before the difference was detected.
	Label string
	// FollowsRace is set if the run had called AllowRetry. The rare outcome may then be that of the earlier run.
	FollowsRace bool
}

// node is a choice point that a run has passed. Nodes form a tree, which the waiting branches keep alive.
type node struct {
	branch
	// fingerprint covers the observations and the options up to this choice point.
	fingerprint uint64
}

// branch is one option of a choice point. The zero value is the root.
type branch struct {
	parent *node
	choice int32
}

// queuedBranch is a branch that no run has taken yet.
type queuedBranch struct {
	branch
	preemptionCount, retryCount int
}

type search struct {
	Config
	stats Stats
	// levels holds a FIFO queue of waiting branches for each number of preemptions. overflow holds those beyond maxQueued.
	levels      [][]queuedBranch
	queuedCount int
	overflow    []queuedBranch
	states      map[uint64]struct{}
	isStopped   bool
}

// Search calls program once for each schedule. program must start from the same state every time.
//
// It ends early when the budget runs out or Run.StopSearch is called, and with an error when ctx ends or program fails.
func Search(ctx context.Context, config Config, program func(*Run) error) (stats Stats, err error) {
	s := &search{Config: config, states: map[uint64]struct{}{}}
	if s.maxQueued == 0 {
		s.maxQueued, s.maxStates = defaultMaxQueued, defaultMaxStates
	}
	start, run := time.Now(), &Run{}
	next, hasNext := queuedBranch{}, true
	for ; hasNext && !s.isStopped && (s.Budget == 0 || time.Since(start) < s.Budget); next, hasNext = s.popBranch() {
		if err = ctx.Err(); err != nil {
			break
		}
		run.restart(s, next)
		if err = program(run); err != nil {
			break
		}
		if run.depth < len(run.prefix) && !run.isEnded {
			run.recordDivergence()
		}
		if s.stats.Schedules++; s.OnProgress != nil {
			s.OnProgress(s.stats.Schedules)
		}
	}
	s.stats.IsComplete, s.stats.Elapsed = !hasNext && s.stats.Divergence == nil, time.Since(start)
	return s.stats, err
}

func (s *search) pushBranch(b queuedBranch) {
	if s.queuedCount >= s.maxQueued {
		s.overflow = append(s.overflow, b)
		return
	}
	for len(s.levels) <= b.preemptionCount {
		s.levels = append(s.levels, nil)
	}
	s.levels[b.preemptionCount] = append(s.levels[b.preemptionCount], b)
	s.queuedCount++
}

// popBranch empties the overflow first: as a stack, it never holds more than the alternatives along one schedule.
func (s *search) popBranch() (queuedBranch, bool) {
	if index := len(s.overflow) - 1; index >= 0 {
		last := s.overflow[index]
		s.overflow = slices.Delete(s.overflow, index, index+1)
		return last, true
	}
	for i := range s.levels {
		if len(s.levels[i]) > 0 {
			first := s.levels[i][0]
			s.levels[i][0], s.levels[i] = queuedBranch{}, s.levels[i][1:]
			s.queuedCount--
			return first, true
		}
		s.levels[i] = nil
	}
	return queuedBranch{}, false
}

// addState reports whether the state is new.
func (s *search) addState(hash uint64) bool {
	if _, isKnown := s.states[hash]; isKnown {
		return false
	}
	if len(s.states) >= s.maxStates {
		clear(s.states)
	}
	s.states[hash] = struct{}{}
	return true
}
