package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/verify/schedule"
)

const progressPeriod = 100 * time.Millisecond

// cellSearch searches one cell with schedule.Search and the given limits. It sets the cell's traces and flags, and may
// set Reason, and the verdict unknown. matrix derives the rest from the Stats.
type cellSearch func(ctx context.Context, limits schedule.Config, cell *result.VerifyCell) (schedule.Stats, error)

// matrix runs the searches of a verification's cells, whatever they explore.
type matrix struct {
	// workerCount is the number of cells that are searched at a time.
	workerCount int
	searches    []cellSearch

	mutex        sync.Mutex
	verification result.Verification
	// finishedCount is the number of cells that will not be searched again.
	finishedCount       int
	start, lastProgress time.Time
}

func newMatrix(backendName string, options Options, limits []string, workerCount int) *matrix {
	return &matrix{workerCount: workerCount, verification: result.Verification{
		Version: result.VerificationVersion, Backend: backendName,
		Bounds: result.VerifyBounds{Clients: options.Clients, Values: options.Values, Limits: limits},
	}}
}

// addCell takes a cell with the fields up to IsRequired.
func (m *matrix) addCell(cell result.VerifyCell, search cellSearch) {
	cell.Verdict, cell.IsPending = result.VerifyUnknown, true
	m.verification.Results, m.searches = append(m.verification.Results, cell), append(m.searches, search)
}

// searchCells gives each cell an equal share of the remaining budget, so that one large cell cannot starve the others.
// Cells that exhaust their share start again with the time that the others have left, the required ones first.
func (m *matrix) searchCells(ctx context.Context, options Options) (result.Verification, error) {
	m.start = time.Now()
	deadline, cells := m.start.Add(options.Budget), m.verification.Results
	var indexes []int
	for index := range cells {
		indexes = append(indexes, index)
	}
	exhausted, err := m.runPass(ctx, indexes, options, func(remainingCount int) time.Duration {
		return time.Until(deadline) * time.Duration(min(m.workerCount, remainingCount)) / time.Duration(remainingCount)
	})
	if err == nil {
		slices.Sort(exhausted)
		optional := slices.DeleteFunc(slices.Clone(exhausted), func(index int) bool { return cells[index].IsRequired })
		required := slices.DeleteFunc(exhausted, func(index int) bool { return !cells[index].IsRequired })
		_, err = m.runPass(ctx, append(required, optional...), options, func(int) time.Duration { return time.Until(deadline) })
	}
	for i := range cells {
		if cells[i].IsPending {
			cells[i].IsPending, cells[i].Reason = false, "the search was stopped before this cell"
		}
	}
	return m.verification, err
}

// runPass searches the cells side by side, and returns those that are unknown because their budget ran out.
func (m *matrix) runPass(parent context.Context, indexes []int, options Options, getBudget func(remainingCount int) time.Duration) (exhausted []int, _ error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	positions := make(chan int, len(indexes))
	for position := range indexes {
		positions <- position
	}
	close(positions)
	var workers sync.WaitGroup
	for range m.workerCount {
		workers.Go(func() {
			for position := range positions {
				if ctx.Err() != nil {
					return
				}
				isExhausted, err := m.searchCell(ctx, indexes[position], max(1, getBudget(len(indexes)-position)), options)
				if err != nil {
					cancel(err)
				} else if isExhausted {
					m.mutex.Lock()
					exhausted = append(exhausted, indexes[position])
					m.mutex.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return exhausted, cmp.Or(parent.Err(), context.Cause(ctx))
}

func (m *matrix) searchCell(ctx context.Context, index int, budget time.Duration, options Options) (isExhausted bool, err error) {
	cell := m.verification.Results[index] // only this worker writes it
	if !cell.IsPending && format.ToMillis(budget) <= cell.Elapsed {
		return false, nil // a restart would end before the previous search did
	}
	cell.Verdict, cell.Reason, cell.IsPending = "", "", false
	limits := schedule.Config{Budget: budget}
	if options.OnProgress != nil {
		running := cell
		running.Verdict, running.IsPending = result.VerifyUnknown, true
		limits.OnProgress = func(scheduleCount int64) {
			running.Schedules = scheduleCount
			m.updateCell(index, running, false, options)
		}
	}
	var stats schedule.Stats
	err = backend.RecoverPanic(func() (err error) {
		stats, err = m.searches[index](ctx, limits, &cell)
		return err
	})
	isExhausted = setVerdict(&cell, stats, err)
	m.updateCell(index, cell, !isExhausted, options)
	return isExhausted, err
}

// setVerdict says holds only for a complete search. It reports whether a larger budget could decide the cell.
func setVerdict(cell *result.VerifyCell, stats schedule.Stats, err error) (isExhausted bool) {
	cell.Schedules, cell.Elapsed = stats.Schedules, format.ToMillis(stats.Elapsed)
	switch {
	case cell.Counterexample != nil:
		cell.Verdict = result.VerifyViolated
	case cell.Verdict == result.VerifyUnknown:
	case err != nil:
		cell.Verdict, cell.Reason = result.VerifyUnknown, fmt.Sprintf("the search was stopped after %d schedules", stats.Schedules)
	case stats.Divergence != nil:
		cell.Verdict, cell.Reason = result.VerifyUnknown, "a replayed schedule gave another result at "+cmp.Or(stats.Divergence.Label, "its start")
	case !stats.IsComplete:
		cell.Verdict, cell.Reason = result.VerifyUnknown, fmt.Sprintf("the budget ran out after %d schedules", stats.Schedules)
		return true
	default:
		cell.Verdict = result.VerifyHolds
	}
	return false
}

func (m *matrix) updateCell(index int, cell result.VerifyCell, isFinished bool, options Options) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.verification.Results[index] = cell; isFinished {
		m.finishedCount++
	}
	if options.OnProgress == nil || cell.IsPending && time.Since(m.lastProgress) < progressPeriod {
		return
	}
	spentShare := min(1, float64(time.Since(m.start))/float64(options.Budget))
	progress := Progress{Verification: m.verification, Share: max(spentShare, float64(m.finishedCount)/float64(len(m.searches)))}
	progress.Verification.Results, m.lastProgress = slices.Clone(m.verification.Results), time.Now()
	options.OnProgress(progress)
}
