package ui

import (
	"path/filepath"
	"testing"

	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/presets"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
)

func TestTheVerifyKeyOpensTheMatrixOfTheLanes(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("pessimistic,mutex")})
	d.pressKeys("V")
	d.waitForText("holds under every fault", "even with no fault")
	d.pressKeys("enter right")
	d.waitForText("mutex, no fault", "step 2 of")
	d.pressKeys("esc esc")
	d.waitForText("Controls")
}

func TestTheStepperFollowsTheLaneInFocus(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("pessimistic,optimistic:mistake=insert-before-update")})
	d.waitUntil("a deadlock", func() bool { return d.state.Lanes[1].Traces[result.DeadlockTrace] != nil })
	d.pressKeys("v")
	d.waitForText("Latest deadlock", "the server rolled back")
	d.pressKeys("]")
	d.waitForText("Latest requests  1 pessimistic")
}

func TestAReplayHasTheStepper(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "run.rec")
	writer := uitest.Must(recording.Create(path, recording.Header{}))
	writer.WriteSnapshot(getSampleSnapshot())
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	replay := uitest.Must(recording.Open(path))
	t.Cleanup(func() { _ = replay.Close() })
	d := newDriver(t, controller.Options{Replay: replay})
	d.Init()
	d.pressKeys("end v")
	d.waitForText("Latest violation", "Both read", "mutex.Lock()")
}

func TestTheTourOpensTheStepperAndEndsWithVerify(t *testing.T) {
	t.Parallel()
	tour := uitest.Must(presets.Load("tour"))
	d := startDriver(t, controller.Options{Preset: tour, Scenario: tour.BuildPlan(presets.Layers{}).Scenario})
	d.pressKeys("P")
	for d.state.Slide.Step < len(tour.Steps) {
		step := d.state.Slide.Step
		if step > 0 && tour.Steps[step-1].View == presets.Stepper {
			d.waitForText(tour.Steps[step-1].Title, "Latest violation")
		}
		d.pressKeys("n")
		d.waitUntil("the next step", func() bool { return d.state.Slide.Step > step })
	}
	d.waitForText("drop-message", "what to do")
}
