package report

import (
	"cmp"
	"slices"
	"strings"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/search"
	"lockscope/engine/workload"
)

// reportBuilder selects and orders the content of a human-readable report.
type reportBuilder struct {
	*Document
	renderer renderer
	terms    workload.Terms
	// detailed adds the sections needed by a reader who did not see the run.
	detailed bool
	snippetHistory
}

func newReportBuilder(doc *Document, out renderer, detailed bool) *reportBuilder {
	return &reportBuilder{doc, out, engine.GetTerms(cmp.Or(doc.Scenario.Workload, config.GetWorkload(nil))), detailed, snippetHistory{}}
}

func (b *reportBuilder) writeReport() {
	name, body := "lockscope run", b.writeRun
	switch {
	case b.Verification != nil:
		b.writeVerification()
		return
	case b.Tuning != nil:
		name, body = "lockscope tune", tuneBuilder{b}.writeTuning
	case b.Sweep != nil:
		name, body = "lockscope sweep", sweepBuilder{b}.writeSweep
	}
	b.renderer.writeTitle(cmp.Or(b.Title, name), b.describeBackend())
	b.renderer.writeParagraph(newSpan(styleMuted, b.Credit))
	b.renderer.writeParagraph(newSpan(styleMuted, b.formatSettings()))
	b.renderer.writeList(prefixSpans(styleMuted, "· ", append(b.listServerNotes(), b.listFaultNotes()...)))
	b.renderer.writeList(prefixSpans(styleWarning, "! ", b.Notices))
	body()
	b.writeScriptDetails()
	b.writeUnmet()
	if b.detailed {
		b.writeScenario()
		b.writeCommand()
	}
	if b.Tuning != nil && b.Tuning.IsMet() {
		tuneBuilder{b}.writeSnippets(b.Tuning.Solutions[1:])
	}
}

// listFaultNotes names the faults that happened in any lane.
func (b *reportBuilder) listFaultNotes() []string {
	var faults []string
	for _, r := range b.listResults() {
		for _, outcome := range r.Faults {
			if outcome.Status == result.FaultHappened && !slices.Contains(faults, outcome.Fault) {
				faults = append(faults, outcome.Fault)
			}
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return []string{"faults injected: " + strings.Join(faults, ", ") + ". Safety is that without them"}
}

func (b *reportBuilder) writeUnmet() {
	if len(b.Unmet) > 0 {
		b.renderer.writeHeading("Not met")
		b.renderer.writeList(prefixSpans(styleError, "✗ ", b.Unmet))
	}
}

func (b *reportBuilder) writeCommand() {
	if b.Command != "" {
		b.renderer.writeHeading("Repeat it")
		b.renderer.writeCode("sh", b.Command)
	}
}

// listResults returns the results of the run, the sweep's cells or the tuning's solutions.
func (d *Document) listResults() (results []*result.Result) {
	switch {
	case d.Tuning != nil:
		for i := range d.Tuning.Solutions {
			results = append(results, d.Tuning.Solutions[i].GetResult())
		}
	case d.Sweep != nil:
		for _, cell := range d.Sweep.Cells {
			results = append(results, toPointers(cell.Results)...)
		}
	default:
		results = toPointers(d.Results)
	}
	return results
}

func toPointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

func prefixSpans(style textStyle, mark string, texts []string) (items []span) {
	for _, text := range texts {
		items = append(items, newSpan(style, mark+text))
	}
	return items
}

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// isVaried reports whether the parameter takes several values in this document.
func (d *Document) isVaried(param *config.Param) bool {
	if d.Tuning == nil {
		return d.Sweep != nil && search.FindAxis(d.Sweep.Axes, param) >= 0
	}
	return slices.ContainsFunc(d.Tuning.Solutions, func(a search.Solution) bool {
		return slices.ContainsFunc(a.Settings, func(s config.Setting) bool { return s.Param == param })
	})
}

// listEffectiveParams returns the parameters that have one value and affect at least one result.
func (b *reportBuilder) listEffectiveParams() []*config.Param {
	results := b.listResults()
	return slices.DeleteFunc(config.ListWorkloadParams(b.Scenario.Workload), func(param *config.Param) bool {
		affected := func(r *result.Result) bool {
			strategy := r.FindStrategy()
			return strategy != nil && param.Affects(strategy, &r.Params)
		}
		return b.isVaried(param) || param.SimulatorOnly && !b.Servers.Simulated || !slices.ContainsFunc(results, affected)
	})
}

// formatSettings formats the main parameters, and any other that is not at its default.
func (b *reportBuilder) formatSettings() string {
	if b.Scenario.Workload == nil {
		return ""
	}
	var shown []config.Setting
	defaults, main := config.NewDefaultParams(b.Scenario.Workload), config.ListMainParams(b.Scenario.Workload)
	for _, param := range b.listEffectiveParams() {
		isMain := slices.Contains(main, param) || param.Name == "rate" // under open load it replaces users
		if value := param.Get(&b.Scenario); isMain || value != param.Get(&defaults) || param.Shared && !b.terms.IsSimulated() {
			shown = append(shown, config.Setting{Param: param, Value: value})
		}
	}
	return search.FormatSettings(shown)
}

func (b *reportBuilder) writeScenario() {
	params := b.listEffectiveParams()
	if len(params) == 0 {
		return
	}
	b.renderer.writeHeading("Scenario")
	b.renderer.writeParagraph(newSpan(styleMuted, "Parameters that no lane uses are left out. A lane's overrides, a step and a search each come on top of these."))
	defaults := config.NewDefaultParams(b.Scenario.Workload)
	b.renderer.writeTables(buildTable(params,
		newTextField("parameter", func(p *config.Param) string { return p.Name }),
		field[*config.Param]{column{title: "value"}, func(p *config.Param) span {
			if value := p.Get(&b.Scenario); value != p.Get(&defaults) {
				return newSpan(styleStrong, p.FormatForDisplay(value))
			}
			return newSpan(stylePlain, p.FormatForDisplay(p.Get(&defaults)))
		}},
		newTextField("meaning", func(p *config.Param) string { return p.Help }),
	))
}
