package presets

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sim"
)

func mustLoad(t testing.TB, name string) *Preset {
	t.Helper()
	preset, err := Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return preset
}

func simulatePlan(t testing.TB, plan config.Plan) result.Report {
	t.Helper()
	report, err := engine.Run(t.Context(), sim.New(sim.DefaultProfile()), plan)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// assertLesson checks report against the preset's expectations, and that each caption fits an 80-column screen.
func assertLesson(t testing.TB, preset *Preset, report result.Report) {
	t.Helper()
	const width, rows = 76, 3
	for _, check := range preset.ListUnmet(report) {
		t.Error(check)
	}
	captions := preset.RenderCaptions(report)
	if len(captions) != len(preset.Steps) {
		t.Errorf("%d of %d steps have results", len(captions), len(preset.Steps))
	}
	for _, caption := range captions {
		t.Logf("%d. %s", caption.Step, caption.Text)
		if lines := strings.Count(ansi.Wordwrap(caption.Text, width, ""), "\n") + 1; lines > rows {
			t.Errorf("step %d: the caption needs %d rows of %d columns", caption.Step, lines, width)
		}
	}
}

func TestBuiltinPresetsHoldInTheSimulator(t *testing.T) {
	for _, name := range builtinNames {
		t.Run(name, func(t *testing.T) { assertSimulatedPreset(t, name, defaultSeed) })
	}
}

// BenchmarkBuiltinPresetSeeds makes the same assertions with more seeds.
func BenchmarkBuiltinPresetSeeds(b *testing.B) {
	for _, name := range builtinNames {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for seed := range uint64(3) {
					assertSimulatedPreset(b, name, seed+1)
				}
			}
		})
	}
}

func assertSimulatedPreset(t testing.TB, name string, seed uint64) {
	preset := mustLoad(t, name)
	if preset.HasRecording() {
		t.Skip("the simulator cannot run this preset")
	}
	plan := preset.BuildPlan(Layers{})
	plan.Seed = seed
	report := simulatePlan(t, plan)
	assertLesson(t, preset, report)
	for _, caption := range preset.RenderCaptions(report) {
		if strings.Contains(caption.Text, " "+missingValue) {
			t.Errorf("seed %d: step %d lacks a value: %s", seed, caption.Step, caption.Text)
		}
	}
}

func TestBuiltinPresetsAreComplete(t *testing.T) {
	files, err := builtinFiles.ReadDir("builtin")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if isScriptPath(file.Name()) {
			continue
		}
		preset := mustLoad(t, getPresetName(file.Name()))
		if preset.Title == preset.Name || preset.Summary == "" || len(preset.Steps) == 0 {
			t.Errorf("%s lacks a title, a summary or steps", preset.Name)
		}
		for i, step := range preset.Steps {
			if step.Title == "" || len(step.Caption.segments) < 3 || len(step.Expect) == 0 {
				t.Errorf("%s: step %d lacks a title, a placeholder or an expectation", preset.Name, i+1)
			}
		}
		if simulated := engine.GetTerms(preset.BuildScenario(Layers{}).Params.Workload).IsSimulated(); simulated == preset.HasRecording() {
			t.Errorf("%s: a preset has a recording if, and only if, the simulator cannot run it", preset.Name)
		}
	}
}

func TestDocsListEveryPresetAndExamplePasses(t *testing.T) {
	manual := string(must(os.ReadFile("../docs/presets.md")))
	for _, name := range builtinNames {
		if !strings.Contains(manual, "| `"+name+"` |") {
			t.Errorf("%s is not in the table", name)
		}
	}
	_, example, _ := strings.Cut(manual, "```toml")
	example, _, _ = strings.Cut(example, "```")
	preset := must(parseText(example))
	assertLesson(t, preset, simulatePlan(t, preset.BuildPlan(Layers{})))
}

func TestTourDurationIsTwoMinutes(t *testing.T) {
	if elapsed := mustLoad(t, Tour).GetTotalDuration(); elapsed != 2*time.Minute {
		t.Errorf("it takes %s", elapsed)
	}
}

// A failure here means that the preset has changed: regenerate its recording as described in docs/presets.md.
func TestEmbeddedRecordingMatchesPreset(t *testing.T) {
	preset := mustLoad(t, "import-deadlock")
	recorded, err := preset.OpenRecording()
	if err != nil {
		t.Fatal(err)
	}
	report, err := recorded.LoadReport()
	if err != nil {
		t.Fatal(err)
	}
	if report.Servers.Simulated || !strings.HasPrefix(report.Servers.Database, "MySQL") || !recorded.IsComplete() {
		t.Errorf("recorded on %+v; complete: %t", report.Servers, recorded.IsComplete())
	}
	assertLesson(t, preset, report)

	captions, sawDeadlock := map[string]bool{}, false
	for at := time.Duration(0); at <= recorded.GetDuration(); at += 3 * time.Second {
		snapshot, caption := recorded.GetSnapshotAt(at)
		if expected := preset.applySteps(caption.Step, preset.BuildScenario(Layers{})); !areLanesEqual(snapshot.Scenario.Lanes, expected.Lanes) || !snapshot.Scenario.Params.Equal(expected.Params) {
			t.Fatalf("step %d was recorded with other lanes or parameters: %v", caption.Step, snapshot.Scenario.Params.Diff(expected.Params))
		}
		captions[caption.Text] = true
		deadlock := snapshot.Lanes[0].Total.Deadlock
		sawDeadlock = sawDeadlock || deadlock != nil && len(deadlock.Transactions) >= 2
	}
	if len(captions) < 2*len(preset.Steps) {
		t.Errorf("the metrics do not update: there are only %d captions", len(captions))
	}
	if !sawDeadlock {
		t.Error("the deadlock view has nothing to show")
	}
}
