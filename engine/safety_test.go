package engine_test

import (
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

func TestTheShortestSafeLeaseSurvivesHeavyLoad(t *testing.T) {
	for _, laneText := range []string{
		"redis-pubsub:work=5ms:servers=8",
		"redis-pubsub:work=0:items=10:load=burst",
		"redis-spin:work=0:items=100:pool=100:load=burst:database=postgres",
		"redis-spin:work=5ms:items=10000:cart=3:pool=1000:load=burst:database=postgres",
		"redis-fair:work=0:items=10:pool=1000:precheck=on:servers=1:load=burst",
	} {
		t.Run(laneText, func(t *testing.T) {
			t.Parallel()
			plan := buildPlan(t, laneText, "users=500", config.Length{Duration: 2 * time.Second, Requests: 1500})
			plan.Drain = 2 * time.Second
			lane := plan.Lanes[0]
			params := lane.ResolveParams(plan.Params)
			runWithLease := func(lease time.Duration) result.Result {
				params.LeaseTime = lease.Truncate(time.Millisecond) + time.Millisecond
				plan.Params = params
				return runPlan(t, newSimulator(), plan)[0]
			}
			if r := runWithLease(params.ComputeSafeLease(lane.Strategy)); r.Safety != result.Safe || r.Lock.LeasesLost > 0 || r.Audit.Verdict != result.Exact {
				t.Errorf("a lease of %s is %s (%s), with %d leases lost; the audit is %s", params.LeaseTime, r.Safety, r.SafetyReason, r.Lock.LeasesLost, r.Audit.Verdict)
			}
			// A lease that covers only the holder's own time expires under this load, so it is unsafe under a light one too.
			r := runWithLease(params.ComputeLongestHold(lane.Strategy))
			params.Users = 1
			if safety, _ := result.AssessSafety(lane.Strategy, &params); r.Lock.LeasesLost == 0 || safety != result.Unsafe {
				t.Errorf("a lease of %s is %s with one user, and %d are lost with 500", params.LeaseTime, safety, r.Lock.LeasesLost)
			}
		})
	}
}
