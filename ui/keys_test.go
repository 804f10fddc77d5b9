package ui

import (
	"errors"
	"image"
	"os"
	"strings"
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"

	tea "charm.land/bubbletea/v2"
)

func TestSlidersMoveByKeyAndTypedValue(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	d.pressKeys("right l")
	assertEqual(t, "users", d.state.Scenario.Params.Users, 100)
	d.waitForText("▸users", "▲", "users=100")

	d.pressKeys("enter")
	d.submitText("lots")
	d.waitForText(`"lots" is not a number`)
	d.pressKeys("ctrl+u")
	d.submitText("1,234")
	assertEqual(t, "users", d.state.Scenario.Params.Users, 1234)

	d.pressKeys("u")
	assertEqual(t, "users after undo", d.state.Scenario.Params.Users, 100)
	d.pressKeys("d H")
	assertEqual(t, "a tenth of the default", d.state.Scenario.Params.Users, 5)
}

func TestSlidersMoveByMouse(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	track := d.findText("retries   ").Add(image.Pt(10, 0))
	d.clickAt(track)
	assertEqual(t, "retries after a click at the start", d.state.Scenario.Params.Retries, 0)
	for x := range 40 {
		d.sendMessage(tea.MouseMotionMsg{X: track.X + x, Y: track.Y + 3, Button: tea.MouseLeft})
	}
	d.sendMessage(tea.MouseReleaseMsg{})
	assertEqual(t, "retries after a drag to the end", d.state.Scenario.Params.Retries, 1000)
	d.pressKeys("u")
	assertEqual(t, "retries after undoing the drag", d.state.Scenario.Params.Retries, 10)
	d.sendMessage(tea.MouseWheelMsg{X: track.X, Y: track.Y, Button: tea.MouseWheelUp})
	assertEqual(t, "retries after the wheel", d.state.Scenario.Params.Retries, 15)

	d.clickAt(d.findText("redis-spin"))
	d.clickAt(d.findText("Queueing"))
	d.waitForText("Queueing  3 redis-spin")
}

func TestEveryParameterReachesBothEnds(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("redis-pubsub:items=10:stock=counter")}) // enough items for any cart
	d.pressKeys("m")
	for index, param := range d.state.GetVisibleParams() {
		if param.Shared {
			continue
		}
		d.focusSlider(index)
		for key, end := range map[string]float64{"H": param.Min, "L": param.Max} {
			d.pressKeys(strings.Repeat(key+" ", 10))
			assertEqual(t, param.Name, d.state.GetValue(param), end)
			d.waitForText("▸"+param.Label, param.FormatForDisplay(end))
		}
		d.pressKeys("d")
	}
}

func TestASliderSaysWhyItHasNoEffect(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	d.pressKeys("up up")
	d.waitForText("affects 3 4", "a longer lease changes nothing")
	d.pressKeys("3 4")
	d.waitForText("affects none", "No effect")
}

func TestARejectedChangeSaysWhyAndChangesNothing(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("mutex")})
	d.pressKeys("1")
	d.waitForText("at least one lane must be on")
	d.pressKeys(":")
	d.submitText("workload import")
	d.waitForText("needs a real server")
	assertEqual(t, "the lanes", d.getActiveLabels(), "mutex")
}

func TestLanesAreSwitchedSoloedPinnedAddedAndRemoved(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	for _, step := range [][2]string{
		{"3", "optimistic,pessimistic,redis-pubsub"},
		{"] s", "pessimistic"},
		{"s", "optimistic,pessimistic,redis-pubsub"},
		{"x", "optimistic,redis-pubsub"},
		{"a 2", "optimistic,redis-pubsub,mutex"},
		{"p right", "optimistic,redis-pubsub,mutex,mutex:users=50 (pinned)"},
		{"a end enter p o o l = 3 enter", "optimistic,redis-pubsub,mutex,mutex:users=50 (pinned),mutex:pool=3"},
	} {
		d.pressKeys(step[0])
		assertEqual(t, "after "+step[0]+" the lanes", d.getActiveLabels(), step[1])
	}
	d.pressKeys("i")
	d.waitForText("Guarantees", "Assumes", "Breaks")
}

func TestAFaultLeavesAMarkAndItsViolationCanBeSeen(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("pessimistic,redis-pubsub")})
	d.pressKeys("v")
	d.waitForText("Two consecutive requests", "FOR UPDATE")
	d.pressKeys("esc f 1 > > >")
	d.waitForText("◆", "✗ lane 2")
	d.waitUntil("a lost update", func() bool { return d.state.Lanes[1].Traces[result.ViolationTrace] != nil })
	d.pressKeys("v")
	d.waitForText("Latest violation  2 redis-pubsub", "Both read", "lease ran out")
	d.pressKeys("esc r")
	d.waitUntil("the reset", func() bool { return len(d.state.Marks) == 0 && d.state.GetLane().Recent.Audit.Verdict == result.Exact })
}

func TestAPausedTimelineStepsOnAndScrollsBack(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	d.waitForText("✓")
	d.pressKeys("tab space")
	d.waitForText("paused")
	before := d.state.Now
	d.pressKeys(".")
	d.waitUntil("a step", func() bool { return d.state.Now > before })
	d.pressKeys(", ,")
	d.waitForText("20ms back")
}

func TestSpeedKeysHalveAndDouble(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	d.pressKeys("- - - - - - -")
	d.waitForText("1/4×")
	d.pressKeys("+ + +")
	d.waitForText("▶ 2×")
}

func TestAServerErrorIsNamedDrawnAsAGapAndCleared(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	d.waitForText("✓")
	trouble := errors.New("MySQL does not answer")
	d.opened[0].trouble.Store(&trouble)
	d.waitForText("✗ server trouble: MySQL does not answer")
	d.waitUntil("the error in every lane", func() bool { return !strings.Contains(d.getScreen(), "✓") })
	d.waitUntil("empty graphs", func() bool { return !strings.Contains(strings.SplitN(d.getScreen(), "100%┤", 2)[1][:40], "─") })
	d.opened[0].trouble.Store(nil)
	d.waitForText("✓")
}

func TestTheBackendChangesOnlyIfTheNewOneWorks(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	d.pressKeys("right b 3")
	d.waitForText("not changed to remote: nothing answers", " SIM ")
	d.pressKeys("b 2")
	d.waitForText(" LOCAL ")
	outcome, err := d.getOutcome()
	assertEqual(t, "the error", err, nil)
	assertEqual(t, "the backend", outcome.Backend, "local")
	assertEqual(t, "users", outcome.Scenario.Params.Users, 70)
}

func TestTheForecastFollowsTheSliderInFocus(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("optimistic", "users=10", "work=50ms")})
	d.pressKeys("down down shift+tab shift+tab")
	d.waitUntil("the forecast", func() bool { return d.state.Forecast.Done })
	d.waitForText("FORECAST  across retries, simulated", "▲10", "╭", "─1")
	d.assertNoText("refining")

	first := d.state.Forecast
	d.pressKeys("right")
	d.waitForText("▲15")
	assertEqual(t, "the forecast after its own slider moved", d.state.Forecast, first)
	d.pressKeys("up")
	d.waitForText("across backoff")
}

func TestAForecastSurvivesAMoveOfTicketsFromItsDefault(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("pessimistic", "users=2", "work=50ms")})
	d.pressKeys("up shift+tab shift+tab")
	d.waitForText("across tickets")
	first := d.state.Forecast
	d.pressKeys("left")
	assertEqual(t, "the forecast", d.state.Forecast, first)
}

func TestTuningMovesTheSlidersToAnAnswerThatHolds(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{Scenario: uitest.ParseScenario("redis-pubsub", "users=10", "wait-time=10ms")})
	d.pressKeys("t")
	d.waitForText("✓ redis-pubsub meets " + controller.DefaultGoal)
	d.waitUntil("a long run", func() bool {
		return d.state.IsCurrent(d.state.GetLane()) && d.state.GetLane().Total.Measured.Duration() > 20*time.Second
	})
	assertEqual(t, "what the tuned lane misses", strings.Join(d.state.Goal.ListUnmet(&d.state.GetLane().Total), "; "), "")

	d.pressKeys("ctrl+t ctrl+u")
	d.submitText("throughput>5000")
	d.waitForText("cannot meet throughput>5000")
}

func TestAReportNeverReplacesAFile(t *testing.T) {
	useTempDirectory(t)
	d := startDriver(t, controller.Options{})
	assertEqual(t, "the error", os.WriteFile("lockscope-report-1.html", []byte("mine"), 0o600), nil)
	d.waitForText("✓")
	d.pressKeys("e")
	d.waitForText("Saved the report as lockscope-report-2.html")
	assertEqual(t, "the older file", string(uitest.Must(os.ReadFile("lockscope-report-1.html"))), "mine")
	if html := string(uitest.Must(os.ReadFile("lockscope-report-2.html"))); !strings.Contains(html, "redis-pubsub") || !strings.Contains(html, "lockscope --backend sim") {
		t.Error("the report lacks the lanes or the command")
	}
	assertEqual(t, "the log", uitest.Must(d.getOutcome()).Log[0].Text, "Saved the report as lockscope-report-2.html")
}

func TestOnlyQuitWorksOnATinyScreen(t *testing.T) {
	t.Parallel()
	d := startDriver(t, controller.Options{})
	d.pressKeys("enter")
	d.resize(40, 10)
	d.waitForText("q quits", "40×10")
	d.pressKeys("q")
	assertEqual(t, "quitting", d.quitting, true)
}

func TestNoKeyIsBoundTwiceInALiveRun(t *testing.T) {
	t.Parallel()
	bound := map[string]bool{}
	for _, action := range newDriver(t, controller.Options{}).actions {
		for _, key := range action.Keys() {
			if action.group != "Replay" && bound[key] {
				t.Errorf("%s is bound twice", key)
			}
			bound[key] = action.group != "Replay"
			assertEqual(t, "the key that Bubble Tea reports", parseKey(key).String(), key)
		}
	}
	assertEqual(t, "the number of lane keys", len(controller.LaneKeys), config.MaxLanes)
}
