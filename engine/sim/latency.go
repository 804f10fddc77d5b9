package sim

import (
	"math/rand/v2"
	"time"
)

// noiseIntervalLength is how long one latency factor applies.
const noiseIntervalLength = 250 * time.Millisecond

// noiseInterval is a period in which one factor scales all latencies, as on a shared machine.
type noiseInterval struct {
	seed   uint64
	end    time.Duration
	factor float64
}

// getLatencyFactor returns the current noise interval's factor. It depends only on the seed and the time, so all lanes get
// the same noise.
func (rt *simRuntime) getLatencyFactor() float64 {
	if rt.now >= rt.noise.end {
		rt.startNoiseInterval()
	}
	return rt.noise.factor
}

func (rt *simRuntime) startNoiseInterval() {
	number := rt.now / noiseIntervalLength
	rt.noise.end = (number + 1) * noiseIntervalLength
	rt.noise.factor = rt.backend.machineNoise.sample(rand.NewPCG(rt.noise.seed, uint64(number+1)<<32))
}

// callLatency is one call's sampled latency, excluding networkDelay.
type callLatency struct {
	kind              callKind
	request, response time.Duration // before and after the server executes the call
}

// sampleLatency samples the latency of a call that is sent now.
func (rt *simRuntime) sampleLatency(kind callKind, sessionLastUsed time.Duration) callLatency {
	cost, randomFactor := &rt.costs[kind], rt.getLatencyFactor()*rt.backend.latencyNoise.sample(&rt.random)
	request := time.Duration(randomFactor * (cost.request + rt.getColdPenalty(kind, rt.now, sessionLastUsed)))
	if rt.lastTimerExpiry == rt.now && rt.now > 0 { // a client that resumes from a timer waits for a CPU before its call does
		request += rt.sampleCPUWait()
	}
	return callLatency{kind, request + rt.sampleCPUWait(), time.Duration(randomFactor * cost.response)}
}

// sampleCPUWait samples how long a call or a flush waits for a CPU under the current load.
func (rt *simRuntime) sampleCPUWait() time.Duration {
	cpuLoad := rt.cpuLoad
	if rt.now < rt.db.log.end {
		cpuLoad += rt.flushLoad
	}
	if rt.now < rt.maintenanceEnd {
		cpuLoad += min(rt.maintenanceLoad, rt.maintenanceEnd-rt.now)
	}
	if cpuLoad == 0 {
		return 0
	}
	return time.Duration(float64(cpuLoad) * rt.getLatencyFactor() * rt.backend.cpuWaitNoise.sample(&rt.random))
}

// consumeCPU sleeps for d, and adds the call's load to cpuLoad for that time.
func (rt *simRuntime) consumeCPU(kind callKind, d time.Duration) {
	cpuLoad := rt.costs[kind].cpuLoad // Configure may change it during the sleep
	rt.cpuLoad += cpuLoad
	rt.sleepFor(d)
	rt.cpuLoad -= cpuLoad
	rt.lastCallEnd[kind] = rt.now
}

// transmit sleeps for one direction of a call: its request or its response.
func (rt *simRuntime) transmit(kind callKind, d time.Duration) {
	rt.consumeCPU(kind, d)
	rt.sleepFor(rt.networkDelay)
}

// runRoundTrip sleeps for a whole call whose effect no other session can observe.
func (rt *simRuntime) runRoundTrip(kind callKind, sessionLastUsed time.Duration) {
	call := rt.sampleLatency(kind, sessionLastUsed)
	rt.consumeCPU(kind, call.request+call.response)
	rt.sleepFor(2 * rt.networkDelay)
}
