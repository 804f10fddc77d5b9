package enginetest

import (
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/sim"
)

// NewInitiallySlowBackend returns a simulator that reports itself as real servers. In its first runtime, every sleep overshoots by delay.
func NewInitiallySlowBackend(delay time.Duration) backend.Backend {
	return &initiallySlowBackend{sim.New(sim.DefaultProfile()), delay}
}

type initiallySlowBackend struct {
	backend.Backend
	delay time.Duration
}

func (s *initiallySlowBackend) GetInfo() backend.Info {
	info := s.Backend.GetInfo()
	info.Simulated = false
	return info
}

func (s *initiallySlowBackend) NewRuntime(seed uint64) backend.Runtime {
	profile := sim.DefaultProfile()
	profile.TimerOvershoot, s.delay = profile.TimerOvershoot+sim.Time(s.delay), 0
	return sim.New(profile).NewRuntime(seed)
}
