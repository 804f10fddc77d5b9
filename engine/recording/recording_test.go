package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/strategies"
	"lockscope/tests/proptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// must panics on an error from a call that is not under test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type memoryFile struct{ bytes.Buffer }

func (*memoryFile) Close() error { return nil }

func recordToMemory(t testing.TB, run func(*Writer)) []byte {
	t.Helper()
	var file memoryFile
	writer := newWriter(&file, Header{Title: "A test", Backend: newSimulator().GetInfo(), Seed: 7})
	run(writer)
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func newSimulator() *sim.Backend { return sim.New(sim.DefaultProfile()) }

func newScenario(lanes string, settings ...config.Setting) config.Scenario {
	return config.Step{Set: settings, Lanes: must(config.ParseLanes(lanes, strategies.Tickets))}.Apply(config.NewDefaultScenario(strategies.Tickets))
}

func parseSetting(name, value string) config.Setting { return must(config.ParseSetting(name, value)) }

func formatJSON[T any](value T) string { return string(must(json.Marshal(value))) }

// newLessonPlan has two steps of 3 s. The mutex runs in both, and the second has a fault.
func newLessonPlan() config.Plan {
	length := config.Length{Duration: 3 * time.Second}
	return config.Plan{Scenario: newScenario("none,mutex"), Seed: 7, Steps: []config.Step{
		{Title: "One", Length: length},
		{
			Title: "Two", Length: length, Set: []config.Setting{parseSetting("users", "10")}, Lanes: newScenario("mutex,redis-pubsub").Lanes,
			Faults: []config.Fault{{Kind: config.Crash, At: time.Second}},
		},
	}}
}

func runHeadless(t testing.TB, writer *Writer, plan config.Plan) result.Report {
	return must(engine.RunWithSamples(t.Context(), newSimulator(), plan, writer.WriteRunSample))
}

// steppedSession is a paused simulator that a test advances explicitly. It retains its samples.
type steppedSession struct {
	*engine.Session
	sampled chan result.Snapshot
	writer  *Writer
	samples []result.Snapshot
}

func startSession(t testing.TB, writer *Writer, start config.Scenario) *steppedSession {
	s := &steppedSession{sampled: make(chan result.Snapshot), writer: writer}
	done := make(chan struct{})
	s.Session = must(engine.StartSession(newSimulator(), start, engine.SessionOptions{Seed: 7, OnSample: func(snapshot result.Snapshot) {
		select {
		case s.sampled <- snapshot:
		case <-done:
		}
	}}))
	s.SetPaused(true)
	t.Cleanup(func() { close(done); must(s.Close()) })
	return s
}

func (s *steppedSession) advanceAndRecord(length time.Duration) {
	s.Step(length)
	for range length / result.SamplePeriod {
		snapshot := <-s.sampled
		s.writer.WriteSnapshot(snapshot)
		s.samples = append(s.samples, snapshot)
	}
}

func TestHeadlessReportRoundTrips(t *testing.T) {
	for name, plan := range map[string]config.Plan{
		"steps":   newLessonPlan(),
		"repeats": {Scenario: newScenario("optimistic,named", parseSetting("readers", "20")), Repeat: 3, Length: config.Length{Requests: 100}},
		"a burst": {Scenario: newScenario("atomic", parseSetting("load", "burst"))},
	} {
		var original result.Report
		recorded := must(Read(recordToMemory(t, func(w *Writer) { original = runHeadless(t, w, plan); w.WriteReport(original) })))
		if replayed := must(recorded.LoadReport()); formatJSON(replayed) != formatJSON(original) || !recorded.IsComplete() {
			t.Errorf("%s: replayed\n%s\nran\n%s", name, formatJSON(replayed), formatJSON(original))
		}
	}
}

func joinReadyLabels(snapshot result.Snapshot) (ready string) {
	for _, lane := range snapshot.Lanes {
		if lane.Ready {
			ready += lane.Label + " "
		}
	}
	return strings.TrimSpace(ready)
}

func TestSequentialLanesReplayConcurrently(t *testing.T) {
	recorded := must(Read(recordToMemory(t, func(w *Writer) {
		runHeadless(t, w, newLessonPlan())
		w.WriteCaption(Caption{Step: 1, Steps: 2, Text: "first"})
		w.WriteCaption(Caption{Step: 2, Steps: 2, Text: "두 번째"})
	})))
	if recorded.GetDuration() != 6*time.Second || recorded.GetTitle() != "A test" {
		t.Errorf("%q lasts %s", recorded.GetTitle(), recorded.GetDuration())
	}
	for _, expected := range []struct {
		at             time.Duration
		lanes, caption string
		users          int
	}{
		{-time.Hour, "", "first", 50}, {time.Second, "none mutex", "first", 50}, {3 * time.Second, "none mutex", "first", 50},
		{3100 * time.Millisecond, "", "두 번째", 10}, {time.Hour, "mutex redis-pubsub", "두 번째", 10},
	} {
		snapshot, caption := recorded.GetSnapshotAt(expected.at)
		if joinReadyLabels(snapshot) != expected.lanes || caption.Text != expected.caption || snapshot.Scenario.Params.Users != expected.users {
			t.Errorf("at %s: lanes %q, caption %q, %d users", expected.at, joinReadyLabels(snapshot), caption.Text, snapshot.Scenario.Params.Users)
		}
	}
	last, _ := recorded.GetSnapshotAt(recorded.GetDuration())
	marks := []result.Mark{{At: 3 * time.Second, Kind: result.SliderMark, Text: "users=10"}, {At: 4 * time.Second, Kind: result.FaultMark, Text: "crash"}}
	if !slices.Equal(last.Marks, marks) {
		t.Errorf("marks: %v", last.Marks)
	}
	if both, second := last.Lanes[0].History, last.Lanes[1].History; both[0].At != result.SamplePeriod || second[0].At != 3*time.Second+result.SamplePeriod {
		t.Errorf("the graphs start at %s and %s", both[0].At, second[0].At)
	}
}

func TestSessionReplayMatchesLiveSnapshots(t *testing.T) {
	var live *steppedSession
	recorded := must(Read(recordToMemory(t, func(w *Writer) {
		start := newScenario("mutex,optimistic:retries=3")
		live = startSession(t, w, start)
		live.advanceAndRecord(2 * time.Second)

		next := newScenario("mutex,optimistic:retries=3", parseSetting("users", "5"))
		next.Lanes[0].Off, next.Lanes = true, append(next.Lanes, start.Lanes[1].Pin(start.Params))
		if err := live.SetScenario(next); err != nil {
			t.Fatal(err)
		}
		live.InjectFault(config.Fault{Kind: config.SlowWork, At: time.Second})
		live.advanceAndRecord(3 * time.Second)
		live.Reset()
		live.advanceAndRecord(2 * time.Second)
	})))
	for _, original := range live.samples {
		replayed, _ := recorded.GetSnapshotAt(original.Now)
		if !replayed.Scenario.Params.Equal(original.Scenario.Params) || len(replayed.Lanes) != len(original.Lanes) || replayed.Seed != 7 {
			t.Fatalf("at %s: %+v", original.Now, replayed.Scenario)
		}
		for i, lane := range original.Lanes {
			replayedLane := replayed.Lanes[i]
			if replayedLane.Label != lane.Label || replayedLane.Slot != lane.Slot || replayedLane.Ready != lane.Ready || formatJSON(replayedLane.History) != formatJSON(lane.History) {
				t.Fatalf("at %s, %s: replayed %s, seen %s", original.Now, lane.Label, formatJSON(replayedLane.History), formatJSON(lane.History))
			}
			if original.Now%time.Second == 0 && lane.Ready && formatJSON(replayedLane.Recent)+formatJSON(replayedLane.Total) != formatJSON(lane.Recent)+formatJSON(lane.Total) {
				t.Fatalf("at %s, %s: replayed %s, seen %s", original.Now, lane.Label, formatJSON(replayedLane.Total), formatJSON(lane.Total))
			}
		}
	}
	var texts []string
	before, _ := recorded.GetSnapshotAt(5 * time.Second)
	for _, mark := range before.Marks {
		texts = append(texts, mark.Text)
	}
	if after, _ := recorded.GetSnapshotAt(recorded.GetDuration()); strings.Join(texts, " ") != "users=5 +optimistic slow" || len(after.Marks) > 0 {
		t.Errorf("marks before the reset: %v; after it: %v", texts, after.Marks)
	}
}

func TestSecondSessionStartsWithEmptyHistory(t *testing.T) {
	recorded := must(Read(recordToMemory(t, func(w *Writer) {
		w.WriteCaption(Caption{Step: 1, Text: "before"})
		startSession(t, w, newScenario("mutex")).advanceAndRecord(2 * time.Second)
		w.WriteCaption(Caption{})
		startSession(t, w, newScenario("mutex")).advanceAndRecord(time.Second)
	})))
	first, before := recorded.GetSnapshotAt(2 * time.Second)
	second, after := recorded.GetSnapshotAt(3 * time.Second)
	if recorded.GetDuration() != 3*time.Second || len(first.Lanes[0].History) != 8 || len(second.Lanes[0].History) != 4 {
		t.Errorf("it lasts %s, with %d and then %d points", recorded.GetDuration(), len(first.Lanes[0].History), len(second.Lanes[0].History))
	}
	if before.Text != "before" || after != (Caption{}) {
		t.Errorf("captions: %+v, then %+v", before, after)
	}
}

// killableFile exposes the bytes that would be on disk if the process were killed.
type killableFile struct {
	memoryFile
	writer *Writer
}

func (f *killableFile) readContents() []byte {
	contents := make(chan []byte)
	f.writer.enqueue(func(*recorder) { contents <- slices.Clone(f.Bytes()) })
	return <-contents
}

func TestKilledSessionReplaysToLastFlush(t *testing.T) {
	file := &killableFile{}
	file.writer = newWriter(file, Header{})
	live := startSession(t, file.writer, newScenario("none,pessimistic"))
	live.advanceAndRecord(4750 * time.Millisecond)
	recorded := must(Read(file.readContents()))
	if err := file.writer.Close(); err != nil {
		t.Fatal(err)
	}

	expected := live.samples[4*time.Second/result.SamplePeriod-1].BuildReport()
	for i := range expected.Results {
		expected.Results[i].Notes = append(expected.Results[i].Notes, interruptedNote)
	}
	if actual := must(recorded.LoadReport()); recorded.GetDuration() != 4*time.Second || recorded.IsComplete() || formatJSON(actual) != formatJSON(expected) {
		t.Errorf("it lasts %s and reports\n%s\nexpected\n%s", recorded.GetDuration(), formatJSON(actual), formatJSON(expected))
	}
}

func TestKilledHeadlessRunReportsEachStep(t *testing.T) {
	var original result.Report
	report := must(must(Read(recordToMemory(t, func(w *Writer) { original = runHeadless(t, w, newLessonPlan()) }))).LoadReport())
	if len(report.Results) != len(original.Results) {
		t.Fatalf("%d results", len(report.Results))
	}
	for i, result := range report.Results {
		combined := original.Results[i]
		if result.Step != combined.Step || result.Label != combined.Label || result.Bought == 0 || result.Bought > combined.Bought || !slices.Contains(result.Notes, interruptedNote) {
			t.Errorf("step %d, %s: %d of %d bought; notes %v", result.Step, result.Label, result.Bought, combined.Bought, result.Notes)
		}
	}
}

func TestTruncatedFileReplaysPrefix(t *testing.T) {
	data := recordToMemory(t, func(w *Writer) { startSession(t, w, newScenario("mutex,redis-spin")).advanceAndRecord(6 * time.Second) })
	combined := must(Read(data))
	proptest.Check(t, func(t *rapid.T) {
		cut := rapid.IntRange(len(data)/3, len(data)).Draw(t, "cut")
		recorded := must(Read(data[:cut]))
		at := recorded.GetDuration() - result.SamplePeriod
		actual, _ := recorded.GetSnapshotAt(at)
		expected, _ := combined.GetSnapshotAt(at)
		if actual.Err != nil || formatJSON(actual.BuildReport()) != formatJSON(expected.BuildReport()) {
			t.Fatalf("at %s: %v\n%s", at, actual.Err, formatJSON(actual.BuildReport()))
		}
	})
}

func TestSeekAcrossGzipMembers(t *testing.T) {
	var live *steppedSession
	data := recordToMemory(t, func(w *Writer) {
		live = startSession(t, w, newScenario("mutex,pessimistic", parseSetting("users", "2"), parseSetting("think", "1s")))
		live.advanceAndRecord(result.HistoryLength + time.Minute)
	})
	recorded := must(Read(data))
	for _, second := range []int{660, 1, 333, 659} {
		original := live.samples[second*4-1]
		actual, _ := recorded.GetSnapshotAt(original.Now)
		if formatJSON(actual.BuildReport()) != formatJSON(original.BuildReport()) || formatJSON(actual.Lanes[1].History) != formatJSON(original.Lanes[1].History) {
			t.Errorf("second %d differs", second)
		}
	}
	if blocks := len(recorded.source.cache); blocks < 3 {
		t.Errorf("only %d blocks were read", blocks)
	}
}

func TestServerErrorIsRedacted(t *testing.T) {
	data := recordToMemory(t, func(w *Writer) {
		start := newScenario("mutex")
		sample := result.Sample{Lane: start.Lanes[0], ServerError: "access denied for 'alice'@'db.example'"}
		w.WriteSnapshot(result.Snapshot{Now: time.Second, Scenario: start, Lanes: []result.LaneState{{Sample: sample}}})
	})
	snapshot, _ := must(Read(data)).GetSnapshotAt(time.Second)
	if text := inflateText(data); strings.Contains(text, "alice") || snapshot.Lanes[0].ServerError == "" {
		t.Errorf("error %q in\n%s", snapshot.Lanes[0].ServerError, text)
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.rec")
	writer := must(Create(path, Header{}))
	runHeadless(t, writer, newLessonPlan())
	if err := errors.Join(writer.Close(), writer.Close()); err != nil {
		t.Fatal(err)
	}
	writer.WriteCaption(Caption{Text: "too late"})
	if _, err := Create(path, Header{}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the second Create: %v", err)
	}
	recorded := must(Open(path))
	if err := recorded.Close(); err != nil || recorded.GetDuration() != 6*time.Second {
		t.Errorf("it lasts %s: %v", recorded.GetDuration(), err)
	}
}

func TestCloseReturnsWriteError(t *testing.T) {
	file := must(os.Create(filepath.Join(t.TempDir(), "run.rec")))
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	writer := newWriter(file, Header{})
	runHeadless(t, writer, newLessonPlan())
	if err := writer.Close(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestFullFileOpensWithReport(t *testing.T) {
	var file memoryFile
	writer := newWriter(&file, Header{})
	live := startSession(t, writer, newScenario("mutex"))
	live.advanceAndRecord(time.Second)
	writer.enqueue(func(r *recorder) { r.sink.lineCount = maxLines })
	live.advanceAndRecord(time.Second)
	writer.WriteReport(live.samples[7].BuildReport())
	err := writer.Close()
	if recorded := must(Read(file.Bytes())); err == nil || recorded.GetDuration() != time.Second || !recorded.IsComplete() {
		t.Errorf("it lasts %s; Close returned %v", recorded.GetDuration(), err)
	}
}

// BenchmarkHour records an hour at the defaults, then opens it and seeks in it.
func BenchmarkHour(b *testing.B) {
	data := recordToMemory(b, func(w *Writer) {
		live := startSession(b, w, config.NewDefaultScenario(strategies.Tickets))
		for range 60 {
			live.advanceAndRecord(time.Minute)
			live.samples = nil
		}
	})
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			must(Read(data))
		}
		b.ReportMetric(float64(len(data))/1e6, "MB/hour")
	})
	b.Run("seek", func(b *testing.B) {
		recorded, at := must(Read(data)), time.Duration(0)
		for b.Loop() {
			recorded.source.cache = nil
			at = (at + 7*time.Minute + time.Second) % time.Hour
			recorded.GetSnapshotAt(at)
		}
	})
}
