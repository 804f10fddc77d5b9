package controller

import (
	"fmt"
	"time"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/engine/workload"
	"lockscope/presets"
	"lockscope/strategies"
)

// State is what the screen may read of a Controller.
type State struct {
	// Snapshot comes from the session or from the recording.
	result.Snapshot
	// WallTime is the time of the latest tick.
	WallTime time.Time
	// BackendName is the backend in use, or the one to go live on. OpeningBackend is one that is starting.
	BackendName, OpeningBackend string
	// Live is true while there is a session. HasSimulator is false on real servers until they are calibrated.
	Live, HasSimulator, Calibrating bool

	Replaying                    bool
	ReplayPosition, ReplayLength time.Duration

	// Slide has the caption on screen. A replay has captions too, but InLesson is then false.
	Slide    presets.Slide
	InLesson bool
	// Layout is that of the latest preset or lesson step.
	Layout recording.Layout

	// TuningLane is the label of the lane being tuned, or empty.
	TuningLane string
	Goal       result.Requirement
	Forecast   *Forecast
	// Verify is the latest verification of the lanes, or nil.
	Verify *VerifyState

	// ScriptError is why the script's file has not replaced the version that is running.
	ScriptError string

	Notice Notice
	Log    []LogEntry
	// Recording is true while samples are being written to a file.
	Recording bool
	// Stopped is true after a fatal error or Close.
	Stopped bool
}

// LaneKeys has the key of each of the engine.MaxLanes lanes.
const LaneKeys = "123456789ABCDEFG"

// GetLaneKey returns the key that identifies the lane at index.
func GetLaneKey(index int) string { return LaneKeys[index : index+1] }

// GetTerms returns the workload's words for the screen.
func (s *State) GetTerms() workload.Terms { return engine.GetTerms(s.Scenario.Params.Workload) }

// GetValue returns the shared value of param.
func (s *State) GetValue(param *config.Param) float64 { return param.Get(&s.Scenario.Params) }

// GetDefaults returns the workload's default parameters, with the timings of the simulator in use.
func (s *State) GetDefaults(workload strategies.Workload) config.Params {
	defaults := config.NewDefaultParams(workload)
	if info := s.Backend; info.Simulated && info.RoundTrip > 0 {
		defaults.RTT, defaults.Commit = info.RoundTrip, info.Commit
	}
	return defaults
}

// ShowsTotals reports whether the scoreboard covers the time since the last change, as a lesson's caption does.
func (s *State) ShowsTotals() bool { return s.Slide.Step > 0 }

// GetShownResult returns the result of lane that the scoreboard shows.
func (s *State) GetShownResult(lane *result.LaneState) *result.Result {
	if s.ShowsTotals() {
		return &lane.Total
	}
	return &lane.Recent
}

// IsCurrent reports whether lane has results, and measured them with the current settings.
func (s *State) IsCurrent(lane *result.LaneState) bool {
	measured, expected, strategy := lane.Recent.Params, lane.Lane.ResolveParams(s.Scenario.Params), lane.Lane.Strategy
	return ExplainMissingData(lane) == "" && (measured.Equal(expected) || measured.NormalizeFor(strategy).Equal(expected.NormalizeFor(strategy)))
}

// ExplainMissingData returns the reason why lane has no results to show, or an empty string.
func ExplainMissingData(lane *result.LaneState) string {
	switch {
	case lane.Lane.Off:
		return "This lane is off. Its key switches it on; [ and ] choose another."
	case !lane.Ready:
		return "No figures yet."
	case lane.ServerError != "":
		return fmt.Sprintf("No figures while the servers are in trouble: %s", lane.ServerError)
	}
	return ""
}

// newPendingSnapshot describes a scenario that is not running yet.
func newPendingSnapshot(scenario config.Scenario) result.Snapshot {
	snapshot := result.Snapshot{Scenario: scenario, Speed: 1, ActualSpeed: 1}
	for i, lane := range scenario.Lanes {
		snapshot.Lanes = append(snapshot.Lanes, result.LaneState{Sample: result.Sample{Lane: lane, Label: lane.FormatLabel(scenario.Params)}, Slot: i})
	}
	return snapshot
}
