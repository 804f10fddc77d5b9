package calibrate

import (
	"cmp"
	"errors"
	"math"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

// raceHoldTimes are the lock hold times before a race. A longer hold leaves the waiters' caches colder.
var raceHoldTimes = [...]time.Duration{time.Millisecond, 2 * longIdleTime}

// raceCounts holds the outcomes of the races after one hold time.
type raceCounts struct {
	total     float64
	overtakes [2]float64 // by subscriber
}

func (r raceCounts) countOvertakes() float64 { return r.overtakes[0] + r.overtakes[1] }

// wakingListener wakes a task on every event of its subscriber.
type wakingListener struct{ task backend.Task }

func (d *wakingListener) Subscribed(strategies.Channel) { d.task.Wake() }
func (d *wakingListener) Message(strategies.Channel)    { d.task.Wake() }

func (d *wakingListener) waitForEvent(task backend.Task) error {
	if d.task = task; !task.Wait(3 * time.Second) {
		return errors.New("a message from Redis did not arrive")
	}
	return nil
}

// measureRaces races the releasing client's next command against those of two notified subscribers.
func measureRaces(h *harness) error {
	var (
		racers []func(backend.Task) error
		hold   time.Duration
		count  *raceCounts
	)
	for i := range len(count.overtakes) {
		listener := &wakingListener{h.task}
		subscriber := h.runtime.Listen(listener)
		defer subscriber.Close()
		subscriber.Subscribe(h.newLockRequest(strategies.PubSubLock, 1).GetChannel())
		if err := listener.waitForEvent(h.task); err != nil {
			return err
		}
		racers = append(racers, func(task backend.Task) error {
			if err := listener.waitForEvent(task); err != nil {
				return err
			}
			result, err := h.runtime.GetRedis().Acquire(h.newLockRequest(strategies.PubSubLock, int64(2+i)))
			if result.Held {
				count.overtakes[i]++
			}
			return err
		})
	}
	racers = append(racers, func(task backend.Task) error {
		err := h.newAcquireCall(strategies.PubSubLock, 1)()
		return cmp.Or(err, h.runPurchase(task, h.conns[0], hold, &purchaseSamples{}),
			h.newReleaseCall(strategies.PubSubLock)(), h.newAcquireCall(strategies.PubSubLock, 1)())
	})
	races := func(kind int, duration time.Duration) error {
		hold, count, h.probeDuration = raceHoldTimes[kind], &h.races[kind], duration
		return h.repeatForDuration(func() error {
			count.total++
			return cmp.Or(h.runConcurrently(racers...), h.runtime.GetRedis().DeleteLock(h.sale.ID, 0))
		})
	}
	// The hold times are not interleaved, because the OS scheduler behaves differently after a long idle period.
	sixth := h.probeDuration / 6
	return cmp.Or(races(1, 5*sixth), races(0, sixth))
}

// fitRaces fits a line through the overtake rates at the two hold times, from warm to fully cold.
func (s *probeResults) fitRaces(p *sim.Profile) {
	short, long := s.races[0], s.races[1]
	afterShort, afterLong := short.countOvertakes()/short.total, long.countOvertakes()/long.total
	from, to := sim.ComputeColdFraction(raceHoldTimes[0], p.ColdHalfTime.Duration()), sim.ComputeColdFraction(raceHoldTimes[1], p.ColdHalfTime.Duration())
	// If caches go cold quickly the two hold times are almost equivalent, and noise must not make the slope steep.
	slope := (afterLong - afterShort) / max(0.4, to-from)
	fraction := func(coldFraction float64) float64 {
		return roundToHundredths(min(1, max(0, (afterShort+afterLong)/2+slope*(coldFraction-(from+to)/2))))
	}
	p.MessageFirst, p.MessageFirstCold = fraction(0), fraction(1)
	lead := short.overtakes[0] + long.overtakes[0] - short.overtakes[1] - long.overtakes[1]
	p.MessageOrder = roundToHundredths(math.Abs(lead) / max(1, short.countOvertakes()+long.countOvertakes()))
}
