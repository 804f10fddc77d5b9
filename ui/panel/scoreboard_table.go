package panel

import (
	"cmp"
	"slices"
	"strings"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// column is one metric of the scoreboard.
type column struct {
	title string
	width int // with the gap before it
	// priority is the order in which columns are allocated width.
	priority    int
	formatValue func(*result.Result) string
}

const (
	failingTitle = "failing"
	soldOutTitle = "sold out"
	causeWidth   = len("retries exhausted")
	// Columns up to lastRequiredPriority are shown even if labels must be shortened.
	lastRequiredPriority = 4
)

var columns = []column{
	{"success", 6, 0, func(r *result.Result) string { return r.SuccessRate.FormatPercent() }},
	{"p95", 6, 1, func(r *result.Result) string { return formatShortTime(r.Latency.P95) }},
	{"p99", 6, 3, func(r *result.Result) string { return formatShortTime(r.Latency.P99) }},
	{"oldest", 7, 4, func(r *result.Result) string { return formatShortTime(r.OldestWait) }},
	{"/s", 5, 2, func(r *result.Result) string { return formatShortNumber(float64(r.Throughput)) }},
	{"tries", 6, 7, func(r *result.Result) string { return r.Amplification.String() }},
	{soldOutTitle, 10, 6, func(r *result.Result) string { return r.SoldOutShare.FormatPercent() }},
	{"window", 7, 8, func(r *result.Result) string { return r.Measured.String() }},
	{failingTitle, causeWidth + 2, 5, func(r *result.Result) string { return formatShortCause(r.Failed.GetMainCause(), causeWidth) }},
}

// table is the scoreboard's layout at one width.
type table struct {
	label, audit int
	columns      []column
}

// columnTitles has the short titles of the metrics whose names are too wide for a column.
var columnTitles = map[string]string{
	"throughput": "/s", "oldest_wait": "longest", "amplification": "tries", "readers_p95": "read p95", "fill_rate": "filled", "lost_updates": "lost",
	"sql_calls": "SQL", "redis_calls": "Redis", "arrival_rate": "λ", "littles_law": "λ × W", "in_flight": "L", "missing_rows": "missing",
}

// listColumns returns the columns that a preset has chosen, or else the standard ones.
func listColumns(s *State) (chosen []column) {
	for name := range strings.SplitSeq(s.Layout.Columns, ",") {
		if name == "" {
			continue
		}
		if metric, err := result.FindMetric(name); err == nil { // a newer recording may name an unknown metric
			title := cmp.Or(columnTitles[metric.Name], formatCause(metric.Name))
			chosen = append(chosen, column{title, max(canvas.MeasureWidth(title), getCellWidth(metric)) + 1, len(chosen), func(r *result.Result) string { return formatCell(metric, r) }})
		}
	}
	if chosen != nil {
		return chosen
	}
	standard := slices.Clone(columns)
	standard[slices.IndexFunc(columns, func(c column) bool { return c.title == soldOutTitle })].title = cmp.Or(s.GetTerms().SoldOut, soldOutTitle)
	return standard
}

// getCellWidth fits a value as a caption prints it: 99.9% or 10.5ms.
func getCellWidth(metric *result.Metric) int {
	if metric.Unit == result.MillisUnit {
		return len("10.5ms")
	}
	return len("99.9%")
}

// formatCell formats a metric as a caption does, unless that exceeds its cell.
func formatCell(metric *result.Metric, r *result.Result) string {
	value := metric.GetValue(r)
	switch text := metric.Format(value); {
	case metric.IsAudited && r.Audit.Verdict == result.Unknown:
		return "?"
	case len(text) <= getCellWidth(metric):
		return text
	case metric.Unit == result.MillisUnit:
		return formatShortTime(format.Millis(value))
	}
	return formatShortNumber(float64(value))
}

// fitTable depends only on its arguments, so that no value moves a column.
func fitTable(columns []column, width, longestLabel int) table {
	const glyphAudit, wordAudit, maxLabelWidth = 2, 12, 36
	t := table{audit: glyphAudit}
	available := width - nameIndent - t.audit
	byPriority := slices.SortedFunc(slices.Values(columns), func(a, b column) int { return cmp.Compare(a.priority, b.priority) })
	used := 0
	for _, c := range byPriority {
		label := min(max(longestLabel, minLabelWidth), maxLabelWidth)
		if c.priority <= lastRequiredPriority {
			label = minLabelWidth
		}
		if available-c.width < label {
			break
		}
		available, used = available-c.width, used+1
	}
	t.columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.priority >= used })
	t.label = min(available, max(longestLabel, minLabelWidth)+2)
	if available-t.label >= wordAudit+len(t.columns) {
		for i := range t.columns {
			t.columns[i].width++
		}
		available -= len(t.columns)
	}
	if surplus := available - t.label; t.audit+surplus >= wordAudit {
		t.audit += surplus
	} else {
		t.label = available
	}
	return t
}

func (t table) hasCauses() bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.title == failingTitle })
}

func (t table) drawTitles(row canvas.Canvas, window string) {
	x := nameIndent + t.label
	row.CropArea(x-2, 0, 2, 1).Fill("", widget.Plain)
	title := widget.FormatHeading("Lanes")
	if long := title.Add(widget.Muted, " last "+window); window != "" && long.GetWidth()+3 <= x {
		title = long
	} else if window != "" {
		title = widget.FormatHeading("Last " + window)
	}
	row.Write(0, 0, widget.PadLabel(title))
	for _, c := range t.columns {
		row.CropArea(x, 0, c.width+1, 1).Fill("", widget.Plain)
		x += c.width
		row.WriteRight(x, 0, canvas.StyleText(widget.Muted, c.title))
	}
	if title := canvas.StyleText(widget.Muted, "  audit "); t.audit > title.GetWidth() {
		row.Write(x, 0, title)
	}
}

func (t table) drawValues(row canvas.Canvas, result *result.Result, style canvas.Style) (end int) {
	for _, c := range t.columns {
		end += c.width
		row.WriteRight(end, 0, canvas.StyleText(style, c.formatValue(result)))
	}
	return end
}
