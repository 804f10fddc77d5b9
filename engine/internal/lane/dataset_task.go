package lane

import (
	"cmp"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

const (
	auditPeriod = time.Second
	// auditIdleFactor bounds the share of time spent auditing open datasets, which matters when they are large.
	auditIdleFactor = 10
	// auditPeriodPerItem does the same in the simulator, where an audit takes no virtual time.
	auditPeriodPerItem = 100 * time.Microsecond
	// maxEndedBacklog is how many ended datasets may wait before deleting them comes first, which bounds storage.
	maxEndedBacklog = 16
	storeRetryDelay = 500 * time.Millisecond
)

// manageDatasets is the one task that uses the store: it sets datasets up, audits them, and reuses or deletes them.
func (m *datasetManager) manageDatasets(task backend.Task) {
	w, nextAudit := &waiter{task: task}, m.Runtime.Now()+auditPeriod
	for !m.isExiting || len(m.ended) > 0 {
		var err error
		requested, start := m.requestedAudits, m.Runtime.Now()
		switch {
		case len(m.spare) < m.computeSpareTarget() && len(m.ended) < maxEndedBacklog:
			m.lastID++
			err = m.setUpDataset(m.lastID, false)
		case len(m.ended) > 0:
			err = m.retireDataset()
		case requested > m.completedAudits || start >= nextAudit:
			err = m.auditOpenDatasets()
			m.completedAudits = requested
			nextAudit = m.Runtime.Now() + m.computeAuditPeriod(m.Runtime.Now()-start)
		default:
			m.hasWork.acquire(w, nextAudit-start)
			continue
		}
		if m.Notify(); err != nil {
			if m.recordServerError(err); m.isExiting {
				break // the backend removes what is left
			}
			m.completedAudits = m.requestedAudits
			task.Wait(storeRetryDelay)
		}
	}
	for _, d := range m.ended {
		if d.RequestCount > 0 {
			d.measurement.totals.MarkUnaudited()
		}
	}
	m.hasExited = true
	m.Notify()
}

func (m *datasetManager) computeAuditPeriod(auditDuration time.Duration) time.Duration {
	period := max(auditPeriod, auditIdleFactor*auditDuration)
	for _, d := range m.opened {
		period = max(period, time.Duration(d.itemCount)*auditPeriodPerItem)
	}
	return period
}

// requestAudit returns once ended datasets have had their final audit, and open ones a fresh one.
func (m *datasetManager) requestAudit(task backend.Task) {
	m.requestedAudits++
	requested := m.requestedAudits
	m.hasWork.releaseAll()
	m.WaitUntil(task, backend.Forever, func() bool { return m.completedAudits >= requested || m.hasExited })
}

// setUpDataset queues the dataset for deletion if it fails, since part of it may be stored.
func (m *datasetManager) setUpDataset(id strategies.SaleID, isReuse bool) error {
	next := &dataset{Dataset: m.workload.NewDataset(id, m.shape, m.strategy, m.datasetRandom), id: id, shape: m.shape, remaining: m.shape.Size}
	next.store.stock = m.shape.Size
	next.carts, _ = next.Dataset.(workload.CartDataset)
	next.mutexes = map[mutexID]*semaphore{}
	if next.sandbox, _ = next.Dataset.(workload.SandboxDataset); next.sandbox != nil {
		next.sandbox.Attach(m.scriptRuntime, &m.params)
	}
	if err := m.runInterruptibly(next, 0, func() error { return next.SetUp(m.Runtime.GetStore(), isReuse) }); err != nil {
		next.isDirty = true
		m.ended = append(m.ended, next)
		return err
	}
	m.addSpare(next)
	return nil
}

func (m *datasetManager) retireDataset() (err error) {
	old := m.ended[0]
	if old.RequestCount > 0 {
		if err = m.auditDataset(old, true); err != nil {
			return err
		}
		old.RequestCount = 0 // if the deletion fails half way, what it leaves must not be audited
	}
	if old.sandbox != nil {
		m.instances.closeSessions(old.sandbox) // only now, since the final audit finds a deadlock's report through them
	}
	if m.canReuse(old) {
		err = m.setUpDataset(old.id, true) // on failure it has queued a successor for deletion
	} else if err = old.TearDown(m.Runtime.GetStore()); err != nil {
		return err
	}
	m.ended = m.ended[1:]
	return err
}

func (m *datasetManager) auditOpenDatasets() error {
	for _, d := range slices.Clone(m.opened) {
		if d.RequestCount > 0 {
			if err := m.auditDataset(d, false); err != nil {
				return err
			}
		}
	}
	store := m.Runtime.GetStore()
	m.meter.RecordServerTransactions(store.TakeTransactionStats())
	if m.hasNewDeadlock {
		m.hasNewDeadlock = false
		if deadlock := store.GetLatestDeadlock(); deadlock != nil {
			m.measurement.deadlock = deadlock
		}
	}
	return nil
}

func (m *datasetManager) auditDataset(d *dataset, isFinal bool) error {
	var reading workload.Reading
	err := m.runInterruptibly(d, auditGracePeriod, func() (err error) {
		reading, err = d.Audit(m.Runtime.GetStore(), &d.Usage, isFinal)
		return err
	})
	if err != nil {
		d.measurement.totals.MarkFailed()
		return err
	}
	d.measurement.totals.Update(d.findings, reading, isFinal)
	d.measurement.deadlock = cmp.Or(reading.Deadlock, d.measurement.deadlock)
	if d.findings, d.itemCount = reading.Findings, reading.ItemCount; reading.Remaining >= 0 {
		d.remaining = reading.Remaining
	}
	return nil
}
