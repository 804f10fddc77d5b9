package report

import (
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/search"
)

// fact is one row of the decision.
type fact struct {
	name string
	span
}

// writeDecision writes what a reader needs to act: the verdict, and for a winner its figures, limits and alternative.
func (b tuneBuilder) writeDecision() {
	winner := &b.Tuning.Solutions[0]
	verdict := b.formatVerdict(winner)
	if !winner.IsMet() {
		b.renderer.writeDecision(verdict, nil)
		return
	}
	facts := []fact{
		{"settings", newSpan(styleStrong, b.describeSettings(winner))},
		{"measured", newSpan(stylePlain, b.describeFigures(winner))},
		{"headroom", b.describeHeadroom(winner)},
		{"runner-up", newSpan(stylePlain, b.describeRunnerUp())},
		{"verify", b.describeVerification(winner)},
	}
	if strategy := winner.GetResult().FindStrategy(); strategy != nil {
		facts = append(facts, fact{"assumes", newSpan(stylePlain, strategy.Assumes)})
	}
	b.renderer.writeDecision(verdict, slices.DeleteFunc(facts, func(f fact) bool { return f.text == "" }))
}

// formatVerdict summarises the tuning in a sentence or two.
func (b tuneBuilder) formatVerdict(best *search.Solution) span {
	r, goal := best.GetResult(), b.Tuning.Require
	switch best.Status {
	case search.Violated, search.Unsafe:
		return newSpan(styleError, fmt.Sprintf("✗ Nothing meets %s: every lane is unsafe or violates the audit.", goal))
	case search.GoalMissed:
		description := joinNonEmpty(" with ", r.Label, search.FormatSettings(best.Settings))
		return newSpan(styleError, joinNonEmpty(" ", fmt.Sprintf("✗ Nothing meets %s. Closest is %s, where %s.", goal, description, strings.Join(best.Unmet, "; ")), best.FailureReason))
	}
	var lockSettings, sizes []config.Setting
	for _, setting := range b.listTunedSettings(best) {
		if search.IsSizingParam(setting.Param) {
			sizes = append(sizes, setting)
		} else {
			lockSettings = append(lockSettings, setting)
		}
	}
	sentence := fmt.Sprintf("%s meets %s", joinNonEmpty(" with ", r.Label, search.FormatSettings(lockSettings)), goal)
	if b.Tuning.Maximize != nil {
		sentence += " up to " + best.Settings[0].String()
	}
	if sentence = joinNonEmpty(", given ", sentence, search.FormatSettings(sizes)); best.Starved {
		return newSpan(styleWarning, fmt.Sprintf("! %s, but it is starved: a %s waits as long as %s.", sentence, b.terms.Buyer, r.OldestWait))
	}
	return newSpan(styleSuccess, "✓ "+sentence+".")
}

// listTunedSettings leaves out a maximised load.
func (b tuneBuilder) listTunedSettings(solution *search.Solution) []config.Setting {
	return slices.DeleteFunc(slices.Clone(solution.Settings), func(s config.Setting) bool { return s.Param == b.Tuning.Maximize })
}

func (b tuneBuilder) describeSettings(winner *search.Solution) string {
	params, settings := &winner.GetResult().Params, b.listTunedSettings(winner)
	text := search.FormatSettings(settings)
	if config.ContainsParam(settings, config.MustFindParam("pool")) {
		text += fmt.Sprintf("; %s over %s", format.Count(int64(winner.CountConnections()), "connection"), format.Count(int64(params.Servers), "app instance"))
		if winner.IsPoolAtLimit {
			text += ", which is the server's limit"
		}
	}
	return text
}

func (b tuneBuilder) describeFigures(winner *search.Solution) string {
	r := winner.GetResult()
	var figures []string
	for _, c := range b.Tuning.Require {
		value, _ := c.Measure(r)
		if figure := c.Metric.Name + " " + c.Metric.Format(value); c.Metric.Name != "throughput" && !slices.Contains(figures, figure) {
			figures = append(figures, figure)
		}
	}
	text := strings.Join(append(figures, fmt.Sprintf("throughput %s/s", r.Throughput)), ", ")
	if !winner.HasMargin && b.Tuning.Maximize == nil {
		text += "; no margin"
	}
	return text
}

func (b tuneBuilder) describeHeadroom(winner *search.Solution) span {
	h := b.Tuning.Headroom
	switch {
	case b.Tuning.Maximize != nil && winner.Settings[0].Value == b.Tuning.Maximize.Max:
		return newSpan(stylePlain, fmt.Sprintf("unknown: %s is the highest load that lockscope sends", winner.Settings[0]))
	case b.Tuning.Maximize != nil:
		return newSpan(styleWarning, fmt.Sprintf("none: %s is the most that it carries", winner.Settings[0]))
	case h == nil:
		return span{}
	}
	formatLoad := func(value float64) string { return config.Setting{Param: h.Param, Value: value}.String() }
	style, text := stylePlain, fmt.Sprintf("holds up to %s, %s times the load", formatLoad(h.MaxLoad), formatFactor(h.MaxLoad/h.Load))
	if h.MaxLoad == h.Load {
		style, text = styleWarning, "holds at "+formatLoad(h.Load)
	}
	if winner.Real != nil && !b.Tuning.IsOnServer() {
		text = "simulated, it " + text
	}
	if b.Tuning.IsOnServer() && h.MaxLoad > h.Load {
		text = "in short runs, it " + text
	}
	if !h.FailingLoad.IsKnown() {
		return newSpan(style, text+"; nothing higher was tried")
	}
	text += fmt.Sprintf("; at %s %s", formatLoad(float64(h.FailingLoad)), h.Reason)
	if h.Bottleneck != "" {
		text += fmt.Sprintf(" (the limit is the %s)", result.FormatStageName(h.Bottleneck))
	}
	return newSpan(style, text)
}

func formatFactor(factor float64) string {
	if factor >= 10 {
		return format.Integer(int64(factor))
	}
	return fmt.Sprintf("%.3g", factor)
}

func (b tuneBuilder) describeRunnerUp() string {
	reason := b.Tuning.ExplainRunnerUp()
	if reason == "" {
		return ""
	}
	solutions := b.Tuning.Solutions
	var tied []string
	for _, other := range solutions[2:] {
		if other.Rank == solutions[0].Rank {
			tied = append(tied, other.GetResult().Label)
		}
	}
	return joinNonEmpty("; also tied: ", solutions[1].GetResult().Label+" "+reason, strings.Join(tied, ", "))
}

func (b tuneBuilder) describeVerification(winner *search.Solution) span {
	lane, isFound := b.Tuning.FindVerifyLane(winner)
	if !isFound {
		return span{}
	}
	style := stylePlain
	if slices.ContainsFunc(lane.Cells, func(c *result.VerifyCell) bool { return c.Verdict != result.VerifyHolds }) {
		style = styleWarning
	}
	return newSpan(style, lane.FormatAdvice())
}

// writeListing writes the statements that the winner's strategy sent.
func (b tuneBuilder) writeListing() {
	listing := &b.Tuning.Listing
	if len(listing.Purchase) == 0 {
		return
	}
	r := b.Tuning.Solutions[0].GetResult()
	b.renderer.writeHeading(fmt.Sprintf("What %s sends, on %s", r.Label, r.Server.GetProductName()))
	b.renderer.writeSubheading("One purchase, with example values")
	b.renderer.writeCode("sql", formatStatements(listing.Purchase))
	if len(listing.Others) > 0 {
		b.renderer.writeSubheading("Only when it waits, fails or renews")
		b.renderer.writeCode("sql", formatStatements(listing.Others))
	}
	for _, script := range listing.Scripts {
		b.renderer.writeSubheading("Lua: " + script.Name)
		b.renderer.writeCode("lua", "-- "+script.Parameters+"\n"+script.Source)
	}
}

func formatStatements(statements []result.ListedStatement) string {
	var text strings.Builder
	for _, statement := range statements {
		if statement.IsEvent {
			text.WriteString("-- ")
		}
		text.WriteString(statement.Text + "\n")
	}
	return text.String()
}
