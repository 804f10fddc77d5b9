package recording

import (
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

func TestTracesAreReplayedWithTheirStep(t *testing.T) {
	plan := config.Plan{Scenario: newScenario("mutex"), Seed: 1, Length: config.Length{Duration: 2 * time.Second}, Steps: []config.Step{
		{Title: "two servers"}, {Title: "one server", Set: []config.Setting{parseSetting("servers", "1")}},
	}}
	recorded := must(Read(recordToMemory(t, func(w *Writer) { runHeadless(t, w, plan) })))

	first, _ := recorded.GetSnapshotAt(1500 * time.Millisecond)
	if lazy := first.Lanes[0].Traces[result.ViolationTrace]; lazy == nil || lazy.Load().CountClients() != 2 {
		t.Errorf("the first step has the traces %v, expected a violation of two clients", first.Lanes[0].Traces)
	}
	last, _ := recorded.GetSnapshotAt(recorded.GetDuration())
	if traces := last.Lanes[0].Traces; traces[result.ViolationTrace] != nil || traces[result.SampleTrace] == nil {
		t.Errorf("the second step has the traces %v, expected only a sample", traces)
	}
}

func TestATraceWithAnInvalidClientIsNotLoaded(t *testing.T) {
	scenario := newScenario("mutex")
	state := result.LaneState{Sample: result.Sample{Lane: scenario.Lanes[0]}}
	state.Traces[result.SampleTrace] = &result.LazyTrace{Load: func() *result.Trace { return &result.Trace{Steps: []result.TraceStep{{Client: -1}}} }}
	recorded := must(Read(recordToMemory(t, func(w *Writer) {
		w.WriteSnapshot(result.Snapshot{Scenario: scenario, Now: time.Second, Lanes: []result.LaneState{state}})
	})))
	if snapshot, _ := recorded.GetSnapshotAt(time.Second); snapshot.Lanes[0].Traces[result.SampleTrace].Load() != nil {
		t.Error("a trace with the client -1 was loaded")
	}
}
