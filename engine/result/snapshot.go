package result

import (
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
)

// Snapshot is a session at one moment. Nothing in it changes afterwards.
type Snapshot struct {
	Backend  backend.Info
	Seed     uint64
	Scenario config.Scenario
	// Now is the session's time. It stands still during a pause.
	Now    time.Duration
	Paused bool
	// RunningAhead is true while the simulator runs at full speed to fill the graphs.
	RunningAhead bool
	// Speed is the simulated seconds requested for each real one. ActualSpeed is the recent measured value.
	Speed, ActualSpeed float64
	// Samples grows whenever the figures or the history change.
	Samples int
	// Lanes matches Scenario.Lanes, one for one.
	Lanes []LaneState
	Marks []Mark
	// Interference, if not empty, says that lanes side by side are slowing each other on real servers.
	Interference string
	// Err has ended the session: a panic in a lane.
	Err error
}

// LaneState is one lane in a snapshot.
type LaneState struct {
	Sample
	// Slot is a small number that no other lane has, and that this one keeps: for its colour.
	Slot     int
	History  []Point // oldest first, at most HistoryLength
	Timeline Timeline
}

// Sample is a lane's live figures.
type Sample struct {
	At    time.Duration
	Lane  config.Lane
	Label string
	// Ready is false until the lane has its first figures, and while it is off.
	Ready bool
	// Sale counts from 1. Remaining is the stock at its latest audit.
	Sale, Remaining, Size int
	// Recent covers the live window, whose length is its Measured. Its OldestWait is the
	// age of the oldest request in progress, and its Audit is that of the present settings.
	Recent Result
	// Total covers the time since the lane's settings last changed.
	Total Result
	// ServerError names a server's error, for as long as it lasts.
	ServerError string
	Traces      LaneTraces
}

// SamplePeriod is the lane time between two points of a live graph.
const SamplePeriod = 250 * time.Millisecond

// HistoryLength is how much of the past the graphs can show.
const HistoryLength = 10 * time.Minute

// Point is one column of the graphs.
type Point struct {
	At         time.Duration
	Success    format.NullFloat
	P95        format.Millis
	Throughput format.NullFloat
}

// GetPoint returns the sample's point on the graphs: NaN if the lane is off or has a server error.
func (s *Sample) GetPoint() Point {
	if !s.Ready || s.ServerError != "" {
		return Point{s.At, format.NaN(), format.Millis(format.NaN()), format.NaN()}
	}
	return Point{s.At, s.Recent.SuccessRate, s.Recent.Latency.P95, s.Recent.Throughput}
}

// Mark is an event on the graphs' time axis.
type Mark struct {
	At   time.Duration `json:"at"`
	Kind MarkKind      `json:"kind"`
	Text string        `json:"text"`
}

// MarkKind is what a mark stands for.
type MarkKind string

// The kinds of mark.
const (
	SliderMark MarkKind = "slider"
	LanesMark  MarkKind = "lanes"
	FaultMark  MarkKind = "fault"
)
