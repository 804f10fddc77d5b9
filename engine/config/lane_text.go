package config

import (
	"fmt"
	"strings"

	"lockscope/engine/format"
	"lockscope/strategies"
)

// FindStrategy looks a strategy up by name.
func FindStrategy(name string) (*strategies.Strategy, error) { return FindWorkloadStrategy(nil, name) }

// FindWorkloadStrategy is FindStrategy, unless the workload is a script. It then looks among the script's lanes.
func FindWorkloadStrategy(workload strategies.Workload, name string) (*strategies.Strategy, error) {
	what, candidates := "strategy", strategies.ListAll()
	if script := asScript(workload); script != nil {
		what, candidates = "lane", script.strategies
	}
	return format.Find(what, name, candidates, func(s *strategies.Strategy) string { return s.Name })
}

// AllLanes stands for every strategy of a workload.
const AllLanes = "all"

// ParseLane reads a strategy's name and its overrides, such as optimistic:pick=random:retries=30.
// A workload that is a script supplies its own lanes and parameters; it may be nil.
func ParseLane(workload strategies.Workload, text string) (Lane, error) {
	name, overrides, _ := strings.Cut(text, ":")
	strategy, err := FindWorkloadStrategy(workload, name)
	if err != nil {
		return Lane{}, err
	}
	lane := Lane{Strategy: strategy}
	for override := range strings.FieldsFuncSeq(overrides, func(r rune) bool { return r == ':' }) {
		name, value, found := strings.Cut(override, "=")
		if !found {
			return Lane{}, fmt.Errorf("%s: write the override %s as name=value", strategy.Name, format.Quote(override))
		}
		setting, err := ParseWorkloadSetting(workload, name, value)
		if err != nil {
			return Lane{}, fmt.Errorf("%s: %w", strategy.Name, err)
		}
		if setting.Param.Shared {
			return Lane{}, fmt.Errorf("%s: %s is the same for all lanes", strategy.Name, setting.Param.Name)
		}
		lane = lane.WithOverrides(setting)
	}
	return lane, nil
}

// ParseLanes reads lanes separated by commas. "all" is every strategy of the workload, each on a stock that suits it.
func ParseLanes(text string, workload strategies.Workload) ([]Lane, error) {
	var lanes []Lane
	for part := range strings.SplitSeq(text, ",") {
		switch {
		case len(lanes) > MaxLanes:
			return nil, fmt.Errorf("too many lanes; the limit is %d", MaxLanes)
		case strings.TrimSpace(part) == "":
		case format.IsSameName(part, AllLanes):
			for _, strategy := range ListStrategies(workload) {
				lanes = append(lanes, NewLane(strategy, Params{})) // states its stock, whatever the shared one becomes
			}
		default:
			lane, err := ParseLane(workload, part)
			if err != nil {
				return nil, err
			}
			lanes = append(lanes, lane)
		}
	}
	return lanes, nil
}
