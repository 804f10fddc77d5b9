package ui

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/presets"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
	"lockscope/ui/panel"
)

// startPausedDriver returns a screen whose clock moves only by running ahead.
func startPausedDriver(t *testing.T, options controller.Options) *driver {
	d := newDriver(t, options)
	d.Init()
	d.waitUntil("a session", func() bool { return d.state.Live })
	d.pressKeys("space")
	d.waitUntil("the run-ahead", func() bool { return !d.state.RunningAhead })
	return d
}

func newPresetOptions(name string) controller.Options {
	preset := uitest.Must(presets.Load(name))
	return controller.Options{Preset: preset, Scenario: preset.BuildScenario(presets.Layers{})}
}

func TestTheGraphsAreFullAfterAStartAndAReset(t *testing.T) {
	t.Parallel()
	d := startPausedDriver(t, controller.Options{Scenario: uitest.ParseScenario("pessimistic", "users=2", "work=200ms")})
	// A reset can fall anywhere in a column, so the line may start in the middle of the first one.
	fullLine := regexp.MustCompile(`100%┤[─╶]─+1`)
	for range 2 {
		if d.assertText("-16s"); !fullLine.MatchString(d.getScreen()) {
			t.Errorf("the success graph is not full:\n%s", d.getScreen())
		}
		resetAt := d.state.Now
		d.pressKeys("space r space")
		d.waitUntil("the run-ahead", func() bool { return !d.state.RunningAhead && d.state.Lanes[0].History[0].At > resetAt })
	}
	d.assertText("▸users")
}

func TestAShortHistoryHasAShortTimeAxis(t *testing.T) {
	d := newStaticDriver(t, uitest.SimulateUntil(uitest.ParseScenario("pessimistic"), 3*time.Second), controller.Options{})
	d.assertText("-4s")
}

func TestTheScoreboardOmitsSettingsThatAffectNoLane(t *testing.T) {
	d := newStaticDriver(t, uitest.SimulateUntil(uitest.ParseScenario("pessimistic", "jitter=fixed", "pool=7"), time.Second), controller.Options{})
	d.assertText("with pool=7 ")
}

func TestAParameterIsSetByName(t *testing.T) {
	t.Parallel()
	d := startPausedDriver(t, controller.Options{Scenario: uitest.ParseScenario("optimistic")})
	for _, step := range [][2]string{{"pool 27", "pool=27"}, {"waitTime = 200 ms", "wait-time=200ms"}, {":jit deco", "jitter=decorrelated"}} {
		before := d.state.Scenario.Params
		d.pressKeys(":")
		d.submitText(step[0])
		assertEqual(t, "the change after "+step[0], controller.FormatSettings(d.state.Scenario.Params.Diff(before)), step[1])
	}
	for text, expected := range map[string]string{"pol 2": "did you mean pool?", "re 2": "ambiguous", "pool 0": "is not allowed", "pages 2": "unknown parameter"} {
		d.pressKeys(":")
		d.submitText(text)
		d.assertText(expected)
		d.pressKeys("esc")
	}
	d.pressKeys(": a d m")
	d.assertText("admit  admit-timeout")
	d.pressKeys("tab tab 5 s enter")
	assertEqual(t, "admit-timeout", d.state.Scenario.Params.AdmitTimeout, 5*time.Second)
	d.pressKeys(": s e r v tab enter")
	d.assertText("▸servers")
	d.assertText("Pools and admission")
}

func TestOverridesAreEditedInPlace(t *testing.T) {
	t.Parallel()
	d := startPausedDriver(t, controller.Options{Scenario: uitest.ParseScenario("optimistic:retries=3,mutex")})
	d.pressKeys("O j i t tab f i tab enter")
	assertEqual(t, "the lanes", d.getActiveLabels(), "optimistic:retries=3:jitter=fixed,mutex")
	d.pressKeys("u ] p ] O p o o l = 3 enter")
	assertEqual(t, "the lanes", d.getActiveLabels(), "optimistic:retries=3,mutex,mutex:pool=3 (pinned)")
}

func TestTheLogKeepsResults(t *testing.T) {
	t.Parallel()
	d := startPausedDriver(t, controller.Options{Scenario: uitest.ParseScenario("redis-pubsub,pessimistic,mutex", "users=5", "wait-time=1ms")})
	d.resize(120, 50)
	d.pressKeys("t")
	d.waitForText("g shows the log")
	d.pressKeys("f 3 f 3 g")
	d.waitForText(
		"before: success", "wait-time=1ms", "after: success", "✓ pessimistic meets the goal", "✗ mutex misses the goal",
		"mutex violates the audit", "Fault lose-key. It affects only redis-pubsub.",
	)
	d.waitUntil("an entry for each fault", func() bool { return strings.Count(d.getScreen(), "Fault lose-key") == 2 })
}

func TestAFaultThatAffectsNoLaneSaysSo(t *testing.T) {
	t.Parallel()
	d := startPausedDriver(t, controller.Options{Scenario: uitest.ParseScenario("pessimistic")})
	d.pressKeys("f 3")
	d.assertText("No lane is affected")
	d.assertNoText("Redis")
}

func TestARecordingIsIndicatedAndKeepsTheLayout(t *testing.T) {
	t.Parallel()
	path, options := filepath.Join(t.TempDir(), "run.rec"), newPresetOptions("retry-storm")
	options.Recorder = uitest.Must(recording.Create(path, recording.Header{}))
	d := startDriver(t, options)
	d.waitForText("● REC", "succeed")
	uitest.Must(d.getOutcome())
	assertEqual(t, "the error", options.Recorder.Close(), nil)
	recorded := uitest.Must(recording.Open(path))
	defer func() { assertEqual(t, "the error", recorded.Close(), nil) }()
	d = newDriver(t, controller.Options{Replay: recorded})
	d.Init()
	d.pressKeys("end")
	d.waitForText("no resends", "│ timeout ", "tries")
	d.assertNoText("● REC")
}

func TestALessonChoosesSlidersAndColumnsThatAgreeWithItsCaption(t *testing.T) {
	t.Parallel()
	d := startPausedDriver(t, newPresetOptions("littles-law"))
	d.waitForText("▸rate", " pool ", "λ × W", "Counting them gives")
	d.assertNoText("backoff")
	inFlight := regexp.MustCompile(`gives ([\d.]+)\.`).FindStringSubmatch(d.state.Slide.Text)[1]
	if row := strings.Split(d.getScreen(), "\n")[2]; !strings.Contains(row, " "+inFlight+" ") {
		t.Errorf("the caption has L = %s, but the scoreboard has %q", inFlight, row)
	}
}

func TestTheFocusedSliderIsVisibleAtTheMinimumSize(t *testing.T) {
	t.Parallel()
	d := startPausedDriver(t, newPresetOptions("littles-law"))
	d.resize(minWidth, minHeight)
	d.waitForText("Little's law", "Counting")
	for _, layout := range []recording.Layout{d.state.Layout, {}} {
		d.state.Layout, d.state.ShowMore = layout, true
		for index, param := range d.state.GetVisibleParams() {
			d.state.SliderIndex, d.frame = index, ""
			d.assertText("▸" + param.Label)
		}
	}
	d.syncState()
	d.state.SliderIndex = 0
	d.pressKeys("z")
	d.assertText("rate = 100")
}

func TestUndoingTheTourEndsIt(t *testing.T) {
	useTempDirectory(t)
	d := startPausedDriver(t, controller.Options{})
	d.pressKeys("T u")
	d.assertNoText("No lock")
	d.assertText("leaseTime")
}

func TestTheCurrentTabIsVisibleAmongTenViews(t *testing.T) {
	d := newStaticDriver(t, getSampleSnapshot(), controller.Options{})
	for len(d.views.All) < 10 {
		d.views.All = append(d.views.All, &panel.Timeline{})
	}
	for _, width := range []int{minWidth, 80} {
		for _, view := range d.views.All {
			d.views.ShowView(view)
			d.resize(width, 24)
			if header, _, _ := strings.Cut(d.getScreen(), "\n"); !strings.Contains(header, " "+view.GetTitle()) || !strings.ContainsAny(header, "‹›") {
				t.Errorf("the header %q lacks %s or an arrow", header, view.GetTitle())
			}
		}
	}
}

func TestEveryParametersHelpFitsEightyColumns(t *testing.T) {
	for _, param := range config.ListParams() {
		if line := " " + param.Label + ": " + param.Help + " "; canvas.MeasureWidth(line) > 80 {
			t.Errorf("%q has %d columns", line, canvas.MeasureWidth(line))
		}
	}
}

func TestAMarksTextTouchesNoOtherLabel(t *testing.T) {
	joined := regexp.MustCompile(`-16susers|=100[▲◆].*\d[▲◆]|▲users=100◆`)
	for at := 4 * time.Second; at < 20*time.Second; at += time.Second {
		marks := []result.Mark{{At: at, Kind: result.SliderMark, Text: "users=100"}, {At: 19 * time.Second, Kind: result.FaultMark, Text: "crash"}}
		for _, count := range []int{1, 2} {
			screen := newStaticDriver(t, modifySnapshot(func(s *result.Snapshot) { s.Marks = marks[:count] }), controller.Options{}).getScreen()
			if axis, _, _ := strings.Cut(strings.Split(screen, "\n")[22], "╯"); joined.MatchString(axis) {
				t.Errorf("the axis reads %q", axis)
			}
		}
	}
}

func TestTheStockHintAgreesWithTheSoldOutShare(t *testing.T) {
	for tickets, expected := range map[string]bool{"1000": false, "100000": true} {
		for _, at := range []time.Duration{5 * time.Second, 12 * time.Second} {
			d := newStaticDriver(t, uitest.SimulateUntil(uitest.ParseScenario("pessimistic", "tickets="+tickets), at), controller.Options{})
			d.focusSlider(slices.Index(d.state.GetMainParams(), config.MustFindParam("tickets")))
			assertEqual(t, "the hint with tickets="+tickets, strings.Contains(d.getScreen(), "few buyers meet a sell-out"), expected)
		}
	}
}

func TestAForecastDrawsTheSoldOutShare(t *testing.T) {
	t.Parallel()
	d := startPausedDriver(t, controller.Options{Scenario: uitest.ParseScenario("optimistic", "tickets=100")})
	d.views.ShowView(&d.views.Forecast)
	d.waitForText("○ sold out, ┄ if over 25%")
	if _, charts, _ := strings.Cut(d.getScreen(), "Success rate"); !strings.Contains(charts, "○") {
		t.Errorf("the charts lack the sold-out share:\n%s", d.getScreen())
	}
}
