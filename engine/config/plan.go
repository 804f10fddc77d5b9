package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lockscope/engine/format"
)

// The limits and defaults of a headless run.
const (
	MaxDuration = 24 * time.Hour
	MaxRequests = 1_000_000_000
	MaxRepeat   = 10_000

	DefaultDuration = 10 * time.Second
	DefaultDrain    = time.Minute
	// defaultRequests ends a run with no stated length early if requests take next to no time.
	defaultRequests = 1_000_000
	// DefaultSettlingRequests is the MaxSettlingRequests of a run that a requirement is judged by.
	DefaultSettlingRequests = defaultRequests
)

// Length is how long requests keep arriving: until either limit is reached. With
// neither, it is one burst under burst load and DefaultDuration otherwise, and is
// extended to cover the faults and MinRequests.
type Length struct {
	Duration time.Duration
	Requests int64
}

// Plan is a headless run.
type Plan struct {
	Scenario
	// Length, if set, also replaces that of every step.
	Length
	// MinRequests is how many requests, sold-out answers aside, a simulated run of default length collects over its repeats.
	MinRequests int64
	// MaxSettlingRequests is how far such a run may exceed MinRequests under open load, where consecutive requests meet the same queue.
	MaxSettlingRequests int64
	// RequestLimit ends a run of default length early, unless it has faults; 0 is a million.
	RequestLimit int64
	Cutoff       *Cutoff
	Warmup       time.Duration
	// Drain is how long requests may take to end after the last arrival; 0 is DefaultDrain.
	Drain time.Duration
	// Repeat pools this many runs into one result; 0 is 1.
	Repeat int
	Seed   uint64
	// Faults are timed from the end of the warm-up.
	Faults []Fault
	Steps  []Step

	// Progress, if set, is called with the share that is done. Calls do not overlap.
	Progress func(done float64)
}

// Step is one stage of a preset. Its changes stay in force in later steps.
type Step struct {
	Title string
	Length
	Set []Setting
	// Lanes, if any, replace those before.
	Lanes []Lane
	// Faults are timed from the start of the step.
	Faults []Fault
}

// Apply is the scenario after the step's changes.
func (s Step) Apply(scenario Scenario) Scenario {
	scenario.Params.Apply(s.Set...)
	if len(s.Lanes) > 0 {
		scenario.Lanes = s.Lanes
	}
	return scenario
}

// Stage is a step with all before it applied. A plan without steps has one.
type Stage struct {
	Step
	Number   int
	Scenario Scenario
}

// ListStages returns each step with the scenario in force in it.
func (p Plan) ListStages() []Stage {
	if len(p.Steps) == 0 {
		return []Stage{{Step{Length: p.Length}, 0, p.Scenario}}
	}
	stages, scenario := make([]Stage, len(p.Steps)), p.Scenario
	for i, step := range p.Steps {
		if p.Length != (Length{}) {
			step.Length = p.Length
		}
		scenario = step.Apply(scenario)
		stages[i] = Stage{step, i + 1, scenario}
	}
	return stages
}

// HasLane reports whether the lane is switched on in the stage.
func (s Stage) HasLane(lane Lane) bool {
	return slices.ContainsFunc(s.Scenario.Lanes, func(other Lane) bool { return !other.Off && lane.Equal(other) })
}

// ResolveLength returns the stage's length before any extension.
func (p *Plan) ResolveLength(s Stage, params *Params) Length {
	switch {
	case s.Length != Length{}:
		return s.Length
	case params.Load == Burst:
		return Length{Requests: int64(params.Users)}
	case len(s.Faults)+len(p.Faults) > 0:
		return Length{Duration: DefaultDuration}
	}
	return Length{DefaultDuration, p.GetRequestLimit()}
}

// GetRequestLimit returns the number of requests that ends a run of default length.
func (p *Plan) GetRequestLimit() int64 {
	return max(cmp.Or(p.RequestLimit, defaultRequests), 4*p.MinRequests, p.MaxSettlingRequests)
}

// ListUnused returns those of the shared settings that change no lane in any step.
func (p Plan) ListUnused(settings []Setting) []Setting {
	unused, replaced := slices.Clone(settings), []Setting(nil)
	for _, stage := range p.ListStages() {
		replaced = append(replaced, stage.Set...)
		unused = slices.DeleteFunc(unused, func(s Setting) bool {
			return !ContainsParam(replaced, s.Param) && stage.Scenario.IsFollowed(s.Param)
		})
	}
	return unused
}

// Validate refuses a plan that cannot run anywhere, with the reason.
func (p Plan) Validate() error {
	for _, span := range []struct {
		name  string
		value time.Duration
	}{{"warmup", p.Warmup}, {"drain", p.Drain}} {
		if err := checkDuration(span.name, span.value); err != nil {
			return err
		}
	}
	if p.Repeat < 0 || p.Repeat > MaxRepeat {
		return fmt.Errorf("repeat: %d is not allowed; use 1 to %d", p.Repeat, MaxRepeat)
	}
	for _, stage := range p.ListStages() {
		err := stage.Scenario.Validate()
		if err == nil {
			err = cmp.Or(stage.validateLength(), p.validateWarmup(stage.Scenario))
		}
		if err != nil && stage.Number > 0 {
			return fmt.Errorf("step %d: %w", stage.Number, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Plan) validateWarmup(scenario Scenario) error {
	isSingle := func(lane Lane) bool { return lane.ResolveParams(scenario.Params).Sales == SingleSale }
	if p.Warmup > 0 && slices.ContainsFunc(scenario.ListActiveLanes(), isSingle) {
		return fmt.Errorf("warmup: %s is not allowed with sales=single, because the warm-up would sell the stock; use 0", format.Duration(p.Warmup))
	}
	return nil
}

func (l Length) validateLength() error {
	if l.Requests < 0 || l.Requests > MaxRequests {
		return fmt.Errorf("requests: %d is not allowed; use 1 to %d", l.Requests, MaxRequests)
	}
	return checkDuration("duration", l.Duration)
}

func checkDuration(name string, span time.Duration) error {
	if span < 0 || span > MaxDuration {
		return fmt.Errorf("%s: %s is not allowed; use up to %.0fh", name, span, MaxDuration.Hours())
	}
	return nil
}

// CheckFaults refuses a fault that is due only after the plan's stated duration.
func (p Plan) CheckFaults() error {
	var total time.Duration
	for _, stage := range p.ListStages() {
		duration := cmp.Or(stage.Duration, MaxDuration+1)
		if err := checkFaultTimes(stage.Faults, duration); err != nil {
			return fmt.Errorf("step %d: %w", stage.Number, err)
		}
		total += duration
	}
	return checkFaultTimes(p.Faults, total)
}

func checkFaultTimes(faults []Fault, duration time.Duration) error {
	for _, fault := range faults {
		if fault.At >= duration {
			return fmt.Errorf("fault %s: the duration of %s ends before it is due; give a longer duration, or none", fault, format.Duration(duration))
		}
	}
	return nil
}

// Cutoff stops a run's arrivals once so many requests have failed or are late that it would miss a limit at full length.
// It applies only where that length bounds the request count.
type Cutoff struct {
	// FailureShare and LateShare are the shares of requests that the limits allow; 1 is no limit.
	FailureShare, LateShare float64
	// LatencyLimit is the latency above which a request is late.
	LatencyLimit time.Duration
}
