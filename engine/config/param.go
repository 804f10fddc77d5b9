package config

import (
	"fmt"
	"math"
	"slices"
	"time"

	"lockscope/engine/format"
	"lockscope/strategies"
)

// Kind is the sort of value that a parameter takes.
type Kind uint8

// The kinds. A value is a float64 for all of them: a duration is in nanoseconds, a choice is its index.
const (
	CountKind Kind = iota
	DurationKind
	RateKind
	PercentKind
	ChoiceKind
)

// Param is one row of the table that drives sliders, flags, preset keys, validation and the docs.
type Param struct {
	Name    string
	Label   string // on screen, where that differs from Name
	Default string
	// Help must fit one status line: with Label, at most 76 characters.
	Help  string
	Group ParamGroup
	// Workload, if set, is the only one that has this parameter.
	Workload strategies.Workload

	Kind     Kind
	Min, Max float64
	// MinNonZero is the smallest value above a Min of 0.
	MinNonZero float64
	Choices    []string
	// ZeroName is what 0 means, where that has a name, such as "watchdog".
	ZeroName string
	// Shared parameters are the same for all lanes, so no lane may override them.
	Shared bool
	// SimulatorOnly parameters do nothing on real servers.
	SimulatorOnly bool

	Get func(*Params) float64

	store    func(*Params, float64)
	afterSet func(*Params) // updates what follows from the value
	// getUnsetFlag, if any, returns the field that is true until the parameter is given a value.
	getUnsetFlag func(*Params) *bool

	granularity  float64            // values are whole multiples of it
	stopsPerUnit float64            // if set, spaces the slider's stops evenly
	isStop       func(float64) bool // if set, excludes allowed values from the slider
	affects      func(*strategies.Strategy, *Params) bool
	// scriptTrait gives a parameter of a built-in workload also to the lanes of a script that have the trait.
	scriptTrait strategies.Trait
}

// ListParams lists every parameter.
func ListParams() []*Param { return slices.Clone(paramTable) }

// ListWorkloadParams lists the parameters of a workload.
func ListWorkloadParams(workload strategies.Workload) []*Param {
	return slices.DeleteFunc(slices.Clone(listKnownParams(workload)), func(p *Param) bool { return !p.BelongsTo(workload) })
}

// ListMainParams lists the six parameters of a workload that are always on screen.
func ListMainParams(workload strategies.Workload) []*Param {
	var params []*Param
	for _, name := range getDefaults(workload).mainParams {
		param, _ := FindWorkloadParam(workload, name) // the workload has it
		params = append(params, param)
	}
	return params
}

// FindParam looks a name up, whatever its letter case and word separators.
func FindParam(name string) (*Param, error) { return FindWorkloadParam(nil, name) }

// FindWorkloadParam is FindParam that also knows the parameters of the workload, if it is a script.
func FindWorkloadParam(workload strategies.Workload, name string) (*Param, error) {
	return format.Find("parameter", name, listKnownParams(workload), getParamName)
}

func getParamName(p *Param) string { return p.Name }

// MustFindParam is FindParam for a name written in the code.
func MustFindParam(name string) *Param {
	param, err := FindParam(name)
	if err != nil {
		panic(err)
	}
	return param
}

// Set gives the parameter a value.
func (p *Param) Set(params *Params, value float64) {
	if p.store(params, value); p.getUnsetFlag != nil {
		*p.getUnsetFlag(params) = false
	}
	if p.afterSet != nil {
		p.afterSet(params)
	}
}

// IsUnset reports whether the parameter still follows another parameter or the server. Writing its value out would fix it.
func (p *Param) IsUnset(params *Params) bool { return p.getUnsetFlag != nil && *p.getUnsetFlag(params) }

// BelongsTo reports whether the workload has this parameter.
func (p *Param) BelongsTo(workload strategies.Workload) bool {
	if script := asScript(workload); script != nil && (p.Shared || script.traits&p.scriptTrait != 0) {
		return !p.Shared
	}
	return p.Workload == nil || p.Workload == workload
}

// Affects reports whether the parameter can change what a strategy does, given the other parameters.
func (p *Param) Affects(strategy *strategies.Strategy, params *Params) bool {
	if p.scriptTrait != 0 && asScript(strategy.Workload) != nil && !strategy.Has(p.scriptTrait) {
		return false
	}
	return p.BelongsTo(strategy.Workload) && (p.affects == nil || p.affects(strategy, params))
}

// ListStops returns the values that a slider steps through: about six to each factor of ten.
func (p *Param) ListStops() []float64 {
	var stops []float64
	if p.stopsPerUnit > 0 {
		for index := p.Min * p.stopsPerUnit; index <= p.Max*p.stopsPerUnit; index++ {
			stops = append(stops, index/p.stopsPerUnit)
		}
		return stops
	}
	if p.Kind == ChoiceKind || p.Kind == PercentKind {
		step := 1.0
		if p.Kind == PercentKind {
			step = 5
		}
		for value := p.Min; value <= p.Max; value += step {
			stops = append(stops, value)
		}
		return stops
	}
	if stops = append(stops, p.Min); p.Min < 0 && p.Max > 0 {
		stops = append(stops, 0)
	}
	for exponent := -2; exponent <= 12; exponent++ {
		for _, tenths := range []float64{10, 15, 20, 30, 50, 70} {
			if value := tenths * math.Pow10(exponent+2) / 1000; value > p.Min && value < p.Max && p.isAllowed(value) && (p.isStop == nil || p.isStop(value)) {
				stops = append(stops, value)
			}
		}
	}
	return slices.Compact(append(stops, p.Max))
}

// StepValue is the stop that lies a number of stops above value, or below it if that number is negative.
func (p *Param) StepValue(value float64, by int) float64 {
	return stepThrough(p.ListStops(), value, by)
}

func stepThrough(stops []float64, value float64, by int) float64 {
	index, exact := slices.BinarySearch(stops, value)
	if !exact && by > 0 {
		by--
	}
	return stops[min(max(index+by, 0), len(stops)-1)]
}

// scaleValue returns ten times value if direction is positive and otherwise a tenth, within the range.
// A value with no multiples, such as 0 or a choice, moves by stops instead.
func (p *Param) scaleValue(value float64, direction int) float64 {
	const factor, stopsPerDecade = 10, 6
	lowest := max(p.Min, p.MinNonZero, p.granularity)
	switch {
	case p.Kind == ChoiceKind || p.Kind == PercentKind || value < 0:
		return p.StepValue(value, direction*stopsPerDecade)
	case value == 0 || value <= lowest && direction < 0:
		return p.StepValue(value, direction)
	case direction > 0:
		value *= factor
	default:
		value /= factor
	}
	if p.Kind == RateKind {
		value = math.Round(value*1e6) / 1e6 // removes the binary rounding error
	} else {
		unit := max(p.granularity, 1)
		value = math.Round(value/unit) * unit
	}
	return min(max(value, lowest), p.Max)
}

func (p *Param) isAllowed(value float64) bool {
	return value >= p.Min && value <= p.Max && (value <= 0 || value >= p.MinNonZero) &&
		(p.granularity == 0 || math.Mod(value, p.granularity) == 0)
}

// Setting is a value for a parameter.
type Setting struct {
	Param *Param
	Value float64
}

// ParseSetting reads a parameter's name and value as a user typed them.
func ParseSetting(name, text string) (Setting, error) { return ParseWorkloadSetting(nil, name, text) }

// ParseWorkloadSetting is ParseSetting that also knows the parameters of the workload, if it is a script.
func ParseWorkloadSetting(workload strategies.Workload, name, text string) (Setting, error) {
	param, err := FindWorkloadParam(workload, name)
	if err != nil {
		return Setting{}, err
	}
	value, err := param.Parse(text)
	return Setting{param, value}, err
}

// ContainsParam reports whether one of the settings is for the parameter.
func ContainsParam(settings []Setting, param *Param) bool {
	return slices.ContainsFunc(settings, func(s Setting) bool { return s.Param == param })
}

func (s Setting) String() string { return fmt.Sprintf("%s=%s", s.Param.Name, s.Param.Format(s.Value)) }

func newNumberParam[T int | int64 | float64 | time.Duration](kind Kind, low, high T, field func(*Params) *T, row Param) *Param {
	row.Kind, row.Min, row.Max = kind, float64(low), float64(high)
	row.Get = func(p *Params) float64 { return float64(*field(p)) }
	row.store = func(p *Params, value float64) { *field(p) = T(value) }
	if row.Label == "" {
		row.Label = row.Name
	}
	if kind == CountKind {
		row.granularity = 1
	}
	return &row
}

func newChoiceParam[T ~string](options []T, field func(*Params) *T, row Param) *Param {
	row.Kind, row.Max, row.Label, row.granularity = ChoiceKind, float64(len(options)-1), row.Name, 1
	for _, option := range options {
		row.Choices = append(row.Choices, string(option))
	}
	row.Get = func(p *Params) float64 { return float64(slices.Index(options, *field(p))) }
	row.store = func(p *Params, value float64) { *field(p) = options[int(value)] }
	return &row
}
