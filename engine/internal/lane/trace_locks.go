package lane

import (
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

// lockState follows, through the entries of a trace, who holds a lock and who waits.
type lockState struct {
	// showsRows counts the locks on rows. Where there is a lock outside the database, they would hide it.
	showsRows bool
	clients   [2]struct {
		lockCount               int
		hasRow, isWaiting       bool
		hasExpired              bool
		leaseStart, leaseLength time.Duration
	}
}

// applyEntry updates the state with e, and writes it to step.
func (s *lockState) applyEntry(e *entry, step *result.TraceStep) {
	c := &s.clients[e.client]
	switch c.isWaiting = e.kind == result.BlockedStep; {
	case c.isWaiting:
	case e.role == rowLockEvent && e.isSuccess:
		c.hasRow = true
	case e.role == transactionEnd || e.role == rowLockEvent && e.err != nil:
		c.hasRow = false
	case e.role == lockEvent && e.isSuccess:
		c.lockCount++
	case e.role == leaseEvent && e.isSuccess:
		c.leaseStart, c.leaseLength, c.hasExpired = e.sent.at, e.lease, false
	case e.role == unlockEvent || e.fault == config.LoseKey:
		c.lockCount, c.leaseLength, c.hasExpired = max(0, c.lockCount-1), 0, false
	case e.role == faultEvent && e.lease > 0:
		c.leaseLength, c.hasExpired = 0, true
	}
	for client, c := range s.clients {
		if c.isWaiting {
			step.Waiters = append(step.Waiters, client)
		}
		if c.lockCount > 0 || c.leaseLength > 0 || c.hasRow && s.showsRows {
			step.Holders = append(step.Holders, client)
		}
		if c.leaseLength > 0 {
			step.Lease = new(max(0, 1-float64(e.at-c.leaseStart)/float64(c.leaseLength)))
		} else if c.hasExpired && step.Lease == nil {
			step.Lease = new(0.0)
		}
	}
}
