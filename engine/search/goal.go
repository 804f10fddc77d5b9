package search

import (
	"fmt"
	"math"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

const (
	// starvationFactor is the maximum ratio of the longest wait to the latency limit.
	starvationFactor = 10
	// A requirement has a margin if it still holds with its limits and its failure rate reduced by these fractions.
	limitMargin   = 0.1
	failureMargin = 0.5
	// maxDeviation is the deviation of a condition whose metric is NaN.
	maxDeviation = 100
)

// goal evaluates results against a requirement.
type goal struct {
	require, tightened result.Requirement
	cutoff             config.Cutoff
	latency            *result.Metric
	starvationLimit    format.Millis
	// searchesBudget is set if the search selects the retry or wait budget, and so must validate it.
	searchesBudget bool
}

func newGoal(require result.Requirement) goal {
	p95, _ := result.FindMetric("p95") // p95 is a built-in metric
	g := goal{require: require, cutoff: require.BuildCutoff(), latency: p95, starvationLimit: format.Millis(format.NaN())}
	for _, c := range require {
		g.tightened = append(g.tightened, tightenCondition(c))
		// Of several latency limits the highest applies, because it describes the tail.
		limit := starvationFactor * format.Millis(c.Limit)
		if c.IsCeiling() && c.Metric.IsLatency && c.Metric.Name != "readers_p95" && (!g.starvationLimit.IsKnown() || limit > g.starvationLimit) {
			g.latency, g.starvationLimit = c.Metric, limit
		}
	}
	return g
}

func tightenCondition(c result.Condition) result.Condition {
	switch {
	case c.IsCeiling():
		c.Limit *= 1 - limitMargin
	case c.IsFloor() && c.Metric.Unit == result.ShareUnit:
		c.Limit += (1 - c.Limit) * failureMargin
	case c.IsFloor():
		c.Limit *= 1 + limitMargin
	}
	return c
}

func (g goal) limitsOnlySuccess() bool { return len(g.require) == 1 && g.cutoff.FailureShare < 1 }

// hasMargin also requires the waits for a connection to stay clear of pool-timeout, whatever the goal says of latency.
func (g goal) hasMargin(r *result.Result) bool {
	timeout := format.ToMillis(r.Params.PoolTimeout)
	isNearTimeout := r.OldestWait > timeout/2 && r.Time[strategies.InPoolQueue] > timeout/10
	return !r.IsCutOff && !isNearTimeout && meetsRequirement(g.tightened, r)
}

func (g goal) isStarved(r *result.Result) bool { return r.OldestWait > g.starvationLimit }

func meetsRequirement(require result.Requirement, r *result.Result) bool {
	return !slices.ContainsFunc(require, func(c result.Condition) bool { return !c.IsMet(r) })
}

// hasShortBudget reports whether the budget is below the mean hold time. Under light load no run may expose that.
func (g goal) hasShortBudget(r *result.Result) bool {
	return g.searchesBudget && computeBudget(r) < r.Lock.MeanHold.Duration()
}

func (g goal) computeStatus(r *result.Result) GoalStatus {
	switch {
	case r.Audit.Verdict == result.Violated:
		return Violated
	case r.Safety == result.Unsafe:
		return Unsafe
	case r.IsCutOff || !meetsRequirement(g.require, r) || r.Queueing.Overloaded || g.hasShortBudget(r):
		return GoalMissed
	case g.isStarved(r):
		return Starved
	}
	return GoalMet
}

// computeShortfall returns the distance from the requirement: 0 if it is met, and about 0.7 for each miss by a factor of two.
func (g goal) computeShortfall(r *result.Result) (sum float64) {
	if g.hasShortBudget(r) {
		sum = maxDeviation * float64(len(g.require))
	}
	for _, c := range g.require {
		if !c.IsMet(r) {
			sum += math.Abs(computeDeviation(c, r))
		}
	}
	return sum
}

// computeDeviation returns the log ratio of a condition's metric to its limit, which is negative if the condition holds.
func computeDeviation(c result.Condition, r *result.Result) float64 {
	const epsilon = 1e-4 // keeps the ratio finite if the metric or the limit is 0
	measured, _ := c.Measure(r)
	used, allowed := float64(measured), float64(c.Limit)
	switch {
	case !measured.IsKnown():
		return maxDeviation
	case c.IsCeiling():
	case c.Metric.Unit == result.ShareUnit && c.IsFloor():
		// As odds, so that failing almost everything at once never looks close.
		used, allowed = (1-used)/(used+epsilon), (1-allowed)/(allowed+epsilon)
	case c.IsFloor():
		used, allowed = allowed, used
	case used < allowed:
		used, allowed = allowed, used
	}
	return math.Log((used + epsilon) / (allowed + epsilon))
}

// computeWorstDeviation returns the maximum deviation over all conditions. Starvation counts as a condition.
func (g goal) computeWorstDeviation(r *result.Result) float64 {
	worst := math.Inf(-1)
	if g.hasShortBudget(r) {
		return maxDeviation
	}
	for _, c := range g.require {
		worst = max(worst, computeDeviation(c, r))
	}
	if g.isStarved(r) {
		worst = max(worst, math.Log(float64(r.OldestWait/g.starvationLimit)))
	}
	return worst
}

// evaluate sets the solution's status and the fields that explain it.
func (g goal) evaluate(a *Solution) {
	r := a.GetResult()
	a.Status, a.Starved, a.Unmet = g.computeStatus(r), g.isStarved(r), g.require.ListUnmet(r)
	a.FailureReason = ""
	switch missing := g.require.ListMissingEvidence(r); {
	case a.Status == Violated:
		a.FailureReason = fmt.Sprintf("The audit found %s: %s.", r.Audit.DescribeViolations(), r.ExplainViolation())
	case a.Status == Unsafe:
		a.FailureReason = fmt.Sprintf("It is unsafe: %s.", r.SafetyReason)
	case a.IsMet() && len(missing) > 0:
		a.Status, a.Unmet = GoalMissed, missing
	case g.hasShortBudget(r):
		a.Unmet = append(a.Unmet, fmt.Sprintf("one hold of %s outlasts the retry or wait budget", r.Lock.MeanHold))
	case a.Status == GoalMissed:
		if a.FailureReason = r.Queueing.Description; len(a.Unmet) == 0 {
			a.Unmet = []string{"the queue keeps growing"}
		}
	}
	if a.Status == GoalMissed {
		g.explainObstacle(a)
	}
	a.HasMargin = a.IsMet() && g.hasMargin(r)
}

// explainObstacle says what kept the search from meeting the goal, where that is known.
func (g goal) explainObstacle(a *Solution) {
	r := a.GetResult()
	work, isWorkConstant := r.Params.Prep+r.Params.Work, r.Params.GetScript() == nil && r.Params.WorkShape == config.ConstantWork
	if isWorkConstant && g.cutoff.LateShare < 1 && work > g.cutoff.LatencyLimit {
		a.FailureReason = "No setting can help: the work alone takes " + format.Duration(work) + "."
		return
	}
	if a.SkipReason != "" {
		a.FailureReason = "No setting can help: " + a.SkipReason + "."
	}
	if a.IsPoolAtLimit && r.Queueing.Bottleneck == result.PoolLimit {
		a.FailureReason += " A larger pool would exceed the server's connection limit; set pool to try one."
	}
}
