// Package search runs many scenarios: across the range of one parameter (Forecast),
// over a grid of settings (Sweep), or to find the settings that meet a requirement (Tune).
package search

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/strategies"
)

// The limits of a grid.
const (
	MaxValues = 1000
	MaxCells  = 10_000

	maxAxisBytes = 16 << 10
)

// Axis is a parameter and the values to try for it.
type Axis struct {
	Param  *config.Param
	Values []float64
}

// ParseAxes parses several axes, and rejects a grid of more than MaxCells.
func ParseAxes(texts []string) ([]Axis, error) { return ParseWorkloadAxes(nil, texts) }

// ParseWorkloadAxes is ParseAxes that also knows the parameters of the workload, if it is a script.
func ParseWorkloadAxes(workload strategies.Workload, texts []string) ([]Axis, error) {
	var axes []Axis
	for _, text := range texts {
		axis, err := parseAxis(workload, text)
		if err != nil {
			return nil, err
		}
		axes = append(axes, axis)
		if err := checkGrid(axes); err != nil {
			return nil, err
		}
	}
	return axes, nil
}

// parseAxis parses a name and a list of values and ranges: users=10,30,50 or rate=10..200:10.
// A range with no step uses the parameter's slider stops. Duplicate values are dropped.
func parseAxis(workload strategies.Workload, text string) (Axis, error) {
	name, list, found := strings.Cut(text, "=")
	switch {
	case len(text) > maxAxisBytes:
		return Axis{}, fmt.Errorf("vary: %s is too long; the limit is %d bytes", format.Quote(text), maxAxisBytes)
	case !found:
		return Axis{}, fmt.Errorf("vary: %s has no values; write users=10,30,50 or rate=10..200:10", format.Quote(text))
	}
	param, err := config.FindWorkloadParam(workload, name)
	if err != nil {
		return Axis{}, fmt.Errorf("vary: %w", err)
	}
	if param.Shared {
		return Axis{}, fmt.Errorf("vary: %s cannot be varied, because it decides which lanes there are", param.Name)
	}
	axis := Axis{Param: param}
	for item := range strings.SplitSeq(list, ",") {
		if err := axis.addItem(strings.TrimSpace(item)); err != nil {
			return Axis{}, fmt.Errorf("vary: %w", err)
		}
	}
	return axis, nil
}

func (a *Axis) addItem(item string) error {
	values, err := parseItem(a.Param, item)
	for _, value := range values {
		if !slices.Contains(a.Values, value) {
			a.Values = append(a.Values, value)
		}
	}
	if len(a.Values) > MaxValues {
		return fmt.Errorf("%s has too many values; the limit is %d", a.Param.Name, MaxValues)
	}
	return err
}

func parseItem(param *config.Param, item string) ([]float64, error) {
	if !strings.Contains(item, "..") {
		value, err := param.Parse(item)
		if err != nil {
			return nil, err
		}
		return []float64{value}, nil
	}
	values, err := parseRange(param, item)
	if err != nil {
		return nil, fmt.Errorf("the range %s: %w", format.Quote(item), err)
	}
	return values, nil
}

func parseRange(param *config.Param, item string) ([]float64, error) {
	bounds, step, stepped := strings.Cut(item, ":")
	first, last, _ := strings.Cut(bounds, "..")
	if param.Kind == config.ChoiceKind {
		return nil, fmt.Errorf("%s takes a list, such as %s", param.Name, strings.Join(param.Choices[:2], ","))
	}
	if strings.HasPrefix(last, ".") { // 1...5 could be 1 to 5, or 1 to 0.5
		return nil, fmt.Errorf("%s takes two dots, as in 10..200:10", param.Name)
	}
	low, err := param.Parse(first)
	if err != nil {
		return nil, err
	}
	high, err := param.Parse(last)
	switch {
	case err != nil:
		return nil, err
	case low > high:
		return nil, fmt.Errorf("%s runs backwards; put the smaller value first", param.Name)
	case stepped:
		return expandSteps(param, low, high, step)
	}
	inside := slices.DeleteFunc(param.ListStops(), func(stop float64) bool { return stop <= low || stop >= high })
	return slices.Concat([]float64{low}, inside, []float64{high}), nil
}

func expandSteps(param *config.Param, low, high float64, text string) ([]float64, error) {
	unbounded := *param // a step may be smaller than the smallest value
	unbounded.Min, unbounded.MinNonZero, unbounded.ZeroName = 0, 0, ""
	step, err := unbounded.Parse(text)
	if err != nil || step == 0 {
		return nil, fmt.Errorf("the step of %s must be above 0 and written like its values, not %s", param.Name, format.Quote(text))
	}
	const rounding = 1e-9 // 0.1..0.3:0.1 ends at 0.3
	count := math.Floor((high-low)/step+rounding) + 1
	if count > MaxValues {
		return nil, fmt.Errorf("%s would take %.4g values; the limit is %d", param.Name, count, MaxValues)
	}
	values := make([]float64, int(count))
	for i := range values {
		value := min(high, roundSignificant(low+float64(i)*step, 14))
		if values[i], err = param.Parse(param.Format(value)); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func roundSignificant(value float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64) // FormatFloat's output always parses
	return rounded
}

// String formats the axis in the syntax of ParseAxis.
func (a Axis) String() string {
	texts := make([]string, len(a.Values))
	for i, value := range a.Values {
		texts[i] = a.Param.Format(value)
	}
	return a.Param.Name + "=" + strings.Join(texts, ",")
}

// MarshalText implements encoding.TextMarshaler.
func (a Axis) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

func checkGrid(axes []Axis) error {
	cells := 1.0
	for i, axis := range axes {
		if FindAxis(axes[:i], axis.Param) >= 0 {
			return fmt.Errorf("vary: %s is there twice; give all its values in one list", axis.Param.Name)
		}
		if len(axis.Values) == 0 {
			return fmt.Errorf("vary: %s has no values", axis.Param.Name)
		}
		cells *= float64(len(axis.Values))
	}
	if cells > MaxCells {
		return fmt.Errorf("vary: a grid of %.0f cells or more is too large; the limit is %d", cells, MaxCells)
	}
	return nil
}

// FindAxis returns the index of the parameter's axis, or -1.
func FindAxis(axes []Axis, param *config.Param) int {
	return slices.IndexFunc(axes, func(a Axis) bool { return a.Param == param })
}

// listCombinations returns the Cartesian product of the axes. The last axis changes fastest.
func listCombinations(axes []Axis) [][]config.Setting {
	all := [][]config.Setting{nil}
	for _, axis := range axes {
		extended := make([][]config.Setting, 0, len(all)*len(axis.Values))
		for _, settings := range all {
			for _, value := range axis.Values {
				extended = append(extended, append(slices.Clip(settings), config.Setting{Param: axis.Param, Value: value}))
			}
		}
		all = extended
	}
	return all
}
