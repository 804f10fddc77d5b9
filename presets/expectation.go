package presets

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// Expectation compares a metric with a value, or with a multiple of another metric: verdict(none) = violated, p95(mutex) <
// 500ms, throughput(atomic) > 3 * throughput(mutex).
type Expectation struct {
	text         string
	left         metricRef
	condition    result.Condition
	expectedText string
	// If right is set, the condition's limit is a factor.
	right *metricRef
}

var (
	expectationPattern = regexp.MustCompile(`^([^()]+\([^()]*\))\s*(<=|>=|==|<|>|=|≤|≥)\s*(.+)$`)
	multiplePattern    = regexp.MustCompile(`^(?:(\d*\.?\d+)\s*[*×]\s*)?([^()*×]+\(.*\))$`)
	allLanesPattern    = regexp.MustCompile(`^([^()]+\()\s*(?i:all)\s*(\).*)$`)
)

// parseExpectations returns one expectation, or one for each lane if the lane name is "all".
func (p *parser) parseExpectations(text string) (expectations []Expectation, err error) {
	texts := []string{text}
	if parts := allLanesPattern.FindStringSubmatch(text); parts != nil {
		texts = nil
		for _, lane := range p.listUnpinnedLanes(len(p.Steps)) {
			texts = append(texts, parts[1]+lane.String()+parts[2])
		}
	}
	if texts == nil {
		return nil, errors.New("all stands for no lane here, because every one is pinned or off")
	}
	for _, text := range texts[:min(len(texts), config.MaxLanes)] {
		expectation, err := p.parseExpectation(text)
		if err != nil {
			return nil, err
		}
		expectations = append(expectations, expectation)
	}
	return expectations, nil
}

func (p *parser) parseExpectation(text string) (e Expectation, err error) {
	parts := expectationPattern.FindStringSubmatch(text)
	if parts == nil {
		return e, fmt.Errorf("%s is not an expectation; write one such as p95(mutex) < 500ms", format.Quote(text))
	}
	e.text = text
	if e.left, err = p.parseMetricRef(parts[1]); err != nil {
		return e, err
	}
	operator, limit := parts[2], parts[3]
	if e.left.textMetric != nil {
		return e, e.parseTextComparison(operator, limit)
	}
	multiple := multiplePattern.FindStringSubmatch(limit)
	if multiple != nil {
		limit = "0"
	}
	requirement, err := result.ParseRequirement(e.left.metric.Name + operator + limit)
	if err != nil {
		return e, err
	}
	if len(requirement) > 1 {
		return e, fmt.Errorf("%s: write one comparison in each expectation", format.Quote(text))
	}
	if e.condition = requirement[0]; multiple != nil {
		err = e.parseMultiple(p, multiple[1], multiple[2])
	}
	return e, err
}

func (e *Expectation) parseTextComparison(operator, choice string) (err error) {
	metric := e.left.textMetric
	if strings.Trim(operator, "=") != "" || metric.choices == nil {
		return fmt.Errorf("%s cannot be compared like that; write one such as verdict(mutex) = exact", metric.name)
	}
	e.expectedText, err = format.Find(metric.name, result.FormatStageName(strings.ToLower(choice)), metric.choices, func(choice string) string { return choice })
	return err
}

func (e *Expectation) parseMultiple(p *parser, factorText, refText string) error {
	right, err := p.parseMetricRef(refText)
	if err != nil {
		return err
	}
	if right.metric == nil || right.metric.Unit != e.left.metric.Unit {
		return fmt.Errorf("%s and %s are not measured in the same unit", e.left.text, right.text)
	}
	factor, err := strconv.ParseFloat(cmp.Or(factorText, "1"), 64)
	e.right, e.condition.Limit = &right, format.NullFloat(factor)
	return err
}

// isMet is false if a metric is missing from results.
func (e Expectation) isMet(results []result.Result) bool {
	result := e.left.findResult(results)
	switch {
	case result == nil:
		return false
	case e.left.textMetric != nil:
		return e.left.textMetric.getValue(result) == e.expectedText
	case e.right != nil:
		other := e.right.findResult(results)
		if other == nil {
			return false
		}
		e.condition.Limit *= e.right.metric.GetValue(other)
	}
	return e.condition.Holds(result)
}

func (e Expectation) String() string { return e.text }

// CheckResult is the outcome of one expectation.
type CheckResult struct {
	// Step counts from 1; it is 0 in a preset without steps.
	Step        int
	Expectation Expectation
	Met         bool
	// Measured is the formatted values that were compared.
	Measured string
}

func (f CheckResult) String() string {
	text := fmt.Sprintf("expected %s; measured %s", f.Expectation, f.Measured)
	if f.Step > 0 {
		return fmt.Sprintf("step %d: %s", f.Step, text)
	}
	return text
}

// Check evaluates every expectation against the report of the preset's plan. The results are valid only if DescribeChanges is empty.
func (p *Preset) Check(report result.Report) (checks []CheckResult) {
	check := func(step int, expectations []Expectation) {
		for _, e := range expectations {
			measured := e.left.formatValue(report.Results)
			if e.right != nil {
				measured += " against " + e.right.formatValue(report.Results)
			}
			checks = append(checks, CheckResult{step, e, e.isMet(report.Results), measured})
		}
	}
	check(0, p.Expect)
	for i, step := range p.Steps {
		check(i+1, step.Expect)
	}
	return checks
}

// ListUnmet returns the results of Check that failed.
func (p *Preset) ListUnmet(report result.Report) []CheckResult {
	return slices.DeleteFunc(p.Check(report), func(f CheckResult) bool { return f.Met })
}
