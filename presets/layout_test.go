package presets

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lockscope/engine/recording"
	"lockscope/engine/result"
)

func TestALayoutPersistsUntilAStepReplacesIt(t *testing.T) {
	preset := must(parseText("version = 1\nsliders = ['Pool', 'waitTime']\n[[steps]]\ncolumns = 'readers-p95'\n[[steps]]\n[[steps]]\nsliders = []\n"))
	chosen := recording.Layout{Sliders: "pool,wait-time", Columns: "readers_p95"}
	for i, expected := range []recording.Layout{chosen, chosen, {Columns: "readers_p95"}} {
		if actual := preset.Steps[i].Layout; actual != expected {
			t.Errorf("step %d has the layout %v, expected %v", i+1, actual, expected)
		}
	}
}

func TestInvalidLayoutsAndNamesAreRefused(t *testing.T) {
	for line, expected := range map[string]string{
		"sliders = ['pol']":                                             "did you mean pool",
		"sliders = ['pool', 'Pool']":                                    "sliders has pool twice",
		"sliders = ['pages']":                                           "the workload tickets has no pages",
		"columns = ['p96']":                                             "unknown metric",
		"lanes = ['mutex as a', 'named as a']":                          "two lanes have the name",
		"lanes = 'mutex as " + strings.Repeat("x", 25) + "'":            "the limit is 24",
		"columns = ['p50', 'p90', 'p95', 'p99', 'max', 'mean', 'hold']": "the limit is 6",
	} {
		if _, err := parseText("version = 1\n" + line); err == nil || !strings.Contains(err.Error(), ":2: ") || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error %v, expected %q at line 2", line, err, expected)
		}
	}
}

func TestALaneKeepsItsNameWhenSaved(t *testing.T) {
	scenario := must(parseText("version = 1\nlanes = ['mutex:pool=5 AS 작은 풀, a:b (off)', 'named']")).BuildScenario(Layers{})
	path := must(Save(filepath.Join(t.TempDir(), "named.toml"), SaveRequest{Scenario: scenario}))
	if lane := must(Load(path)).Lanes[0]; lane.Name != "작은 풀, a:b" || lane.String() != "mutex:pool=5" || !lane.Off {
		t.Errorf("the lane is %+v", lane)
	}
}

func TestTheStoredNameOfTheAdmissionLimitIsAccepted(t *testing.T) {
	preset := must(parseText("version = 1\nlanes = 'atomic:admit=3'\nduration = '1s'\nexpect = ['bottleneck(atomic) = door', 'door_use(atomic) > 90%']"))
	if checks := preset.Check(simulatePlan(t, preset.BuildPlan(Layers{}))); !checks[0].Met || !checks[1].Met || checks[0].Measured != "admission" {
		t.Errorf("checks = %v", checks)
	}
}

func TestACaptionWaitsForItsExpectations(t *testing.T) {
	preset := must(parseText("version = 1\nlanes = 'mutex'\n[params]\nusers = 1\n[[steps]]\nexpect = 'bought(mutex) >= 3'\n" +
		"caption = 'One buyer. Sold {bought(mutex)}. The end.'\n[[steps]]\nexpect = 'bought(mutex) < 0'\ncaption = '{bought(mutex)}'"))
	player := NewPlayer(preset, preset.BuildScenario(Layers{}))
	p := playback{player, &fakeSession{snapshot: result.Snapshot{Scenario: player.GetInitialScenario()}}}
	for _, expected := range []struct {
		seconds int
		text    string
	}{{2, "One buyer. Measuring..."}, {1, "One buyer. Sold 3. The end."}, {11, "Measuring..."}, {1, "15"}} {
		if actual := p.advanceSeconds(expected.seconds).Text; actual != expected.text {
			t.Errorf("at %s the caption is %q, expected %q", p.session.snapshot.Now, actual, expected.text)
		}
	}
}

func TestAnAuditCountIsNotQuotedWithoutAVerdict(t *testing.T) {
	preset := must(parseText("version = 1\nlanes = 'none'\n[[steps]]\ncaption = 'Sold {bought(none)}. {oversold(none)} too many. It is {verdict(none)}.'"))
	results := []result.Result{{Step: 1, Label: "none", Bought: 7, Audit: result.Audit{Verdict: result.Unknown}}}
	if text := preset.renderCaption(1, preset.BuildScenario(Layers{}).Params, results, omitMissing).Text; text != "Sold 7. (Some figures have not been measured.)" {
		t.Errorf("the caption is %q", text)
	}
}

func TestAStepsDurationAndFaultsStartAfterItsRunAhead(t *testing.T) {
	preset := must(parseText("version = 1\nlanes = 'mutex'\n[[steps]]\nfaults = 'crash@2s'\n[[steps]]\nset = { users = 2 }"))
	player := NewPlayer(preset, preset.BuildScenario(Layers{}))
	player.GraphSpan = 16 * time.Second
	p := playback{player, &fakeSession{snapshot: result.Snapshot{Scenario: player.GetInitialScenario()}}}
	if slide := p.advanceSeconds(16); slide.Progress != 0 || p.session.runAhead != player.GraphSpan || len(p.session.events) > 0 {
		t.Fatalf("during a run-ahead of %s: %+v, events %v", p.session.runAhead, slide, p.session.events)
	}
	p.session.snapshot.RunningAhead = false
	if slide := p.advanceSeconds(10); slide.Step != 2 || p.session.runAhead != 12*time.Second || p.session.events[0] != "crash at 18s" {
		t.Errorf("after it: %+v, a run-ahead of %s, events %v", slide, p.session.runAhead, p.session.events)
	}
}
