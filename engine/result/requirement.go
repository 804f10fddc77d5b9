package result

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"lockscope/engine/format"
)

const maxConditions = 32

// Requirement is conditions that must all hold, such as success>=99%,p95<500ms.
type Requirement []Condition

// Condition compares a metric with a limit.
type Condition struct {
	Metric   *Metric
	Operator string // <, <=, =, >= or >
	Limit    format.NullFloat
}

var (
	conditionPattern = regexp.MustCompile(`^([^<>=]+)(<=|>=|==|<|>|=)([^<>=]+)$`)
	mathSigns        = strings.NewReplacer("≥", ">=", "≤", "<=")
)

// ParseRequirement reads conditions separated by commas.
func ParseRequirement(text string) (Requirement, error) {
	var requirement Requirement
	for part := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(part) == "" {
			continue
		}
		if len(requirement) == maxConditions {
			return nil, fmt.Errorf("too many conditions; the limit is %d", maxConditions)
		}
		condition, err := parseCondition(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		requirement = append(requirement, condition)
	}
	if len(requirement) == 0 {
		return nil, errors.New("the requirement is empty; write one such as success>=99%,p95<500ms")
	}
	return requirement, nil
}

func parseCondition(text string) (Condition, error) {
	parts := conditionPattern.FindStringSubmatch(mathSigns.Replace(text))
	if parts == nil {
		return Condition{}, fmt.Errorf("%s is not a condition; write one such as success>=99%% or p95<500ms", format.Quote(text))
	}
	metric, err := FindMetric(strings.TrimSpace(parts[1]))
	if err != nil {
		return Condition{}, err
	}
	limit, err := metric.parse(strings.TrimSpace(parts[3]))
	if err != nil {
		return Condition{}, fmt.Errorf("%s: %s %w", metric.Name, format.Quote(parts[3]), err)
	}
	return Condition{metric, strings.Replace(parts[2], "==", "=", 1), format.NullFloat(limit)}, nil
}

func (m *Metric) parse(text string) (value float64, err error) {
	switch m.Unit {
	case MillisUnit:
		duration, parseErr := format.ParseDuration(text)
		value, err = float64(format.ToMillis(duration)), parseErr
	case ShareUnit:
		digits, isPercent := strings.CutSuffix(text, "%")
		if value, err = format.ParseNumber(digits); isPercent {
			value /= 100
		}
		if value > 1 {
			err = errors.New("is over 100%; write a percentage such as 99%, or a share such as 0.99")
		}
	default:
		value, err = format.ParseNumber(strings.TrimSuffix(text, "/s"))
	}
	if err == nil && value < 0 {
		err = errors.New("is negative")
	}
	return value, err
}

// Holds compares the metric's own value with the limit. NaN meets no condition.
func (c Condition) Holds(result *Result) bool { return c.accepts(c.Metric.GetValue(result)) }

func (c Condition) accepts(value format.NullFloat) bool {
	switch c.Operator {
	case "<":
		return value < c.Limit
	case "<=":
		return value <= c.Limit
	case ">=":
		return value >= c.Limit
	case ">":
		return value > c.Limit
	}
	return value == c.Limit
}

// String formats the condition as ParseRequirement reads it.
func (c Condition) String() string {
	limit := strconv.FormatFloat(float64(c.Limit), 'f', -1, 64)
	switch c.Metric.Unit {
	case ShareUnit:
		limit = strconv.FormatFloat(100*float64(c.Limit), 'g', 10, 64) + "%"
	case MillisUnit:
		limit = format.Duration(format.Millis(c.Limit).Duration())
	}
	return c.Metric.Name + c.Operator + limit
}

func (r Requirement) String() string {
	parts := make([]string, len(r))
	for i, condition := range r {
		parts[i] = condition.String()
	}
	return strings.Join(parts, ",")
}
