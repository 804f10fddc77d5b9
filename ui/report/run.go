package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/search"
	"lockscope/strategies"
)

func (b *reportBuilder) writeRun() {
	steps := groupByStep(b.listResults())
	if len(steps) == 0 {
		b.renderer.writeParagraph(newSpan(styleWarning, "There are no results."))
		return
	}
	settings := b.Scenario
	for _, results := range steps {
		if first := results[0]; first.Step > 0 {
			b.renderer.writeHeading(joinNonEmpty(": ", fmt.Sprint("Step ", first.Step), first.StepTitle))
			settings = b.writeStepChanges(settings, results)
			b.renderer.writeParagraph(newSpan(stylePlain, b.Captions[first.Step]))
		}
		b.writeSummaryTable(results)
		if len(steps) == 1 || b.detailed {
			b.renderer.writeTables(b.buildOutcomeTable(results))
		}
		b.renderer.writeTables(buildSingleSaleTable(results))
		b.renderer.writeTables(b.buildIntervalTable(results))
		b.renderer.writeList(listFindings(results))
	}
	b.writeRankingLegend(steps...)
	b.writeHottestItems(steps[len(steps)-1])
	b.writeTimeSeries(steps)
	if b.detailed {
		b.writeAnalysis(steps)
	}
	b.writeDeadlocks()
}

func groupByStep(results []*result.Result) (steps [][]*result.Result) {
	for i, r := range results {
		if i == 0 || r.Step != results[i-1].Step {
			steps = append(steps, nil)
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], r)
	}
	return steps
}

// writeStepChanges writes the parameters that a step changed, read from a lane without an override, and returns the updated set.
func (b *reportBuilder) writeStepChanges(before config.Params, results []*result.Result) config.Params {
	if before.Workload == nil {
		return before
	}
	var changes []config.Setting
	for _, param := range config.ListWorkloadParams(before.Workload) {
		follower := slices.IndexFunc(results, func(r *result.Result) bool { return !config.ContainsParam(r.Overrides, param) })
		if follower >= 0 && param.Get(&results[follower].Params) != param.Get(&before) {
			changes = append(changes, config.Setting{Param: param, Value: param.Get(&results[follower].Params)})
		}
	}
	b.renderer.writeParagraph(newSpan(styleMuted, search.FormatSettings(changes)))
	before.Apply(changes...)
	return before
}

func (b *reportBuilder) writeSummaryTable(results []*result.Result) {
	fields := append([]resultField{laneField}, b.listSummaryFields()...)
	if len(results) > 1 {
		rank := resultField{column{title: "rank"}, func(r *result.Result) span { return formatRankAmong(r, results) }}
		fields = slices.Insert(fields, 0, rank)
	}
	b.renderer.writeTables(buildTable(results, fields...))
}

func (b *reportBuilder) writeRankingLegend(groups ...[]*result.Result) {
	if slices.ContainsFunc(groups, func(results []*result.Result) bool { return len(results) > 1 }) {
		b.renderer.writeParagraph(newSpan(styleMuted, "Rank is by success, then throughput, then p95; = is a tie. Latency includes failures. "+
			"Oldest is the longest wait. The audit is what occurred, and safety what could. A violated or unsafe lane (✗) gets no rank."))
	}
}

func (b *reportBuilder) buildOutcomeTable(results []*result.Result) table {
	return buildTable(results, laneField,
		newCountField("requests", func(r *result.Result) int64 { return r.Requests }),
		newCountField(b.terms.Bought, func(r *result.Result) int64 { return r.Bought }),
		newOptionalCountField(b.terms.SoldOut, func(r *result.Result) int64 { return r.SoldOut }),
		newOptionalCountField("unfinished", func(r *result.Result) int64 { return r.Unfinished }),
		newNumberField("tries", 1, func(r *result.Result) string { return r.Amplification.String() + "×" }),
		newOptionalCountField("deadlocks", func(r *result.Result) int64 { return r.Cost.Deadlocks }),
		newOptionalCountField("serialization failures", func(r *result.Result) int64 { return r.Cost.SerializationFailures }),
		newCountField("failed", func(r *result.Result) int64 { return r.Failed.GetTotal() }),
		newTextField("cause", formatFailureCauses),
	)
}

func (b *reportBuilder) buildIntervalTable(results []*result.Result) table {
	repeated := slices.DeleteFunc(slices.Clone(results), func(r *result.Result) bool { return r.Confidence == nil })
	newIntervalField := func(title string, formatValue func(format.NullFloat) string, get func(*result.Confidence) result.Interval) resultField {
		return newNumberField(title, 0, func(r *result.Result) string {
			if i := get(r.Confidence); i.Low.IsKnown() {
				return formatValue(i.Low) + " to " + formatValue(i.High)
			}
			return format.NaN().String()
		})
	}
	t := buildTable(repeated, laneField,
		newCountField("runs", func(r *result.Result) int64 { return int64(r.Confidence.Runs) }),
		newIntervalField("success", format.NullFloat.FormatPercent, func(c *result.Confidence) result.Interval { return c.SuccessRate }),
		newIntervalField(b.newThroughputField().title, format.NullFloat.String, func(c *result.Confidence) result.Interval { return c.Throughput }),
		newIntervalField("p95", func(f format.NullFloat) string { return format.Millis(f).String() }, func(c *result.Confidence) result.Interval { return c.P95 }),
	)
	t.caption = "95% confidence intervals"
	return t
}

// listFindings returns the violations, warnings and notes. Lanes with the same text are grouped.
func listFindings(results []*result.Result) (items []span) {
	for _, kind := range []struct {
		style textStyle
		mark  string
		get   func(*result.Result) []string
	}{
		{styleError, "✗", describeViolation},
		{styleWarning, "!", func(r *result.Result) []string { return r.Warnings }},
		{stylePlain, "·", func(r *result.Result) []string { return r.Notes }},
	} {
		var texts []string
		lanes := map[string][]string{}
		for _, r := range results {
			for _, text := range kind.get(r) {
				if lanes[text] == nil {
					texts = append(texts, text)
				}
				if !slices.Contains(lanes[text], r.Label) {
					lanes[text] = append(lanes[text], r.Label)
				}
			}
		}
		for _, text := range texts {
			items = append(items, newSpan(kind.style, fmt.Sprintf("%s %s: %s", kind.mark, joinNonEmpty(", ", lanes[text]...), text)))
		}
	}
	return items
}

func describeViolation(r *result.Result) []string {
	switch {
	case isViolated(r):
		return []string{joinNonEmpty(": ", r.Audit.DescribeViolations(), r.ExplainViolation())}
	case r.Safety == result.Unsafe:
		return []string{"unsafe, though no violation was seen: " + r.SafetyReason}
	}
	return nil
}

// writeAnalysis writes the latency distribution, time breakdown, bottleneck and audit.
func (b *reportBuilder) writeAnalysis(steps [][]*result.Result) {
	results := slices.Concat(steps...)
	keyFields := []resultField{newOptionalCountField("step", func(r *result.Result) int64 { return int64(r.Step) }), laneField}
	if len(steps) == 1 {
		b.renderer.writeHeading("Latency")
		b.renderer.writeCharts(buildLatencyChart(results))
	}

	b.renderer.writeHeading("Where the time goes")
	b.renderer.writeParagraph(newSpan(styleMuted, "The mean time of a request in each phase, and the calls that each "+b.terms.Request+" costs."))
	b.renderer.writeTables(buildTable(results, slices.Concat(keyFields, b.listTimeFields())...))

	b.renderer.writeHeading("The smallest limit")
	b.renderer.writeTables(buildTable(results, slices.Concat(keyFields, listQueueingFields())...))
	if len(steps) == 1 {
		var sentences []span
		for _, r := range results {
			sentences = append(sentences, newSpan(stylePlain, formatLaneName(r).text+": "+r.Queueing.Description))
		}
		b.renderer.writeList(sentences)
	}

	b.renderer.writeHeading("Audit")
	b.renderer.writeParagraph(newSpan(styleMuted, "The audit reads the store, never what the "+b.terms.Buyer+"s believed."))
	b.renderer.writeTables(buildTable(results, slices.Concat(keyFields, []resultField{
		auditField, newNumberField(b.terms.Units+" in the store", 0, func(r *result.Result) string {
			if b.terms.IsUserDefined {
				return ""
			}
			return strconv.FormatInt(r.Audit.Orders, 10)
		}),
		newOptionalCountField("failed assertions", func(r *result.Result) int64 { return r.Audit.FailedAssertions }),
		newOptionalCountField("overlapping holders", func(r *result.Result) int64 { return r.Lock.Overlaps }),
		newOptionalCountField("leases lost", func(r *result.Result) int64 { return r.Lock.LeasesLost }),
		newTextField("found", func(r *result.Result) string { return r.Audit.DescribeViolations() }),
		safetyField, newTextField("because", func(r *result.Result) string { return r.SafetyReason }),
	})...))
}

func (b *reportBuilder) listTimeFields() (fields []resultField) {
	for phase := range strategies.Phase(strategies.PhaseCount) {
		fields = append(fields, newNumberField(result.FormatStageName(phase.String()), 0, func(r *result.Result) string {
			if spent := r.Time[phase]; spent > 0 {
				return spent.String()
			}
			return ""
		}))
	}
	return append(fields,
		newNumberField("SQL calls", 0, func(r *result.Result) string { return r.Cost.SQLPerPurchase.String() }),
		newNumberField("Redis calls", 0, func(r *result.Result) string { return r.Cost.RedisPerPurchase.String() }),
		newOptionalDurationField("mean retry budget", func(r *result.Result) format.Millis { return r.Cost.MeanRetryBudget }),
		newOptionalDurationField("server's transaction", func(r *result.Result) format.Millis { return r.Cost.ServerTransaction }),
		newOptionalDurationField(strings.ReplaceAll(b.terms.SoldOut, " ", "-")+" p95", func(r *result.Result) format.Millis { return r.SoldOutLatency.P95 }),
	)
}

func newOptionalDurationField(title string, get func(*result.Result) format.Millis) resultField {
	return newNumberField(title, 0, func(r *result.Result) string { return stripNaN(get(r).String()) })
}

func listQueueingFields() []resultField {
	used := func(title string, get func(*result.Queueing) result.Limit) resultField {
		return newNumberField(title+" used", 0, func(r *result.Result) string { return stripNaN(get(&r.Queueing).Utilisation.FormatPercent()) })
	}
	return []resultField{
		newTextField("limit", func(r *result.Result) string { return result.FormatStageName(r.Queueing.Bottleneck) }),
		used("admission queue", func(q *result.Queueing) result.Limit { return q.Admission }),
		used("pool", func(q *result.Queueing) result.Limit { return q.Pool }),
		used("lock", func(q *result.Queueing) result.Limit { return q.Lock }),
		newNumberField("in flight", 0, func(r *result.Result) string { return r.Queueing.InFlight.String() }),
		newNumberField("λ × W", 0, func(r *result.Result) string { return r.Queueing.LittlesLaw.String() }),
		newOptionalCountField("suggested pool", func(r *result.Result) int64 { return int64(r.Queueing.SuggestedPool) }),
	}
}
