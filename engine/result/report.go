// Package result holds what the engine outputs: results, snapshots, metrics, requirements and ranks.
package result

import (
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
)

// ReportVersion is the version of a report's JSON.
const ReportVersion = 1

// Report is the results of a run, with what produced them.
type Report struct {
	Version  int           `json:"version"`
	Backend  string        `json:"backend"`
	Servers  backend.Info  `json:"servers"`
	Seed     uint64        `json:"seed"`
	Scenario config.Params `json:"scenario"`
	Results  []Result      `json:"results"`
}

// NewReport returns a report with no results yet.
func NewReport(backend backend.Info, seed uint64, scenario config.Params) Report {
	return Report{Version: ReportVersion, Backend: backend.Name, Servers: backend, Seed: seed, Scenario: scenario, Results: []Result{}}
}

// RunSample is one sample from a headless run.
type RunSample struct {
	Step     int // from 1; 0 without steps
	Scenario config.Scenario
	Sample
	// Marks are the faults and changes since the lane's previous sample.
	Marks []Mark
}

// BuildReport returns each running lane's figures since its parameters last changed.
func (s Snapshot) BuildReport() Report {
	report := NewReport(s.Backend, s.Seed, s.Scenario.Params)
	for _, lane := range s.Lanes {
		if !lane.Ready {
			continue
		}
		if s.Interference != "" {
			lane.Total.Warnings = append(slices.Clip(lane.Total.Warnings), s.Interference)
		}
		report.Results = append(report.Results, lane.Total)
	}
	AssignRanks(report.Results)
	return report
}
