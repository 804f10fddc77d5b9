// Package uitest builds scenarios and snapshots for the screen's tests.
package uitest

import (
	"strings"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/sim"
)

// Must panics if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NewSimulator returns a simulator with the default profile.
func NewSimulator() backend.Backend { return sim.New(sim.DefaultProfile()) }

// ParseScenario builds a scenario from a list of lanes and name=value settings.
func ParseScenario(lanes string, settings ...string) config.Scenario {
	var parsed []config.Setting
	for _, text := range settings {
		name, value, _ := strings.Cut(text, "=")
		parsed = append(parsed, Must(config.ParseSetting(name, value)))
	}
	s := config.NewDefaultScenario(config.GetWorkload(parsed))
	s.Params.Apply(parsed...)
	s.Lanes = Must(config.ParseLanes(lanes, s.Params.Workload))
	return s
}

// SimulateUntil returns the snapshot of a simulated session at an exact time, independent of the wall clock.
func SimulateUntil(s config.Scenario, at time.Duration, faults ...config.Fault) result.Snapshot {
	reached := make(chan result.Snapshot, 1)
	session := Must(engine.StartSession(NewSimulator(), s, engine.SessionOptions{Seed: 1, Faults: faults, OnSample: func(snapshot result.Snapshot) {
		if snapshot.Now == at {
			reached <- snapshot
		}
	}}))
	session.SetSpeed(engine.MaxSpeed)
	snapshot := <-reached
	Must(session.Close())
	snapshot.Speed, snapshot.ActualSpeed = 1, 1
	return snapshot
}
