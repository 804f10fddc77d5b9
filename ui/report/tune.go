package report

import (
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/result"
	"lockscope/engine/search"
)

type solutionField = field[*search.Solution]

// tuneBuilder writes the sections that only tune has.
type tuneBuilder struct{ *reportBuilder }

func (b tuneBuilder) writeTuning() {
	solutions := toPointers(b.Tuning.Solutions)
	if len(solutions) == 0 {
		b.renderer.writeParagraph(newSpan(styleWarning, "The search was cut short before it had an answer."))
		return
	}
	b.writeDecision()
	b.writeListing()
	b.writeSnippets(b.Tuning.Solutions[:1])
	b.renderer.writeHeading("Every lane")
	confirmed := slices.DeleteFunc(slices.Clone(solutions), func(solution *search.Solution) bool { return solution.Real == nil })
	if b.Tuning.IsOnServer() {
		b.writeSolutions(confirmed)
	} else if len(confirmed) > 0 {
		b.renderer.writeHeading("Finalists, on real servers")
		b.writeSolutions(confirmed)
		b.renderer.writeTables(b.buildPredictionTable(confirmed))
	}
	if rest := solutions[len(confirmed):]; len(rest) > 0 {
		if !b.Servers.Simulated {
			b.renderer.writeHeading("Simulated only")
		}
		b.writeSolutions(rest)
	}
	b.renderer.writeParagraph(newSpan(styleMuted, b.formatTuningLegend()))
	b.renderer.writeList(slices.Concat(b.listCaveats(solutions), listFindings(b.listResults())))

	b.renderer.writeHeading("Settings found")
	b.renderer.writeTables(buildTable(solutions,
		adaptFields((*search.Solution).GetResult, laneField)[0],
		newTextField("settings", func(solution *search.Solution) string {
			switch settings := search.FormatSettings(solution.Settings); {
			case solution.SkipReason != "":
				return joinNonEmpty("; ", settings, "not searched: "+solution.SkipReason)
			case settings != "":
				return settings
			case solution.GetResult().IsDisqualified():
				return "not searched"
			}
			return "nothing to tune"
		}),
	))
	b.writeParetoFronts(solutions)
}

func (b tuneBuilder) writeSolutions(solutions []*search.Solution) {
	fields := []solutionField{{column{title: "rank"}, func(solution *search.Solution) span {
		return formatRank(solution.Rank, slices.ContainsFunc(solutions, func(other *search.Solution) bool { return other != solution && other.Rank == solution.Rank }))
	}}}
	fields = append(fields, adaptFields((*search.Solution).GetResult, b.listGoalFields()...)...)
	fields = append(fields, solutionField{column{title: "goal", isText: true}, b.formatStatus})
	if !b.detailed {
		b.renderer.writeTables(buildTable(solutions, fields...))
		return
	}
	b.renderer.writeTables(buildTable(solutions, append(fields, adaptFields((*search.Solution).GetResult, auditField, safetyField)...)...))
	var results []*result.Result
	for _, solution := range solutions {
		results = append(results, solution.GetResult())
	}
	b.renderer.writeTables(b.buildIntervalTable(results))
}

// listGoalFields returns the summary metrics, and any other that the requirement names.
func (b tuneBuilder) listGoalFields() []resultField {
	fields := []resultField{laneField}
	if load := b.Tuning.Maximize; load != nil {
		fields = append(fields, newNumberField(load.Name, 0, func(r *result.Result) string { return load.FormatCurrent(&r.Params) }))
	}
	fields = append(fields, successField, b.newThroughputField(), p95Field, p99Field, oldestField)
	for _, c := range b.Tuning.Require {
		switch shown := slices.IndexFunc(fields, func(f resultField) bool { return f.title == c.Metric.Name }); {
		case shown >= 0:
			fields[shown].dropPriority = 0
		case c.Metric.Name != "throughput" && c.Metric.Name != "oldest_wait":
			fields = append(fields, newNumberField(c.Metric.Name, 0, func(r *result.Result) string { return c.Metric.Format(c.Metric.GetValue(r)) }))
		}
	}
	return fields
}

func (b tuneBuilder) formatStatus(solution *search.Solution) span {
	switch {
	case solution.Status == search.Violated:
		return newSpan(styleError, "✗ violated")
	case solution.Status == search.Unsafe:
		return newSpan(styleError, "✗ unsafe")
	case solution.Status == search.GoalMissed && solution.Starved:
		return newSpan(styleMuted, "misses, starved")
	case solution.Status == search.GoalMissed:
		return newSpan(styleMuted, "misses")
	case solution.Starved:
		return newSpan(styleWarning, "! starved")
	case !solution.HasMargin && b.Tuning.Maximize == nil:
		return newSpan(styleSuccess, "✓ meets, barely")
	}
	return newSpan(styleSuccess, "✓ meets")
}

// buildPredictionTable lists each finalist's simulated and real result.
func (b tuneBuilder) buildPredictionTable(confirmed []*search.Solution) table {
	var rows []*result.Result
	backendNames := map[*result.Result]string{}
	for _, solution := range confirmed {
		rows = append(rows, &solution.Simulated, solution.Real)
		backendNames[&solution.Simulated], backendNames[solution.Real] = "simulated", "real"
	}
	t := buildTable(rows, slices.Insert(b.listGoalFields(), 1, newTextField("backend", func(r *result.Result) string { return backendNames[r] }))...)
	t.caption = "Predicted and measured"
	return t
}

func (b tuneBuilder) formatTuningLegend() string {
	method := "Simulated figures of a searched lane pool several runs on fresh seeds"
	if b.Tuning.IsOnServer() {
		method = "Where time was left, figures are from a longer run of the best settings; --budget buys more runs. A quarter of it at most went to verifying the lanes"
	}
	key := fmt.Sprintf("The search took %s. %s. Oldest is the longest wait", formatCount(b.Tuning.Runs, "run"), method)
	if limit := b.Tuning.StarvationLimit; limit.IsKnown() {
		key += fmt.Sprintf("; over %s, settings are starved and rank below all that are not", limit)
	}
	return key + "."
}

// listCaveats returns the failure reason of each solution that misses, unless the decision has stated it.
func (b tuneBuilder) listCaveats(solutions []*search.Solution) (items []span) {
	for _, solution := range solutions {
		if r := solution.GetResult(); solution.Status == search.GoalMissed && b.detailed && solution != solutions[0] {
			items = append(items, newSpan(stylePlain, fmt.Sprintf("· %s: %s. %s", r.Label, strings.Join(solution.Unmet, "; "), solution.FailureReason)))
		} else if r.Audit.Verdict == result.Unknown {
			items = append(items, newSpan(styleWarning, fmt.Sprintf("! %s: the audit could not vouch for it", r.Label)))
		}
	}
	return items
}
