package ui

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/presets"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
)

const lessonFile = `version = 1
title = "Two steps"
duration = "10m"

[[steps]]
title = "잠금 없음"
lanes = ["none"]
caption = "구매자 {users}명: {verdict(none)}"

[[steps]]
title = "Queues"
lanes = ["none", "mutex"]
set = { users = 7 }
view = "queueing"
focus = "mutex"
caption = "Now {users} buyers."
`

func newLessonOptions() controller.Options {
	preset := uitest.Must(presets.Parse("two.toml", []byte(lessonFile)))
	return controller.Options{Preset: preset, Scenario: preset.BuildScenario(presets.Layers{})}
}

func TestALessonBringsItsCaptionsViewsAndLanes(t *testing.T) {
	t.Parallel()
	d := startDriver(t, newLessonOptions())
	d.waitForText("1/2 잠금 없음", "구매자 50명: violated")
	d.pressKeys("n")
	d.waitForText("Now 7 buyers.", "Queueing  2 mutex", "▸users")

	d.pressKeys("right")
	d.waitForText("Now 10 buyers.", "Your settings now")
	d.pressKeys("P")
	d.waitForText("Now 7 buyers.")
	d.pressKeys("N")
	d.waitForText("1/2", "waits for n")
	d.pressKeys("X")
	d.assertNoText("잠금")
	assertEqual(t, "the lanes", d.getActiveLabels(), "none")
}

func TestTheTourIsOfferedAndPlaysToItsEnd(t *testing.T) {
	useTempDirectory(t)
	d := startDriver(t, controller.Options{})
	d.waitForText("New here?  T ")
	d.pressKeys("T")
	d.waitForText("1/", "oversold by")
	d.controller.ScaleSpeed(engine.MaxSpeed)
	d.waitForText("the end")
}

func TestEveryPresetOpensFromThePicker(t *testing.T) {
	useTempDirectory(t)
	d := startDriver(t, controller.Options{})
	for index, preset := range uitest.Must(presets.List()) {
		d.pressKeys("o" + strings.Repeat(" down", index))
		d.waitForText("▸", preset.Name, "Lanes   ")
		d.pressKeys("enter")
		if scenario, _ := d.state.ResolvePreset(preset); !engine.GetTerms(scenario.Params.Workload).IsSimulated() && !preset.HasRecording() {
			d.waitForText("needs a real server")
		} else if len(preset.Steps) > 0 {
			d.waitForText(preset.Steps[0].Title)
			assertEqual(t, preset.Name+" being a recording", strings.Contains(d.getScreen(), "RECORDING"), preset.HasRecording())
		}
	}
}

func TestAStepsLaneGetsTheFocusEvenIfItStartsLate(t *testing.T) {
	t.Parallel()
	d := newStaticDriver(t, modifySnapshot(func(s *result.Snapshot) { s.Lanes = s.Lanes[:1] }), controller.Options{})
	d.updateSelection(controller.Event{Kind: controller.StepChanged, Caption: recording.Caption{Step: 2, Lane: "mutex"}})
	d.state.Snapshot = getSampleSnapshot()
	d.updateSelection()
	assertEqual(t, "the lane in focus", d.state.GetLane().Label, "mutex")
	d.focusLane(0)
	d.updateSelection()
	assertEqual(t, "the lane after the user's choice", d.state.GetLane().Label, "optimistic")
}

func TestEveryViewOfALessonExists(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("atomic:items=10")})
	d.pressKeys("tab")
	for _, name := range presets.ListViews() {
		if d.views.FindView(string(name)) == nil && name != presets.Stepper && name != presets.Verify {
			t.Errorf("there is no view %s", name)
		}
	}
}

func TestSavingAsksBeforeItReplaces(t *testing.T) {
	useTempDirectory(t)
	d := startDriver(t, controller.Options{})
	savedUsers := func() int { return uitest.Must(presets.Load("mine")).BuildScenario(presets.Layers{}).Params.Users }
	d.pressKeys("w")
	d.submitText("mine")
	d.waitForText("Saved the preset")

	d.pressKeys("right w")
	d.submitText("mine")
	d.waitForText("Replace it?")
	assertEqual(t, "users before the answer", savedUsers(), 50)
	d.pressKeys("2")
	d.waitForText("Saved the preset")
	assertEqual(t, "users after it", savedUsers(), 70)

	d.pressKeys("d o end enter")
	assertEqual(t, "users after opening it", d.state.Scenario.Params.Users, 70)
}

// recordLesson returns a recording of the two-step lesson, with at least 12 seconds of each step.
func recordLesson(t testing.TB) *recording.Recording {
	path := filepath.Join(t.TempDir(), "run.lockscope")
	options := newLessonOptions()
	options.Recorder = uitest.Must(recording.Create(path, recording.Header{}))
	d := startDriver(t, options)
	for _, key := range []string{"n", ""} {
		until := d.state.Now + 12*time.Second
		d.waitUntil("the step's time", func() bool { return d.state.Now > until })
		d.pressKeys(key)
	}
	uitest.Must(d.getOutcome())
	assertEqual(t, "the error", options.Recorder.Close(), nil)
	r := uitest.Must(recording.Open(path))
	t.Cleanup(func() { assertEqual(t, "the error", r.Close(), nil) })
	assertEqual(t, "the recording being complete", r.IsComplete(), true)
	return r
}

func TestAReplaySeeksAndCarriesOnLive(t *testing.T) {
	t.Parallel()
	d := newDriver(t, controller.Options{Replay: recordLesson(t)})
	d.Init()
	d.pressKeys("space right right")
	d.waitForText("RECORDING  of sim", "paused 0:10", "구매자 50명")
	d.pressKeys("enter")
	d.waitForText("this is a recording")

	d.pressKeys("space + + + + + +")
	d.waitForText("ended", "Now 7 buyers.", "Queueing  2 mutex")
	d.pressKeys("home")
	assertEqual(t, "users at the start", d.state.Scenario.Params.Users, 50)

	d.pressKeys("end b 3")
	d.waitForText("not changed to remote", "RECORDING")
	d.pressKeys("c")
	d.waitForText(" SIM ", "▶ 1×")
	d.assertNoText("buyers.")
	assertEqual(t, "users", d.state.Scenario.Params.Users, 7)
	assertEqual(t, "the lanes", d.getActiveLabels(), "none,mutex")
}
