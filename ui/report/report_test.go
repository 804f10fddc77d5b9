package report

import (
	"encoding/csv"
	"html"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/strategies"
)

// injectionText is a formula, a tag, a link, a table cell and an escape sequence if a format fails to escape it.
const injectionText = "=1+1 <script>x</script> [a](b) | \x1b[2J"

func renderReport(t *testing.T, outputFormat Format) string {
	t.Helper()
	plan := config.Plan{Scenario: config.NewDefaultScenario(strategies.Tickets), Length: config.Length{Requests: 60}, Steps: []config.Step{{Title: injectionText}}}
	results, err := engine.Run(t.Context(), sim.New(sim.DefaultProfile()), plan)
	if err != nil {
		t.Fatal(err)
	}
	results.Results[0].Deadlock = &backend.Deadlock{Transactions: []backend.DeadlockTransaction{{Statement: injectionText, WaitsFor: "a gap lock", RolledBack: true}}}
	history := []result.Point{{Success: 1}, {At: time.Second, Success: format.NaN(), P95: format.Millis(format.NaN())}, {At: 2 * time.Second, P95: 5}}
	doc := Document{
		Report: results, Title: injectionText, Notices: []string{injectionText}, Unmet: []string{injectionText},
		Lanes: []result.LaneState{{History: history}}, Marks: []result.Mark{{At: time.Second, Text: injectionText}},
	}
	var out strings.Builder
	if err := Write(&out, outputFormat, doc); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryFormatEscapesText(t *testing.T) {
	for outputFormat, forbidden := range map[Format][]string{Table: nil, JSON: nil, CSV: {",=1"}, Markdown: {"<script>", "[a]("}, HTML: {"<script"}} {
		out := renderReport(t, outputFormat)
		if outputFormat == Markdown { // a fenced chart is shown as it is
			parts := strings.Split(out, "```")
			out = parts[0] + parts[len(parts)-1]
		}
		for _, text := range append(forbidden, "\x1b") {
			if strings.Contains(out, text) || !strings.Contains(html.UnescapeString(out), "1+1") {
				t.Errorf("%s has %q, or has lost the text", outputFormat, text)
			}
		}
	}
}

func TestAnInactiveLaneHasAGap(t *testing.T) {
	history := []result.Point{{Throughput: 90}, {At: result.SamplePeriod, Throughput: 90}, {At: time.Minute, Throughput: 10}}
	line := buildHistoryLine(result.LaneState{History: history}, chartMetric{getValue: func(p result.Point) float64 { return float64(p.Throughput) }})
	if len(line.points) != 4 || !math.IsNaN(line.points[2].y) {
		t.Errorf("got %v", line.points)
	}
}

func TestReportsNameTheBackendAndShowTheDeadlock(t *testing.T) {
	for _, outputFormat := range []Format{Table, Markdown, HTML} {
		if out := renderReport(t, outputFormat); !strings.Contains(out, "Simulated") || !strings.Contains(out, "a gap lock") || out != renderReport(t, outputFormat) {
			t.Errorf("%s lacks one of them, or differs between runs:\n%s", outputFormat, out)
		}
	}
}

func TestCSVHasALineForEachLaneAndNoColumnTwice(t *testing.T) {
	lines, err := csv.NewReader(strings.NewReader(renderReport(t, CSV))).ReadAll()
	if err != nil || len(lines) != 1+4 {
		t.Fatalf("%d lines, %v", len(lines), err)
	}
	if names := lines[0]; len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
		t.Errorf("a name repeats: %v", names)
	}
}
