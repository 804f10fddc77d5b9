package ui

import (
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/workload"
	"lockscope/ui/canvas"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

var glossary = [][2]string{
	{"p95 p99", "latency from when a request was due, queueing and failures included"},
	{"oldest", "the longest wait under way, which percentiles hide"},
	{"/s", "throughput"},
	{"✓ ✗ ?", "the audit of the store: exact, violated, unknown"},
	{"!", "no violation yet, but unsafe: one is possible at these settings"},
	{"▲ ◆", "on a time axis: a change, a fault"},
	{"┄", "on a graph: near 100% or 0, but not equal to it"},
	{"mouse", "click, drag or scroll a slider; click a lane, a view or a key"},
}

func newLaneNotes(m *model) widget.Dialog {
	return &widget.Pager{Title: "About the lane", Format: func(width int) widget.Page { return panel.FormatLaneNotes(&m.state, width) }}
}

func newHelp(m *model) widget.Dialog {
	return &widget.Pager{Title: "Help", Format: func(width int) widget.Page { return formatHelp(m.getUsableActions(), m.state.GetTerms(), width) }}
}

func formatHelp(actions []action, words workload.Terms, width int) widget.Page {
	const minColumnWidth, termWidth = 36, 9
	var groups []widget.Page
	group := ""
	for _, action := range actions {
		if action.group != group {
			group, groups = action.group, append(groups, widget.Page{widget.FormatHeading(action.group)})
		}
		help := action.Help()
		groups[len(groups)-1] = append(groups[len(groups)-1], canvas.StyleText(widget.Accent, help.Key).Pad(6).Add(widget.Plain, help.Desc))
	}
	half := (len(groups) + 1) / 2
	keys := widget.LayOutColumns(width, minColumnWidth,
		func(int) widget.Page { return slices.Concat(groups[:half]...) },
		func(int) widget.Page { return slices.Concat(groups[half:]...) },
	)
	terms := widget.Page{widget.FormatHeading("On the screen")}
	success := fmt.Sprintf("%[1]s / (%[1]s + failed)", words.Bought)
	if words.SoldOut != "" {
		success += "; " + strings.ReplaceAll(words.SoldOut, " ", "-") + " answers are apart"
	}
	for _, term := range append([][2]string{{"success", success}}, glossary...) {
		terms = append(terms, widget.WrapLabelled(canvas.StyleText(widget.Accent, term[0]), termWidth, term[1], width)...)
	}
	return widget.JoinPages(keys, terms)
}
