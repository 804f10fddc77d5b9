package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

type resultField = field[*result.Result]

func newTextField[T any](title string, get func(T) string) field[T] {
	return field[T]{column{isText: true, title: title}, func(item T) span { return newSpan(stylePlain, get(item)) }}
}

func newNumberField[T any](title string, dropPriority int, get func(T) string) field[T] {
	return field[T]{column{title: title, dropPriority: dropPriority}, func(item T) span { return newSpan(stylePlain, get(item)) }}
}

// adaptFields converts fields of a result to fields of T. Cells are blank where getResult returns nil.
func adaptFields[T any](getResult func(T) *result.Result, fields ...resultField) []field[T] {
	all := make([]field[T], len(fields))
	for i, f := range fields {
		all[i] = field[T]{f.column, func(item T) span {
			if r := getResult(item); r != nil {
				return f.formatCell(r)
			}
			return span{}
		}}
	}
	return all
}

func formatNonZero(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func stripNaN(text string) string { return strings.TrimPrefix(text, format.NaN().String()) }

func newCountField(title string, get func(*result.Result) int64) resultField {
	return newNumberField(title, 0, func(r *result.Result) string { return strconv.FormatInt(get(r), 10) })
}

// newOptionalCountField returns a count column that is omitted if it is 0 in every row.
func newOptionalCountField(title string, get func(*result.Result) int64) resultField {
	return newNumberField(title, 0, func(r *result.Result) string { return formatNonZero(get(r)) })
}

func newDurationField(title string, dropPriority int, get func(*result.Result) format.Millis) resultField {
	return newNumberField(title, dropPriority, func(r *result.Result) string { return get(r).String() })
}

func isViolated(r *result.Result) bool { return r.Audit.Verdict == result.Violated }

// formatLaneName marks a violated or unsafe lane, so that no table shows its metrics unmarked.
func formatLaneName(r *result.Result) span {
	if r.IsDisqualified() {
		return newSpan(styleError, r.Label+" ✗")
	}
	return newSpan(stylePlain, r.Label)
}

// formatRank prefixes a tied rank with an equals sign.
func formatRank(rank int, tied bool) span {
	text, style := strconv.Itoa(rank), stylePlain
	if rank == 1 {
		style = styleStrong
	}
	switch {
	case rank == 0:
		return newSpan(styleMuted, "-")
	case tied:
		return newSpan(style, "="+text)
	}
	return newSpan(style, text)
}

func formatRankAmong(r *result.Result, peers []*result.Result) span {
	return formatRank(r.Rank, slices.ContainsFunc(peers, func(peer *result.Result) bool { return peer != r && peer.Rank == r.Rank }))
}

var (
	laneField    = resultField{column{title: "lane", isText: true}, formatLaneName}
	successField = newNumberField("success", 0, func(r *result.Result) string { return r.SuccessRate.FormatPercent() })
	p95Field     = newDurationField("p95", 0, func(r *result.Result) format.Millis { return r.Latency.P95 })
	p99Field     = newDurationField("p99", 1, func(r *result.Result) format.Millis { return r.Latency.P99 })
	oldestField  = newDurationField("oldest", 0, func(r *result.Result) format.Millis { return r.OldestWait })
	fillField    = newNumberField("fill", 0, func(r *result.Result) string { return stripNaN(r.FillRate.FormatPercent()) })
	readersField = newNumberField("read p95", 0, func(r *result.Result) string {
		if r.Readers == nil {
			return ""
		}
		return r.Readers.Latency.P95.String()
	})
	auditField = resultField{column{title: "audit", isText: true}, func(r *result.Result) span {
		switch {
		case isViolated(r):
			return newSpan(styleError, "✗ violated")
		case r.Audit.Verdict != result.Exact:
			return newSpan(styleWarning, "? unknown")
		case r.Safety == result.Unsafe:
			return newSpan(stylePlain, "exact")
		}
		return newSpan(styleSuccess, "✓ exact")
	}}
	safetyField = resultField{column{title: "safety", isText: true}, func(r *result.Result) span {
		if r.Safety == result.Unsafe {
			return newSpan(styleError, string(r.Safety))
		}
		return newSpan(stylePlain, string(r.Safety))
	}}
	queueField = resultField{column{title: "queue", isText: true}, func(r *result.Result) span {
		if r.Queueing.Overloaded {
			return newSpan(styleWarning, "grows")
		}
		return span{}
	}}
)

func (b *reportBuilder) newThroughputField() resultField {
	title := "per s"
	if b.terms.Units != b.terms.Request+"s" { // a request produces several units, so name the unit
		title = b.terms.Units + "/s"
	}
	return newNumberField(title, 0, func(r *result.Result) string { return r.Throughput.String() })
}

// listSummaryFields returns the metrics by which lanes are compared.
func (b *reportBuilder) listSummaryFields() []resultField {
	return []resultField{
		successField, fillField, b.newThroughputField(),
		newDurationField("p50", 2, func(r *result.Result) format.Millis { return r.Latency.P50 }), p95Field, p99Field, oldestField, readersField,
		queueField, auditField, safetyField,
	}
}

// formatFailureCauses lists why requests failed, with counts if there are several causes.
func formatFailureCauses(r *result.Result) string {
	var parts []string
	for cause, n := range r.Failed {
		switch {
		case n == 0:
		case n == r.Failed.GetTotal():
			return r.Failed.GetMainCause()
		default:
			parts = append(parts, fmt.Sprintf("%d %s", n, strategies.Failure(cause)))
		}
	}
	return strings.Join(parts, ", ")
}

// chartMetric is one of the three metrics that are charted.
type chartMetric struct {
	title       string
	formatValue func(float64) string
	getValue    func(result.Point) float64
	// upperBound is the highest possible value, or 0 if there is none.
	upperBound    float64
	lowerIsBetter bool
}

func (b *reportBuilder) listChartMetrics() []chartMetric {
	return []chartMetric{
		{title: "Success rate", upperBound: 1, formatValue: formatPercent, getValue: func(p result.Point) float64 { return float64(p.Success) }},
		{title: "p95 latency", lowerIsBetter: true, formatValue: formatMillis, getValue: func(p result.Point) float64 { return float64(p.P95) }},
		{title: "Throughput, " + b.terms.Units + " a second", formatValue: formatNumber, getValue: func(p result.Point) float64 { return float64(p.Throughput) }},
	}
}

func (m chartMetric) getResultValue(r *result.Result) float64 {
	return m.getValue(result.Point{Success: r.SuccessRate, P95: r.Latency.P95, Throughput: r.Throughput})
}

// buildChart uses a logarithmic scale if the values span more than maxLinearRatio.
func (m chartMetric) buildChart(xLabel string, lines []line) lineChart {
	const maxLinearRatio = 50
	c := lineChart{title: m.title, xLabel: xLabel, lines: lines, formatValue: m.formatValue, upperBound: m.upperBound}
	if minimum, peak := c.computeYRange(); m.upperBound == 0 && peak > maxLinearRatio*minimum {
		c.logarithmic, c.title = true, c.title+" (log scale)"
	}
	return c
}

func formatPercent(share float64) string {
	return strings.Replace(format.NullFloat(share).FormatPercent(), ".0%", "%", 1)
}

func formatMillis(ms float64) string { return format.Millis(ms).String() }

func formatNumber(value float64) string {
	if value >= 100_000 {
		return format.NullFloat(value/1000).String() + "k"
	}
	return strings.TrimSuffix(format.NullFloat(value).String(), ".0")
}

func formatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
