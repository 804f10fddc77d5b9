package presets

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/tests/proptest"
)

const threeSteps = `version = 1
lanes = "mutex"
duration = "10s"
faults = ["slow@15s"]
[[steps]]
set = { users = 1 }
caption = "{users} users, {bought(mutex)} bought"
[[steps]]
set = { users = 2 }
view = "time"
faults = ["crash@2s"]
caption = "{bought(mutex)} after {bought(mutex, step 1)}"
[[steps]]
set = { users = 3 }
`

// fakeSession samples on demand. In each sample, Bought is users multiplied by the elapsed seconds.
type fakeSession struct {
	snapshot result.Snapshot
	events   []string
	setErr   error
	runAhead time.Duration
}

func (s *fakeSession) GetSnapshot() result.Snapshot { return s.snapshot }
func (s *fakeSession) Reset()                       { s.events = append(s.events, "reset") }
func (s *fakeSession) RunAhead(duration time.Duration) {
	s.snapshot.RunningAhead, s.runAhead = duration > 0, duration
}

func (s *fakeSession) InjectFault(fault config.Fault) {
	s.events = append(s.events, fmt.Sprint(fault, " at ", s.snapshot.Now))
}

func (s *fakeSession) SetScenario(scenario config.Scenario) error {
	if s.setErr == nil {
		s.snapshot.Scenario = scenario
	}
	return s.setErr
}

func (s *fakeSession) takeSample() {
	now := &s.snapshot
	now.Now += time.Second
	total := result.Result{Label: "mutex", Params: now.Scenario.Params, Bought: int64(now.Scenario.Params.Users) * int64(now.Now.Seconds())}
	now.Lanes = []result.LaneState{{Sample: result.Sample{At: now.Now, Lane: now.Scenario.Lanes[0], Ready: true, Total: total}}}
}

type playback struct {
	*Player
	session *fakeSession
}

func newPlayback() playback {
	preset := must(parseText(threeSteps))
	player := NewPlayer(preset, preset.BuildScenario(Layers{}))
	return playback{player, &fakeSession{snapshot: result.Snapshot{Scenario: player.GetInitialScenario()}}}
}

func (p playback) advanceSeconds(seconds int) Slide {
	slide := must(p.Update(p.session))
	for range seconds {
		p.session.takeSample()
		slide = must(p.Update(p.session))
	}
	return slide
}

func (p playback) getUserCount() int { return p.session.snapshot.Scenario.Params.Users }

func TestPlayerAutoAdvances(t *testing.T) {
	p := newPlayback()
	for _, expected := range []struct {
		seconds, step int
		text, view    string
		progress      float64
	}{
		{0, 1, "Measuring...", "graphs", 0},
		{5, 1, "1 users, 5 bought", "graphs", 0.5},
		{5, 2, "Measuring...", "time", 0},   // the last sample is still from step 1
		{3, 2, "Measuring...", "time", 0.3}, // the crash is not in the metrics yet
		{1, 2, "28 after 10", "time", 0.4},
		{6, 3, "", "time", 0},
		{60, 3, "", "time", 1},
	} {
		slide := p.advanceSeconds(expected.seconds)
		if slide.Step != expected.step || p.getUserCount() != expected.step || slide.Text != expected.text || slide.View != expected.view ||
			slide.Progress != expected.progress || slide.Finished != (expected.progress == 1) {
			t.Fatalf("got %+v, expected %+v", slide, expected)
		}
	}
	if events := fmt.Sprint(p.session.events); events != "[crash at 12s slow at 15s]" {
		t.Error(events)
	}
}

func TestPlayerManualNavigation(t *testing.T) {
	p := newPlayback()
	p.SetAuto(false)
	if slide := p.advanceSeconds(30); slide.Step != 1 || slide.Auto {
		t.Fatalf("it went on to %+v", slide)
	}
	p.GoToNextStep()
	p.advanceSeconds(1)
	p.GoToNextStep()
	if slide := p.advanceSeconds(20); slide.Step != 3 || len(p.session.events) > 0 {
		t.Fatalf("step %d; the faults of a step that was left: %v", slide.Step, p.session.events)
	}
	p.GoToPreviousStep()
	if slide := p.advanceSeconds(3); slide.Step != 2 || p.getUserCount() != 2 || fmt.Sprint(p.session.events) != "[reset crash at 53s]" {
		t.Fatalf("back at step %d with %d users, after %v", slide.Step, p.getUserCount(), p.session.events)
	}
}

func TestParameterChangeStopsAutoAdvance(t *testing.T) {
	p := newPlayback()
	p.advanceSeconds(3)
	p.session.snapshot.Scenario.Params.Users = 100
	if slide := p.advanceSeconds(27); slide.Step != 1 || slide.Auto || !slide.Altered || slide.Text != "100 users, 3000 bought" {
		t.Fatalf("got %+v", slide)
	}
	p.GoToNextStep()
	if slide := p.advanceSeconds(4); slide.Altered || p.getUserCount() != 2 || slide.Text != "68 after 3" {
		t.Fatalf("step 1 must be quoted as it was under its own settings: %+v", slide)
	}
	p.session.snapshot.Scenario.Params.Users = 100
	p.advanceSeconds(1)
	p.SetAuto(true)
	if slide := p.advanceSeconds(1); slide.Step != 2 || !slide.Auto || p.getUserCount() != 2 {
		t.Fatalf("playing on gave %+v with %d users", slide, p.getUserCount())
	}
}

func TestBackendChangeRestartsStep(t *testing.T) {
	p := newPlayback()
	p.advanceSeconds(14)
	p.session = &fakeSession{snapshot: result.Snapshot{Backend: backend.Info{Name: "local"}, Scenario: p.session.snapshot.Scenario}}
	if slide := p.advanceSeconds(4); slide.Step != 2 || slide.Text != "(Some figures have not been measured.)" || fmt.Sprint(p.session.events) != "[crash at 2s]" {
		t.Fatalf("got %+v after %v", slide, p.session.events)
	}
}

func TestPlayerStopsAtRejectedStep(t *testing.T) {
	p := newPlayback()
	p.advanceSeconds(1)
	p.session.setErr = errors.New("too many connections")
	p.GoToNextStep()
	if _, err := p.Update(p.session); !errors.Is(err, p.session.setErr) {
		t.Fatal(err)
	}
	if slide := p.advanceSeconds(30); slide.Step != 2 || !slide.Altered || len(p.session.events) > 0 {
		t.Fatalf("got %+v after %v", slide, p.session.events)
	}
}

func TestSessionMatchesStepUnlessAltered(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		p := newPlayback()
		t.Repeat(map[string]func(*rapid.T){
			"next":   func(*rapid.T) { p.GoToNextStep() },
			"back":   func(*rapid.T) { p.GoToPreviousStep() },
			"auto":   func(t *rapid.T) { p.SetAuto(rapid.Bool().Draw(t, "auto")) },
			"slider": func(*rapid.T) { p.session.snapshot.Scenario.Params.Users = 100 },
			"frames": func(t *rapid.T) {
				if slide := p.advanceSeconds(rapid.IntRange(0, 15).Draw(t, "seconds")); slide.Altered == (p.getUserCount() == slide.Step) {
					t.Fatalf("%d users in %+v", p.getUserCount(), slide)
				}
			},
		})
	})
}

// Every built-in lesson must also hold in a live session, where lanes continue across steps without a drain.
func TestBuiltinLessonsHoldInALiveSession(t *testing.T) {
	for _, name := range builtinNames {
		preset := mustLoad(t, name)
		if !preset.HasRecording() && name != slowestLivePreset {
			t.Run(name, func(t *testing.T) { assertLiveLesson(t, preset) })
		}
	}
}

// slowestLivePreset takes almost as much CPU time as all the others together, so a benchmark makes its assertions.
const slowestLivePreset = "flash-sale"

func BenchmarkSlowestLiveLesson(b *testing.B) {
	for b.Loop() {
		assertLiveLesson(b, mustLoad(b, slowestLivePreset))
	}
}

func assertLiveLesson(t testing.TB, preset *Preset) {
	assertLesson(t, preset, result.Report{Scenario: preset.BuildScenario(Layers{}).Params, Results: playLive(preset)})
}

// steppedSession passes the player each sample of a paused simulator, which advances only on Step.
type steppedSession struct {
	*engine.Session
	sample result.Snapshot
}

func (s *steppedSession) GetSnapshot() result.Snapshot {
	s.sample.Scenario = s.Session.GetSnapshot().Scenario
	return s.sample
}

func playLive(preset *Preset) []result.Result {
	player, samples := NewPlayer(preset, preset.BuildScenario(Layers{})), make(chan result.Snapshot, 100)
	options := engine.SessionOptions{Seed: preset.Seed, OnSample: func(sample result.Snapshot) { samples <- sample }}
	session := &steppedSession{Session: must(engine.StartSession(sim.New(sim.DefaultProfile()), player.GetInitialScenario(), options))}
	session.SetPaused(true)
	defer func() { must(session.Close()) }()
	for !must(player.Update(session)).Finished {
		session.Step(result.SamplePeriod)
		session.sample = <-samples
	}
	return player.results
}

func TestCaptionOmitsMetricsDuringStall(t *testing.T) {
	preset := must(parseText("version = 1\nlanes = 'mutex'\nduration = '20s'\n[[steps]]\nfaults = ['stall@1s']\ncaption = '{bought(mutex)}'\n"))
	player := NewPlayer(preset, preset.BuildScenario(Layers{}))
	p := playback{player, &fakeSession{snapshot: result.Snapshot{Scenario: player.GetInitialScenario()}}}
	if during, after := p.advanceSeconds(5).Text, p.advanceSeconds(2).Text; during != "Measuring..." || after != "350" {
		t.Errorf("the caption is %q while the holder stalls, and %q afterwards", during, after)
	}
}
