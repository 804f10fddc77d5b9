package presets

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// newNameListReader reads the names of sliders or columns, and joins them as recording.Layout stores them.
func newNameListReader(findName func(string) (string, error)) func(*node) (string, error) {
	return func(n *node) (string, error) {
		names, err := newListReader(newSyntaxReader(findName))(n)
		if err != nil {
			return "", err
		}
		if len(names) > maxLayoutItems {
			return "", fmt.Errorf("%s has %d entries; the limit is %d", n.key, len(names), maxLayoutItems)
		}
		for i, name := range names {
			if slices.Contains(names[:i], name) {
				return "", fmt.Errorf("%s has %s twice", n.key, name)
			}
		}
		return strings.Join(names, ","), nil
	}
}

func (p *parser) findSliderName(text string) (string, error) {
	param, err := config.FindWorkloadParam(p.GetWorkload(), text)
	if err != nil {
		return "", err
	}
	if workload := p.GetWorkload(); !param.BelongsTo(workload) {
		return "", fmt.Errorf("the workload %s has no %s", workload, param.Name)
	}
	return param.Name, nil
}

func findColumnName(text string) (string, error) {
	metric, err := result.FindMetric(text)
	if err != nil {
		return "", err
	}
	return metric.Name, nil
}

var laneNamePattern = regexp.MustCompile(`(?i)^(.*?)\s+as\s+(.+)$`)

// cutLaneName splits "pessimistic:admit=5 as bulkhead". The name is empty if text has none.
func cutLaneName(text string) (lane, name string) {
	if parts := laneNamePattern.FindStringSubmatch(text); parts != nil {
		return parts[1], parts[2]
	}
	return text, ""
}

func checkLaneNames(lanes []config.Lane) error {
	for i, lane := range lanes {
		if length := utf8.RuneCountInString(lane.Name); length > maxLaneName {
			return fmt.Errorf("the lane name %s has %d characters; the limit is %d", format.Quote(lane.Name), length, maxLaneName)
		}
		if lane.Name != "" && slices.ContainsFunc(lanes[:i], func(other config.Lane) bool { return other.Name == lane.Name }) {
			return fmt.Errorf("two lanes have the name %s", format.Quote(lane.Name))
		}
	}
	return nil
}
