package sim

import (
	"math/rand/v2"
	"time"
)

// scanInterval is both the lock monitor's longest sleep and the shortest time between two of its scans.
const scanInterval = time.Second

// lockMonitor models MySQL's lock_wait_timeout_thread. A row-lock waiter has no timer of its own: it fails at the
// first scan after its deadline. The thread wakes when the wait-for graph changes, or else after scanInterval,
// and scans only if scanInterval has passed since its last scan. A timeout is therefore 0 to 2 s late.
type lockMonitor struct {
	lastWake, lastScan time.Duration
	overdue            []*conn // waiters whose deadline has passed since lastScan
}

// newLockMonitor starts at a random phase, because the server was running before the lane.
func newLockMonitor(seed uint64) lockMonitor {
	lastScan := -time.Duration(rand.NewPCG(seed, 1).Uint64() % uint64(scanInterval))
	return lockMonitor{lastWake: lastScan, lastScan: lastScan}
}

// notify wakes the monitor for a change in the wait-for graph.
func (m *lockMonitor) notify(now time.Duration) {
	m.advanceTo(now)
	if m.lastWake = now; now-m.lastScan >= scanInterval {
		m.scanWaiters()
	}
}

// advanceTo applies the periodic wake-ups since lastWake. They are computed on demand, so they cost no events.
func (m *lockMonitor) advanceTo(now time.Duration) {
	if idleTime := now - m.lastWake; idleTime >= scanInterval {
		m.lastWake += idleTime.Truncate(scanInterval)
		m.scanWaiters()
	}
}

func (m *lockMonitor) scanWaiters() {
	m.lastScan = m.lastWake
	for _, c := range m.overdue {
		if c.overdue {
			c.waiter.Wake()
		}
	}
	m.overdue = m.overdue[:0]
}

// waitForRow blocks c until its lock request ends, or until the first scan after timeout.
func (m *lockMonitor) waitForRow(c *conn, timeout time.Duration) {
	rt := c.db.runtime
	deadline := rt.now + timeout
	m.notify(rt.now)
	if c.waiter.Wait(timeout) {
		return
	}
	m.advanceTo(rt.now)
	m.overdue, c.overdue = append(m.overdue, c), true
	for c.requestedLock != nil && m.lastScan < deadline {
		c.waiter.Wait(m.lastWake + scanInterval - rt.now)
		m.advanceTo(rt.now)
	}
	c.overdue = false
}
