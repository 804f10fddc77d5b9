package controller

import (
	"context"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/presets"
)

// Options configure how the explorer starts.
type Options struct {
	// Backend names the initial backend. Backends lists those that the user may switch to.
	Backend  string
	Backends []string
	// Open may take seconds. The explorer closes every backend that it opens.
	Open func(ctx context.Context, name string, scenario config.Scenario) (backend.Backend, error)
	// Simulator returns a simulator calibrated against real servers, for forecasts and tuning.
	Simulator func(context.Context, backend.Backend) (backend.Backend, error)

	// Scenario precedes the first step, if Preset is a lesson.
	Scenario config.Scenario
	Seed     uint64
	// Faults must not include those of a lesson, which injects its own.
	Faults []config.Fault
	Preset *presets.Preset
	// Recorder, if set, receives the samples, the captions and the final report. The caller closes it.
	Recorder *recording.Writer
	// Replay, if set, plays instead of a live run. Backend is then the one that the user can go live on.
	Replay *recording.Recording
	// Require is the tuning goal; nil means DefaultGoal.
	Require result.Requirement

	// ASCII restricts the screen to ASCII characters.
	ASCII bool
	// Command returns the command line that repeats a run.
	Command func(backend string, scenario config.Scenario) string
}

// Outcome describes how the explorer ended.
type Outcome struct {
	// Report has each lane's results since its settings last changed, after the final audits.
	Report   result.Report
	Scenario config.Scenario
	Backend  string
	// Replayed is true if a replay was open. The other fields then describe its current position.
	Replayed bool
	Marks    []result.Mark
	Log      []LogEntry
}
