package lane

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/metrics"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// dataset is a workload's dataset, with the lane's state for it.
type dataset struct {
	workload.Dataset
	workload.Usage
	sandbox workload.SandboxDataset // the same as Dataset, if it is one
	carts   workload.CartDataset    // likewise
	id      strategies.SaleID
	shape   workload.Shape
	number  int // as users see it: 1 for the first that opened

	mutexes      map[mutexID]*semaphore // those that are held
	holderCounts holderCounts
	hasOverlap   bool
	lastRowLock  rowLock

	// isDirty is set if its set-up failed, or if the server may still run a statement on it.
	isDirty bool
	// isSuperseded is set if a change of parameters replaced it before it sold out.
	isSuperseded bool

	measurement *Measurement
	findings    workload.Findings
	remaining   int
	itemCount   int        // that its latest audit compared
	store       storeState // kept only for traces
}

// getSandbox returns what a pool's connections connect to: nil for the run's own database, where named locks are too.
func (d *dataset) getSandbox(pool strategies.Pool) workload.SandboxDataset {
	if pool != strategies.MainPool {
		return nil
	}
	return d.sandbox
}

func (d *dataset) recordOutcome(index int, outcome metrics.Outcome) {
	switch outcome {
	case metrics.Unfinished, serverError:
		d.MarkUncertain(index)
		d.isDirty = true
	case metrics.Outcome(strategies.Crashed):
		d.isDirty = true
	}
}

// datasetManager holds a lane's datasets in each state. manageDatasets moves them from one to the next.
type datasetManager struct {
	*Lane
	datasetRandom *rand.Rand

	shape       workload.Shape
	spare       []*dataset // set up ahead, so that the next opens at once
	current     *dataset   // nil while none is set up
	opened      []*dataset // current, and earlier ones that still have requests
	ended       []*dataset // waiting for their final audit
	latest      *dataset   // the last to open
	lastID      strategies.SaleID
	openedCount int

	// measurement collects the audits of the current parameters. nextMeasurement is about to replace it.
	measurement, nextMeasurement *Measurement

	// supersededEnded is released whenever the last request of a superseded dataset ends.
	supersededEnded semaphore

	hasWork                          semaphore
	isExiting, hasExited             bool
	requestedAudits, completedAudits int
	hasNewDeadlock                   bool
	isDemanded                       bool // a caller waits for the next dataset to open
}

// largeRowCount is the size from which setting up ahead would disturb the dataset being measured.
const largeRowCount = 5000

// computeSpareTarget is higher for small datasets, which can end faster than one is set up.
func (m *datasetManager) computeSpareTarget() int {
	switch {
	case m.isExiting:
		return 0
	case m.shape.IsOnDemand && (m.current != nil || len(m.ended) > 0 || m.abortReason != nil || !m.isDemanded && !m.load.isRunning):
		return 0
	case m.current == nil || m.current.shape != m.shape:
		return 1
	case m.shape.RowCount >= largeRowCount && m.shape.IsSingle:
		return 0
	}
	lifetime := cmp.Or(m.shape.ExpectedRequests, m.shape.Size)
	if m.shape.RowCount >= largeRowCount {
		return min(1, 2*m.current.RequestCount/lifetime)
	}
	return max(1, min(8, 20/lifetime))
}

// demandDataset has a dataset set up, if there is none and the workload does not set one up ahead.
func (m *datasetManager) demandDataset() {
	if m.shape.IsOnDemand && m.current == nil {
		m.isDemanded = true
		m.hasWork.releaseAll()
	}
}

func (m *datasetManager) canReuse(old *dataset) bool {
	return !old.isDirty && old.shape == m.shape && m.shape.IsReusable && !m.isExiting && len(m.spare) <= m.computeSpareTarget()
}

func (m *datasetManager) isReady() bool {
	return m.current != nil && m.current.shape == m.shape && len(m.spare) >= m.computeSpareTarget()
}

// setShape drops spares of another shape. Unless it is on demand, the current dataset stays open until its successor is set up.
func (m *datasetManager) setShape(shape workload.Shape) {
	if shape != m.shape {
		m.shape = shape
		if m.ended, m.spare = append(m.ended, m.spare...), nil; shape.IsOnDemand {
			m.rotate()
		}
		m.hasWork.releaseAll()
	}
}

func (m *datasetManager) addSpare(next *dataset) {
	if next.shape != m.shape || m.isExiting {
		m.ended = append(m.ended, next)
		return
	}
	if m.spare = append(m.spare, next); m.current == nil || m.current.shape != m.shape {
		m.supersede()
	}
}

// rotate opens the next dataset. Requests in progress stay with theirs.
func (m *datasetManager) rotate() {
	old := m.current
	m.current = nil
	if len(m.spare) > 0 {
		m.current, m.spare = m.spare[0], m.spare[1:]
		m.openedCount++
		m.current.number, m.current.measurement, m.latest = m.openedCount, m.measurement, m.current
		if m.opened, m.isDemanded = append(m.opened, m.current), false; m.shape.IsOnDemand && m.nextMeasurement != nil {
			m.current.measurement = m.nextMeasurement // or it would be replaced at once
		}
	}
	if old != nil {
		m.endIfUnused(old)
	}
	m.hasWork.releaseAll()
}

// supersede is rotate after a change of parameters. Later datasets are served only once this one's
// requests have ended, since two datasets in use at once would double the lane's throughput.
func (m *datasetManager) supersede() {
	if m.current != nil {
		m.current.isSuperseded = true
	}
	m.rotate()
}

// waitForSuperseded blocks a until no superseded dataset before its own has requests.
func (m *datasetManager) waitForSuperseded(a *attempt) (err error) {
	isBlocking := func(d *dataset) bool { return d.isSuperseded && d.number < a.dataset.number }
	for len(m.opened) > 1 && err == nil && slices.ContainsFunc(m.opened, isBlocking) {
		err = a.acquire(&m.supersededEnded, strategies.WaitingForLock, backend.Forever, nil)
	}
	return err
}

func (m *datasetManager) rotateIfUsed() {
	if m.current != nil && m.current.RequestCount > 0 {
		m.rotate()
	}
}

func (m *datasetManager) release(d *dataset) {
	d.ActiveCount--
	m.endIfUnused(d)
}

func (m *datasetManager) endIfUnused(old *dataset) {
	if old.ActiveCount == 0 && old != m.current {
		m.opened = slices.DeleteFunc(m.opened, func(other *dataset) bool { return other == old })
		m.ended = append(m.ended, old)
		m.supersededEnded.releaseAll()
		m.hasWork.releaseAll()
	}
}

func (m *datasetManager) closeAll() {
	m.isExiting = true
	m.ended, m.spare = append(m.ended, m.spare...), nil
	m.rotate()
}

// setMeasurement has later audits count for new parameters. A dataset that the old parameters
// have corrupted, or may be about to, stays with the old measurement and is replaced.
func (m *datasetManager) setMeasurement(next *Measurement) {
	m.measurement = next
	for _, d := range m.opened {
		mayHideViolation := d.hasOverlap || d.shape.IsAuditedAtEnd && d.RequestCount > 0 || d.shape.IsOnDemand && d != m.current
		if !d.findings.IsViolated() && !mayHideViolation && (!d.shape.IsSingle || d.RequestCount == 0) {
			d.measurement = next
		}
	}
	if m.current != nil && m.current.measurement != next {
		m.supersede()
	}
}
