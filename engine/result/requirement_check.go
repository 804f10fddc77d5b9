package result

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
)

const (
	// ruleOfThree: n requests with no exception put the share of exceptions below 3/n, with 95% confidence.
	ruleOfThree = 3
	// absoluteLimitRequests is for a limit that allows no exception, which no number of requests can prove.
	absoluteLimitRequests = 300
	meanLimitRequests     = 30
)

// IsCeiling reports whether the condition bounds its metric from above.
func (c Condition) IsCeiling() bool { return strings.HasPrefix(c.Operator, "<") }

// IsFloor reports whether the condition bounds its metric from below.
func (c Condition) IsFloor() bool { return strings.HasPrefix(c.Operator, ">") }

// limitsService reports whether the condition asks for a success rate or a latency.
func (c Condition) limitsService() bool {
	return c.Metric.Name == "success" && !c.IsCeiling() || c.Metric.IsLatency && c.IsCeiling()
}

// Measure returns the value that the condition is judged by, and the requests that it covers if not the metric's usual ones.
// Quick failures and quick sold-out answers each hide slow requests, so a latency ceiling takes the worst of three populations.
func (c Condition) Measure(r *Result) (value format.NullFloat, population string) {
	value = c.Metric.GetValue(r)
	if c.Metric.ofLatency == nil || !c.IsCeiling() {
		return value, ""
	}
	if all := format.NullFloat(c.Metric.ofLatency(&r.AllLatency)); all > value {
		value, population = all, "all answers, "+cmp.Or(r.SoldOutTerm, soldOutTerm)+" included"
	}
	if purchases := format.NullFloat(c.Metric.ofLatency(&r.PurchaseLatency)); purchases > value || !purchases.IsKnown() {
		value, population = purchases, r.RequestNoun+"s alone"
	}
	return value, population
}

// IsMet reports whether the result meets the condition as a limit, which is stricter than Holds.
func (c Condition) IsMet(r *Result) bool {
	value, _ := c.Measure(r)
	return c.accepts(value) && (!c.limitsService() || !r.Queueing.Overloaded)
}

func (c Condition) explainMiss(r *Result) string {
	switch value, population := c.Measure(r); {
	case c.accepts(value):
		return fmt.Sprintf("%s is not met: more requests arrive than the lane serves, so its queue grows without bound", c)
	case population != "" && !value.IsKnown():
		return fmt.Sprintf("%s is not met: no request succeeded", c)
	case population != "":
		return fmt.Sprintf("%s is not met: it is %s for %s", c, c.formatMiss(value), population)
	default:
		return fmt.Sprintf("%s is not met: it is %s", c, c.formatMiss(value))
	}
}

// formatMiss does not let rounding print a value as the limit that it misses.
func (c Condition) formatMiss(value format.NullFloat) string {
	switch text := c.Metric.Format(value); {
	case text != c.Metric.Format(c.Limit) || value == c.Limit:
		return text
	case value < c.Limit:
		return "just under " + text
	default:
		return "just over " + text
	}
}

// countRequiredRequests returns how many requests it takes to show the limit. A count is a fact of the run, and takes none.
func (c Condition) countRequiredRequests() int64 {
	share := c.Metric.quantile
	switch {
	case !c.limitsService():
		return 0
	case !c.Metric.IsLatency:
		share = float64(c.Limit)
	case share == 0:
		return meanLimitRequests
	}
	if share == 1 {
		return absoluteLimitRequests
	}
	return int64(math.Round(min(ruleOfThree/(1-share), config.MaxRequests)))
}

// CountRequiredRequests returns how many requests, sold-out answers aside, it takes to show every limit.
func (r Requirement) CountRequiredRequests() (count int64) {
	for _, c := range r {
		count = max(count, c.countRequiredRequests())
	}
	return count
}

// BuildCutoff returns the allowances of the success limit, and of the latency limit with the highest percentile.
func (r Requirement) BuildCutoff() config.Cutoff {
	cutoff := config.Cutoff{FailureShare: 1, LateShare: 1}
	for _, c := range r {
		switch {
		case !c.limitsService():
		case !c.Metric.IsLatency:
			cutoff.FailureShare = min(cutoff.FailureShare, 1-float64(c.Limit))
		case c.Metric.ofLatency != nil && 1-c.Metric.quantile < cutoff.LateShare:
			// Histograms truncate to microseconds.
			cutoff.LateShare, cutoff.LatencyLimit = 1-c.Metric.quantile, format.Millis(c.Limit).Duration()+time.Microsecond
		}
	}
	return cutoff
}

// ListUnmet explains each condition that the result's figures miss.
func (r Requirement) ListUnmet(result *Result) (misses []string) {
	for _, c := range r {
		if !c.IsMet(result) {
			misses = append(misses, c.explainMiss(result))
		}
	}
	return misses
}

// ListMissingEvidence explains what the run lacks to show the requirement: enough requests, or a fault that never happened.
func (r Requirement) ListMissingEvidence(result *Result) (gaps []string) {
	for _, c := range r {
		if required, count := c.countRequiredRequests(), result.Requests-result.SoldOut; count < required && c.IsMet(result) {
			gaps = append(gaps, fmt.Sprintf("%s is not shown: it needs %d requests that are not %s, and the run had %d", c, required, result.DescribeSoldOut(), count))
		}
	}
	for _, fault := range result.Faults {
		if fault.IsMissing() {
			gaps = append(gaps, fault.Explain())
		}
	}
	return gaps
}

// Check lists every reason why the result does not pass the requirement.
func (r Requirement) Check(result *Result) (reasons []string) {
	switch {
	case result.Audit.Verdict == Violated:
		reasons = append(reasons, "the audit is violated: "+result.Audit.DescribeViolations())
	case result.Safety == Unsafe:
		reasons = append(reasons, "the lane is unsafe: "+result.SafetyReason)
	}
	return append(append(reasons, r.ListUnmet(result)...), r.ListMissingEvidence(result)...)
}

const soldOutTerm = "sold out"

// DescribeSoldOut completes "the requests were" for those that count in SoldOut.
func (r *Result) DescribeSoldOut() string {
	if r.SoldOutTerm == "" || r.SoldOutTerm == soldOutTerm {
		return "told " + soldOutTerm
	}
	return r.SoldOutTerm
}
