package lane

import (
	"math/rand/v2"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/metrics"
	"lockscope/strategies"
)

const (
	// instantPause follows a request that took no time, or a closed loop would never let the clock advance.
	instantPause = time.Millisecond
	// serverErrorPause keeps clients from busy-looping on a server that is down.
	serverErrorPause = 100 * time.Millisecond
)

// loadGenerator produces a lane's arrivals.
type loadGenerator struct {
	*Lane
	arrivalRandom, readerRandom *rand.Rand

	isRunning bool
	// generation grows when arrivals stop or change their kind. Tasks of an older generation end.
	generation int
	// quota is how many more requests may arrive; 0 or less for no limit.
	quota int64
	// hasClient marks, by index, the closed-loop clients that have a task.
	hasClient []bool
	isReading bool
	// changed interrupts the pauses between arrivals.
	changed            semaphore
	hasInstantRequests bool
}

func (g *loadGenerator) start(quota int64) {
	if g.quota = quota; !g.isRunning && !g.isClosed {
		g.isRunning = true
		g.datasets.demandDataset()
		g.restart()
	}
}

func (g *loadGenerator) stop() {
	g.isRunning = false
	g.generation++
	g.changed.releaseAll()
	g.Notify()
}

func (g *loadGenerator) adjust(old config.Params) {
	now := &g.params
	switch {
	case !g.isRunning:
	case old.Load != now.Load:
		g.restart()
	case old.Users != now.Users || old.Think != now.Think || old.Rate != now.Rate || old.Readers != now.Readers:
		g.changed.releaseAll()
		g.startClients()
	}
}

func (g *loadGenerator) restart() {
	g.generation++
	g.changed.releaseAll()
	g.isReading = false
	generation := g.generation
	switch g.params.Load {
	case config.Burst:
		g.Runtime.Go(func(task backend.Task) { g.sendBursts(task, generation) })
	case config.Open:
		g.Runtime.Go(func(task backend.Task) { g.sendOpenLoad(task, generation) })
	}
	g.startClients()
}

// startClients starts the closed-loop clients and the readers that are missing. Surplus ones end by themselves.
func (g *loadGenerator) startClients() {
	for client := 0; g.params.Load == config.Closed && client < g.params.Users; client++ {
		if client == len(g.hasClient) {
			g.hasClient = append(g.hasClient, false)
		}
		if !g.hasClient[client] {
			g.hasClient[client] = true
			g.Runtime.Go(func(task backend.Task) { g.runClosedLoop(task, client) })
		}
	}
	if !g.isReading && g.params.Readers > 0 {
		g.isReading = true
		generation := g.generation
		g.Runtime.Go(func(task backend.Task) { g.sendReads(task, generation) })
	}
}

func (g *loadGenerator) runClosedLoop(task backend.Task, client int) {
	isActive := func() bool { return g.isRunning && g.params.Load == config.Closed && client < g.params.Users }
	w, r := &waiter{task: task}, new(request)
	if g.params.Think > 0 {
		// Clients that all started together would stay synchronised.
		share := g.arrivalRandom.Float64()
		g.pause(w, isActive, func() time.Duration { return time.Duration(share * float64(g.params.Think)) })
	}
	for g.waitForDataset(task, isActive) {
		r.register(g.Lane, client, g.Runtime.Now())
		g.think(w, isActive, g.computeMinPause(r.due, r.serve(task)))
	}
	g.hasClient[client] = false
}

func (g *loadGenerator) computeMinPause(start time.Duration, outcome metrics.Outcome) time.Duration {
	switch elapsed := g.Runtime.Now() - start; {
	case outcome == serverError && g.health.err != nil:
		return serverErrorPause
	case outcome == rejected:
		return instantPause - elapsed
	case elapsed == 0:
		g.hasInstantRequests = true
		return instantPause
	}
	return 0
}

func (g *loadGenerator) think(w *waiter, isActive func() bool, minPause time.Duration) {
	if minPause > 0 || g.params.Think > 0 {
		g.pause(w, isActive, func() time.Duration { return max(minPause, g.params.Think) })
	}
}

// pause waits for a length that a slider may change meanwhile.
func (g *loadGenerator) pause(w *waiter, isActive func() bool, getLength func() time.Duration) {
	for start := g.Runtime.Now(); isActive(); {
		if interrupted := g.changed.acquire(w, start+getLength()-g.Runtime.Now()); !interrupted {
			return
		}
	}
}

// waitForDataset blocks until a dataset is open, and reports whether the caller is still active.
func (g *loadGenerator) waitForDataset(task backend.Task, isActive func() bool) bool {
	if g.datasets.current == nil {
		start := g.Runtime.Now()
		g.WaitUntil(task, backend.Forever, func() bool { return g.datasets.current != nil || !isActive() })
		g.meter.AddCounts(g.meter.GetPeriod(), metrics.Counts{metrics.DatasetWait: int64(g.Runtime.Now() - start)})
	}
	return isActive()
}

// sendBursts has every client send one request, all at the same moment, and repeats that.
func (g *loadGenerator) sendBursts(task backend.Task, generation int) {
	isActive := func() bool { return g.generation == generation }
	w, datasets := &waiter{task: task}, &g.datasets
	for isActive() {
		if datasets.shape.RequestLimit == 0 && !datasets.shape.IsSingle && datasets.current != nil && datasets.current.RequestCount > 0 {
			datasets.supersede() // requests of the previous load may still be in progress
		}
		// Setting up and deleting datasets would take the servers' time from the burst.
		g.meter.PauseUntilArrival(g.Runtime.Now())
		if g.WaitUntil(task, backend.Forever, func() bool { return datasets.isReady() && len(datasets.ended) == 0 || !isActive() }); !isActive() {
			return
		}
		if datasets.shape.IsOnDemand { // each dataset has connections of its own
			g.instances.warmPools()
		}
		start, failuresBefore := g.Runtime.Now(), g.health.failureCount
		requests := make([]request, g.params.Users)
		for client := 0; client < len(requests) && g.waitForDataset(task, isActive); client++ {
			r := &requests[client]
			r.register(g.Lane, client, start)
			g.Runtime.Go(func(task backend.Task) { r.serve(task) })
		}
		g.WaitUntil(task, backend.Forever, func() bool { return g.requests.length == 0 || !isActive() })
		outcome := metrics.Bought
		if g.health.failureCount > failuresBefore {
			outcome = serverError
		}
		g.think(w, isActive, g.computeMinPause(start, outcome))
	}
}

func (g *loadGenerator) sendOpenLoad(task backend.Task, generation int) {
	g.sendPoisson(task, generation, g.arrivalRandom, &g.params.Rate, func(index int, due time.Duration) {
		r := new(request)
		if r.register(g.Lane, index, due); g.requests.length > maxInFlight {
			r.finish(r.rejectOverflow())
			return
		}
		g.Runtime.Go(func(task backend.Task) { r.serve(task) })
	})
}

// sendReads sends the readers' plain reads, which bypass the admission queue.
func (g *loadGenerator) sendReads(task backend.Task, generation int) {
	g.sendPoisson(task, generation, g.readerRandom, &g.params.Readers, func(index int, due time.Duration) {
		period := g.meter.GetPeriod()
		if g.attempts.length >= maxInFlight {
			g.meter.RecordRead(period, 0, rejected)
			return
		}
		a := newAttempt(g.Lane, nil, g.datasets.current, index, 0)
		if a.dataset.carts != nil {
			a.request.Cart = []int{strategies.HottestItem}
		}
		g.Runtime.Go(func(task backend.Task) {
			a.task = task
			outcome := classifyOutcome(strategies.ServeRead(&a.request))
			g.meter.RecordRead(period, g.Runtime.Now()-due, outcome)
			a.end()
		})
	})
	if g.generation == generation {
		g.isReading = false
	}
}

// sendPoisson sends at a rate, whatever becomes of what it sent. Each due time follows
// from the one before and not from the clock, so a late wake-up loses no arrival.
func (g *loadGenerator) sendPoisson(task backend.Task, generation int, random *rand.Rand, rate *float64, send func(index int, due time.Duration)) {
	isActive := func() bool { return g.generation == generation && *rate > 0 }
	w := &waiter{task: task}
	for index, due := 0, g.Runtime.Now(); isActive(); {
		due += time.Duration(random.ExpFloat64() / *rate * float64(time.Second))
		if g.changed.acquire(w, due-g.Runtime.Now()) {
			due = g.Runtime.Now() // the rate may have changed; the process is memoryless, so it restarts
		} else if g.waitForDataset(task, isActive) {
			send(index, due)
			index++
		}
	}
}
