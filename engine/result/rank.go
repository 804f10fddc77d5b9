package result

import (
	"fmt"

	"lockscope/engine/format"
)

// Two figures closer than this are a tie. It is about how far repeated runs on real servers differ.
const (
	successTie    = 0.01
	throughputTie = 0.04
	latencyTie    = 0.05
)

// AssignRanks gives each result its rank: by success rate, then throughput, then p95. A difference
// within the confidence intervals or the usual spread of runs is a tie, and ties share a rank.
// A violated or unsafe result, or one that sold nothing, gets no rank.
func AssignRanks(results []Result) {
	var unranked []*Result
	for i := range results {
		results[i].Rank = 0
		if !results[i].IsDisqualified() && results[i].Bought > 0 {
			unranked = append(unranked, &results[i])
		}
	}
	for rank := 1; len(unranked) > 0; {
		leaders := unranked
		for _, score := range rankScores {
			leaders = filterTiedWithBest(leaders, score)
		}
		for _, leader := range leaders {
			leader.Rank = rank
		}
		rank += len(leaders)
		var rest []*Result
		for _, result := range unranked {
			if result.Rank == 0 {
				rest = append(rest, result)
			}
		}
		unranked = rest
	}
}

// ExplainLowerRank names the figure by which AssignRanks puts lower below higher.
func ExplainLowerRank(lower, higher *Result) string {
	reasons := []string{ // in the order of rankScores
		fmt.Sprintf("its success rate is %s against %s", lower.SuccessRate.FormatPercent(), higher.SuccessRate.FormatPercent()),
		fmt.Sprintf("its throughput is %s/s against %s/s", lower.Throughput, higher.Throughput),
		fmt.Sprintf("its p95 is %s against %s", lower.Latency.P95, higher.Latency.P95),
	}
	for i, score := range rankScores {
		if tied := filterTiedWithBest([]*Result{higher, lower}, score); len(tied) == 1 && tied[0] == higher {
			return reasons[i]
		}
	}
	return "it does not tie with the best lane on every figure"
}

// score is a figure for which more is better, and the range in which it may truly lie.
type score func(*Result, Confidence) (value format.NullFloat, within Interval)

var rankScores = []score{
	func(r *Result, c Confidence) (format.NullFloat, Interval) {
		success := r.SuccessRate
		if r.Queueing.Overloaded { // only the drain served the backlog
			success, c.SuccessRate = min(success, r.Queueing.GetCapacity()/format.NullFloat(r.Params.Rate)), Interval{format.NaN(), format.NaN()}
		}
		return success, c.SuccessRate.widenAround(success, successTie/2)
	},
	func(r *Result, c Confidence) (format.NullFloat, Interval) {
		return r.Throughput, c.Throughput.widenAround(r.Throughput, r.Throughput*throughputTie/2)
	},
	func(r *Result, c Confidence) (format.NullFloat, Interval) {
		p95 := format.NullFloat(r.Latency.P95)
		within := c.P95.widenAround(p95, p95*latencyTie/2)
		return -p95, Interval{-within.High, -within.Low}
	},
}

// widenAround widens the interval to at least a margin on either side of the value.
func (i Interval) widenAround(value, margin format.NullFloat) Interval {
	if !i.Low.IsKnown() {
		return Interval{value - margin, value + margin}
	}
	return Interval{min(i.Low, value-margin), max(i.High, value+margin)}
}

func filterTiedWithBest(results []*Result, score score) (tied []*Result) {
	of := func(r *Result) (format.NullFloat, Interval) {
		if r.Confidence == nil {
			none := Interval{format.NaN(), format.NaN()}
			return score(r, Confidence{SuccessRate: none, Throughput: none, P95: none})
		}
		return score(r, *r.Confidence)
	}
	best, bestWithin := of(results[0])
	for _, r := range results {
		if value, within := of(r); value > best {
			best, bestWithin = value, within
		}
	}
	for _, r := range results {
		if value, within := of(r); !value.IsKnown() || !best.IsKnown() || within.High >= bestWithin.Low {
			tied = append(tied, r)
		}
	}
	return tied
}
