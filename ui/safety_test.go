package ui

import (
	"testing"
	"time"

	"lockscope/engine/result"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
)

func TestAnUnsafeLaneGetsNoTickUnderLightLoad(t *testing.T) {
	for lane, reason := range map[string]string{
		"none":                        "two buyers can read the same stock",
		"mutex":                       "each server has its own mutex",
		"redis-pubsub:lease-time=5ms": "the work can outlast the 5ms lease",
	} {
		snapshot := uitest.SimulateUntil(uitest.ParseScenario(lane, "users=1"), 3*time.Second)
		assertEqual(t, "the audit of "+lane, snapshot.Lanes[0].Recent.Audit.Verdict, result.Exact)
		d := newStaticDriver(t, snapshot, controller.Options{})
		for _, text := range []string{" !│", "! lane 1: no violation yet, but unsafe:"} {
			d.assertText(text)
		}
		d.assertNoText("✓")

		d.resize(200, 60)
		d.assertText("! exact, unsafe")
		d.views.ShowView(d.views.FindView("Queueing"))
		d.dialog, d.frame = newLaneNotes(d.model), ""
		for _, text := range []string{"Queueing  1 " + lane + " !", "exact: no violation has occurred", "! Safety    unsafe: " + reason} {
			d.assertText(text)
		}
		d.assertNoText("✓")
	}
}

func TestASafeLaneGetsATickAndItsReason(t *testing.T) {
	snapshot := uitest.SimulateUntil(uitest.ParseScenario("mutex", "servers=1"), 3*time.Second)
	d := newStaticDriver(t, snapshot, controller.Options{})
	d.dialog = newLaneNotes(d.model)
	d.resize(200, 60)
	d.assertText("✓ exact, safe")
	d.assertText("safe unless a fault is injected: " + snapshot.Lanes[0].Recent.SafetyReason[:20])
}

func TestTuningAndTheViolationKeyNameAnUnsafeLane(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("mutex", "users=1")})
	d.waitForText("but unsafe")
	d.pressKeys("v")
	d.waitForText("but lane 1 is unsafe: each server has its own mutex")
	before := d.state.Scenario.Params
	d.pressKeys("esc t")
	d.waitForText("✗ mutex is unsafe with every setting tried")
	assertEqual(t, "the parameters after tuning", d.state.Scenario.Params, before)
	d.pressKeys("shift+tab shift+tab")
	d.waitForText("FORECAST", "✗ unsafe")
}
