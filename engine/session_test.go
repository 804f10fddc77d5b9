package engine_test

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/enginetest"
	"lockscope/engine/result"
	"lockscope/strategies"
	"lockscope/tests/proptest"
)

func TestSlidersActOnRunningLanes(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		session := enginetest.StartSession(t, target, parseScenarioFor(t, target, "mutex", "users=10"))
		applySettings := func(settings, description string, condition func(result.LaneState) bool) result.Snapshot {
			if err := session.SetScenario(parseScenarioFor(t, target, "mutex", settings)); err != nil {
				t.Fatal(err)
			}
			return enginetest.WaitUntil(t, session, description, func(s result.Snapshot) bool {
				return s.Lanes[0].Ready && s.Lanes[0].Recent.Params.Equal(s.Scenario.Params) && condition(s.Lanes[0])
			})
		}
		verdict := func(expected result.Verdict) func(result.LaneState) bool {
			return func(l result.LaneState) bool { return l.Recent.Audit.Verdict == expected }
		}
		first := applySettings("users=10", "two instances to lose updates", verdict(result.Violated))
		if first.Lanes[0].Traces[result.ViolationTrace] == nil {
			t.Error("the lost update has no trace")
		}
		applySettings("users=10 servers=1", "one instance to be exact", verdict(result.Exact))
		applySettings("users=40 servers=1", "more buyers", func(l result.LaneState) bool { return l.Recent.Queueing.InFlight > 35 })
		last := applySettings("users=2 servers=1 tickets=7", "fewer buyers and a new sale", func(l result.LaneState) bool {
			return l.Size == 7 && l.Recent.Queueing.InFlight < 10
		})
		if last.Lanes[0].History[0].At != first.Lanes[0].History[0].At || len(last.Marks) < 3 {
			t.Errorf("the history begins at %s, with the marks %v", last.Lanes[0].History[0].At, last.Marks)
		}
	})
}

func TestASessionRejectsTooManyConnections(t *testing.T) {
	runOnRealServers(t, func(t *testing.T, target backend.Backend) {
		session := enginetest.StartSession(t, target, parseScenarioFor(t, target, "named", "users=2"))
		err := session.SetScenario(parseScenarioFor(t, target, "named", "users=2 pool=300"))
		if err == nil || !strings.Contains(err.Error(), "1201 connections") || session.GetSnapshot().Scenario.Params.Pool != 10 {
			t.Errorf("got %v", err)
		}
	})
}

func TestAPausedSimulatorStepsExactly(t *testing.T) {
	session := enginetest.StartSession(t, newSimulator(), parseScenario(t, "pessimistic", ""))
	session.SetPaused(true)
	session.Reset()
	samples := session.GetSnapshot().Samples
	paused := enginetest.WaitUntil(t, session, "the pause", func(s result.Snapshot) bool { return s.Samples > samples && s.ActualSpeed == s.Speed })
	session.Step(3 * time.Second)
	stepped := enginetest.WaitUntil(t, session, "the step", func(s result.Snapshot) bool { return s.Now >= paused.Now+3*time.Second })
	if lane := stepped.Lanes[0]; lane.Recent.Measured != 2000 || lane.Recent.OldestWait < 500 {
		t.Errorf("the window is %s and the oldest waiter %s", lane.Recent.Measured, lane.Recent.OldestWait)
	}
}

func TestTheWindowWidensAndAnEmptySampleIsNaN(t *testing.T) {
	session := enginetest.StartSession(t, newSimulator(), parseScenario(t, "mutex:work=50ms:servers=1,pessimistic:work=60s", "users=1"))
	s := enginetest.WaitUntil(t, session, "eleven seconds", func(s result.Snapshot) bool { return s.Now > 11*time.Second })
	if slow := s.Lanes[0].Recent; slow.Measured < 5000 || slow.Measured > 5500 {
		t.Errorf("at 20 a second the window is %s", slow.Measured)
	}
	if point := s.Lanes[1].History[40]; point.Success.IsKnown() || point.P95.IsKnown() || point.Throughput != 0 {
		t.Errorf("a stalled lane shows %+v", point)
	}
}

func TestABurstInProgressDoesNotLowerTheFillRate(t *testing.T) {
	session := enginetest.StartSession(t, newSimulator(), parseScenario(t, "pessimistic", "load=burst users=30 tickets=30 work=100ms"))
	enginetest.WaitUntil(t, session, "three bursts", func(s result.Snapshot) bool {
		fill := s.Lanes[0].Recent.FillRate
		if s.Lanes[0].Ready && fill.IsKnown() && fill != 1 {
			t.Fatalf("the fill rate is %s at %s", fill.FormatPercent(), s.Now)
		}
		return s.Now > 10*time.Second && fill.IsKnown()
	})
	if report, err := session.Close(); err != nil || report.Results[0].FillRate != 1 {
		t.Errorf("on closing: %+v, %v", report.Results, err)
	}
}

func TestASessionSurvivesAnyChange(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	proptest.Check(t, func(t *rapid.T) {
		plan := drawPlan(t)
		session, err := engine.StartSession(newSimulator(), plan.Scenario, engine.SessionOptions{Faults: plan.Faults})
		if err != nil {
			t.Fatal(err)
		}
		session.SetPaused(true)
		for range 4 {
			next := config.Scenario{Params: drawParams(t), Lanes: plan.Lanes}
			next.Params.Work, next.Params.Stock = max(next.Params.Work, time.Millisecond), plan.Params.Stock
			if err := session.SetScenario(next); (err == nil) != (next.Validate() == nil) {
				t.Fatal(err)
			}
			for until := session.GetSnapshot().Now + 150*time.Millisecond; session.GetSnapshot().Now < until && session.GetSnapshot().Err == nil; time.Sleep(50 * time.Microsecond) {
				session.Step(30 * time.Millisecond)
			}
		}
		report, err := session.Close()
		if err != nil {
			t.Fatal(err)
		}
		if r := report.Results[0]; !plan.Lanes[0].Strategy.Has(strategies.OneLock|strategies.UsesRedis) && r.Strategy != "none" && r.Audit.Verdict == result.Violated {
			t.Errorf("%s: %+v", r.Label, r.Audit)
		}
	})
}

func TestAChangeJustBeforeASampleDrawsNoFalseDip(t *testing.T) {
	session := enginetest.StartSession(t, newSimulator(), parseScenario(t, "pessimistic", ""))
	session.SetPaused(true)
	stepBy := func(step time.Duration) result.Snapshot {
		end := session.GetSnapshot().Now + step
		session.Step(step)
		return enginetest.WaitUntil(t, session, "the step", func(s result.Snapshot) bool { return s.Now >= end })
	}
	samples := session.GetSnapshot().Samples
	session.Reset()
	paused := enginetest.WaitUntil(t, session, "the pause", func(s result.Snapshot) bool { return s.Samples > samples && s.ActualSpeed == s.Speed })
	stepBy(2*time.Second - paused.Now%result.SamplePeriod - time.Millisecond)
	if err := session.SetScenario(parseScenario(t, "pessimistic", "users=60")); err != nil {
		t.Fatal(err)
	}
	history := stepBy(time.Second).Lanes[0].History
	for _, point := range history[len(history)-5:] {
		if point.Throughput < 75 || point.Throughput > 100 {
			t.Errorf("at %s the throughput is %s, from a row that passes 89 a second", point.At, point.Throughput)
		}
	}
}
