package calibrate

import (
	"cmp"
	"time"

	"lockscope/engine/backend"
)

// loadPattern is a set of connections that run transactions concurrently, with row locks only.
type loadPattern struct {
	connCount int
	idleTime  time.Duration
	// oneRow measures lock handoff on one row. Separate rows measure CPU contention.
	oneRow bool
	kind   transactionKind
	// saleCount sales are created and deleted concurrently, as during a run.
	saleCount int
}

var loadPatterns = [...]loadPattern{
	{connCount: 5, idleTime: time.Millisecond, oneRow: true},
	{connCount: maxConnections, idleTime: time.Millisecond, oneRow: true},
	{connCount: maxConnections, idleTime: shortIdleTime, oneRow: true},
	{connCount: maxConnections, idleTime: time.Millisecond, oneRow: true, kind: lockAndRollback},
	{connCount: 4, idleTime: time.Millisecond},
	{connCount: 8, idleTime: shortIdleTime},
	{connCount: maxConnections, idleTime: 2 * shortIdleTime},
	{connCount: maxConnections, idleTime: shortIdleTime},
	{connCount: maxConnections, idleTime: time.Millisecond, kind: insertOnly},
	{connCount: maxConnections, idleTime: time.Millisecond},
	{connCount: maxConnections, idleTime: time.Millisecond, saleCount: 5}, // last, so that its purge affects no other pattern
}

// getWeight returns the pattern's relative duration. A server purges deleted rows later, so a pattern with sales must outlast that delay.
func (c loadPattern) getWeight() time.Duration {
	if c.saleCount > 0 {
		return 4
	}
	return 1
}

func measureLoadPatterns(h *harness) (err error) {
	h.patternDuration = h.probeDuration
	var totalWeight time.Duration
	for _, c := range loadPatterns {
		totalWeight += c.getWeight()
	}
	for i := 0; i < len(loadPatterns) && err == nil; i++ {
		h.probeDuration = h.patternDuration * loadPatterns[i].getWeight() / totalWeight
		err = h.measureLoadPattern(loadPatterns[i], &h.patterns[i])
	}
	return err
}

func (h *harness) measureLoadPattern(c loadPattern, target *purchaseSamples) error {
	clients := h.newWorkers(c.connCount, func(task backend.Task, conn backend.Conn, item int) error {
		if c.oneRow {
			item = 1
		}
		return h.runTransaction(task, conn, item, c.idleTime, c.kind, target)
	})
	runMaintenance := func(task backend.Task) error {
		task.Wait(c.idleTime) // until the clients have started
		return h.cycleSales(c.saleCount, nil)
	}
	// One sale is timed beforehand, because concurrent load would slow it.
	if err := h.cycleSales(min(1, c.saleCount), &h.maintenance); err != nil {
		return err
	}
	return h.runConcurrently(append(clients, runMaintenance)...)
}

// cycleSales creates, audits and deletes saleCount sales.
func (h *harness) cycleSales(saleCount int, target *sample) (err error) {
	sale, store := h.sale, h.runtime.GetStore()
	for ; saleCount > 0 && err == nil; saleCount-- {
		sale.ID++
		err = h.runSteps(timedStep{target, func() error {
			if err := store.CreateSale(sale); err != nil {
				return err
			}
			_, err := store.CountSale(sale)
			return cmp.Or(err, store.DeleteSale(sale))
		}})
	}
	return err
}
