package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lockscope/strategies"
)

// MaxLanes is the most lanes that a scenario may have.
const MaxLanes = 16

// Scenario is the parameters, and the lanes that run under them.
type Scenario struct {
	Params Params
	Lanes  []Lane
}

// NewDefaultScenario returns a workload's default parameters and lanes.
func NewDefaultScenario(workload strategies.Workload) Scenario {
	lanes, err := ParseLanes(getDefaults(workload).lanes, workload)
	if err != nil {
		panic(err) // a bug in the table of workloads
	}
	return Scenario{NewDefaultParams(workload), lanes}
}

// ListActiveLanes lists the lanes that are switched on.
func (s Scenario) ListActiveLanes() []Lane {
	return slices.DeleteFunc(slices.Clone(s.Lanes), func(l Lane) bool { return l.Off })
}

// ListDatabases lists the databases of the lanes that are switched on.
func (s Scenario) ListDatabases() []Database {
	return slices.DeleteFunc(ListDatabases(), func(database Database) bool {
		return !slices.ContainsFunc(s.Lanes, func(l Lane) bool { return !l.Off && l.ResolveParams(s.Params).Database == database })
	})
}

// ListStops returns those stops of a shared parameter that the lanes' databases accept.
func (s Scenario) ListStops(param *Param) []float64 {
	return slices.DeleteFunc(param.ListStops(), func(stop float64) bool {
		shared := s.Params
		param.Set(&shared, stop)
		return param.Kind == DurationKind && slices.ContainsFunc(s.Lanes, func(l Lane) bool {
			params := l.ResolveParams(shared)
			return !l.Off && params.validateLockTimeout() != nil
		})
	})
}

// StepValue is Param.StepValue over ListStops. With by 0 it rounds value up to a stop.
func (s Scenario) StepValue(param *Param, value float64, by int) float64 {
	return stepThrough(s.ListStops(param), value, by)
}

// ScaleValue returns ten times value if direction is positive and otherwise a tenth, or else the nearest value that the lanes allow.
func (s Scenario) ScaleValue(param *Param, value float64, direction int) float64 {
	scaled, next := param.scaleValue(value, direction), s
	if param.Set(&next.Params, scaled); param.Kind == ChoiceKind || next.Validate() == nil {
		return scaled
	}
	if stop := s.StepValue(param, scaled, 0); stop != value {
		return stop
	}
	return s.StepValue(param, value, direction)
}

// Validate refuses a scenario that cannot run, with the reason.
func (s Scenario) Validate() error {
	if len(s.ListActiveLanes()) == 0 {
		return errors.New("at least one lane must be on")
	}
	if len(s.Lanes) > MaxLanes {
		return fmt.Errorf("%d lanes are too many; the limit is %d", len(s.Lanes), MaxLanes)
	}
	for i, lane := range s.Lanes {
		if slices.ContainsFunc(s.Lanes[:i], lane.Equal) {
			return fmt.Errorf("the lane %s is there twice", lane.FormatLabel(s.Params))
		}
		if err := lane.validate(s.Params); err != nil {
			return err
		}
	}
	return nil
}

// CheckMistake refuses a mistake that none of the lanes can make.
func (s Scenario) CheckMistake() error {
	mistake := s.Params.Mistake
	if mistake == strategies.NoMistake || slices.ContainsFunc(s.Lanes, func(l Lane) bool { return l.Strategy.CanMake(mistake) }) {
		return nil
	}
	return newMistakeError(mistake)
}

func newMistakeError(mistake strategies.Mistake) error {
	var names []string
	for _, strategy := range strategies.ListAll() {
		if strategy.CanMake(mistake) {
			names = append(names, strategy.Name)
		}
	}
	return fmt.Errorf("the mistake %s applies only to %s: %s", mistake, strings.Join(names, ", "), mistake.Explain())
}

// Lane is one strategy with its own stock, locks, pools and buyers. Treat it as immutable.
type Lane struct {
	Strategy  *strategies.Strategy
	Overrides []Setting
	// Pinned marks a lane made by Pin. Its label shows only where it differs from the sliders.
	Pinned bool
	// Name, if set, replaces the label on screen. It is no part of the lane's identity.
	Name string
	// Off keeps the lane in a live scenario without running it.
	Off bool
}

// NewLane returns a lane for the strategy, with an override if it cannot work on the scenario's stock.
func NewLane(strategy *strategies.Strategy, shared Params) Lane {
	lane := Lane{Strategy: strategy}
	if strategy.OnlyStock != "" && strategy.OnlyStock != shared.Stock {
		fitting := shared
		fitting.Stock = strategy.OnlyStock
		lane.Overrides = fitting.Diff(shared)
	}
	return lane
}

// ResolveParams returns the shared parameters with the lane's overrides.
func (l Lane) ResolveParams(shared Params) Params {
	shared.Apply(l.Overrides...)
	shared.DefaultTickets, shared.DefaultIsolation, shared.DefaultWorkP99 = false, false, false
	if l.Pinned && shared.DeadlockTimeout == DefaultDeadlockTimeout { // pinning asks for no privilege that the lane did not need
		shared.DefaultDeadlockTimeout = true
	}
	return shared
}

// WithOverrides is the lane with more overrides, which replace earlier ones for the same parameters.
func (l Lane) WithOverrides(settings ...Setting) Lane {
	l.Overrides = slices.Clone(l.Overrides)
	for _, setting := range settings {
		l.Overrides = slices.DeleteFunc(l.Overrides, func(s Setting) bool { return s.Param == setting.Param })
		l.Overrides = append(l.Overrides, setting)
	}
	return l
}

// Pin is a copy of the lane that keeps the current settings whatever the sliders do.
func (l Lane) Pin(shared Params) Lane {
	params := l.ResolveParams(shared)
	pinned := Lane{Strategy: l.Strategy, Pinned: true}
	for _, param := range ListWorkloadParams(shared.Workload) {
		if !param.Shared {
			pinned.Overrides = append(pinned.Overrides, Setting{param, param.Get(&params)})
		}
	}
	return pinned
}

// Follows reports whether moving the shared parameter can change this lane.
func (l Lane) Follows(param *Param, shared Params) bool {
	params := l.ResolveParams(shared)
	return param.Affects(l.Strategy, &params) && !ContainsParam(l.Overrides, param)
}

// IsFollowed reports whether moving the shared parameter can change an active lane.
func (s Scenario) IsFollowed(param *Param) bool {
	return slices.ContainsFunc(s.ListActiveLanes(), func(lane Lane) bool { return lane.Follows(param, s.Params) })
}

// Equal reports whether two lanes are one and the same, on or off.
func (l Lane) Equal(other Lane) bool {
	return l.Strategy == other.Strategy && slices.Equal(l.Overrides, other.Overrides)
}

// String formats the lane as --strategies reads it.
func (l Lane) String() string {
	parts := []string{l.Strategy.Name}
	for _, setting := range l.Overrides {
		parts = append(parts, setting.String())
	}
	return strings.Join(parts, ":")
}

// FormatLabel returns the lane's name on screen and in reports.
func (l Lane) FormatLabel(shared Params) string {
	if !l.Pinned {
		return l.String()
	}
	params := l.ResolveParams(shared)
	l.Overrides = slices.DeleteFunc(params.Diff(shared), func(s Setting) bool { return !s.Param.Affects(l.Strategy, &params) })
	return l.String() + " (pinned)"
}

func (l Lane) validate(shared Params) error {
	strategy, params := l.Strategy, l.ResolveParams(shared)
	if strategy.Workload != params.Workload {
		return fmt.Errorf("%s belongs to the workload %s, not %s", strategy.Name, strategy.Workload, params.Workload)
	}
	if !l.Off && strategy.OnlyStock != "" && strategy.OnlyStock != params.Stock {
		return fmt.Errorf("%[1]s needs stock=%[2]s, because %[3]s; use %[1]s:stock=%[2]s", strategy.Name, strategy.OnlyStock, strategy.OnlyStockReason)
	}
	for _, setting := range l.Overrides {
		if !setting.Param.BelongsTo(params.Workload) {
			return fmt.Errorf("%s: the workload %s has no %s", strategy.Name, params.Workload, setting.Param.Name)
		}
	}
	if script := params.GetScript(); script != nil && !l.Off {
		if _, err := script.GetProgram(params.Database); err != nil {
			return err
		}
	}
	if err := cmp.Or(params.validateLockTimeout(), params.validateWork(), params.validateItems(strategy)); err != nil && !l.Off {
		return err
	}
	if own := l.ResolveParams(Params{}).Mistake; own != "" && own != strategies.NoMistake && !l.Pinned && !strategy.CanMake(own) {
		return newMistakeError(own)
	}
	return nil
}
