package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"lockscope/engine/format"
)

// Parse reads a value as a user typed it. The error names the parameter and what it allows.
func (p *Param) Parse(text string) (float64, error) {
	value, err := p.parse(text)
	if err == nil && !p.isAllowed(value) {
		err = errors.New("is not allowed")
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %s %w; use %s", p.Name, format.Quote(text), err, p.DescribeRange())
	}
	return value, nil
}

func (p *Param) parse(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if p.ZeroName != "" && strings.EqualFold(text, p.ZeroName) {
		return 0, nil
	}
	switch p.Kind {
	case ChoiceKind:
		return float64(slices.IndexFunc(p.Choices, func(choice string) bool { return format.IsSameName(choice, text) })), nil
	case DurationKind:
		duration, err := format.ParseDuration(text)
		return float64(duration), err
	case PercentKind:
		digits, hasSign := strings.CutSuffix(text, "%")
		value, err := format.ParseNumber(digits)
		if err == nil && !hasSign && value != 0 {
			err = errors.New("needs a % sign")
		}
		return value, err
	default:
		return format.ParseNumber(text)
	}
}

// Format formats a value exactly, as Parse reads it.
func (p *Param) Format(value float64) string {
	switch p.Kind {
	case ChoiceKind:
		return p.Choices[int(value)]
	case DurationKind:
		return format.Duration(time.Duration(value))
	case PercentKind:
		return strconv.FormatFloat(value, 'f', -1, 64) + "%"
	default:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}

// FormatForDisplay is Format, except that a 0 with a name shows the name.
func (p *Param) FormatForDisplay(value float64) string {
	if value == 0 && p.ZeroName != "" {
		return p.ZeroName
	}
	return p.Format(value)
}

// FormatCurrent formats the parameter's value in params.
func (p *Param) FormatCurrent(params *Params) string { return p.Format(p.Get(params)) }

// DescribeRange describes the values that the parameter takes.
func (p *Param) DescribeRange() string {
	if p.Kind == ChoiceKind {
		return strings.Join(p.Choices, ", ")
	}
	span := p.Format(max(p.Min, p.MinNonZero)) + " to " + p.Format(p.Max)
	switch {
	case p.Kind == CountKind:
		span = "a whole number from " + span
	case p.granularity > 0:
		span += " in steps of " + p.Format(p.granularity)
	}
	switch {
	case p.ZeroName != "":
		return fmt.Sprintf("%s, or 0 (%s)", span, p.ZeroName)
	case p.MinNonZero > 0:
		return span + ", or 0"
	}
	return span
}
