package tests

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/verify"
	"lockscope/strategies"
)

var regenerate = flag.Bool("regenerate", false, "rewrite the generated tables in docs/")

func formatMarkdownTable(heading string, rows [][]string) string {
	lines := []string{"| " + heading + " |", "|" + strings.Repeat("---|", len(rows[0]))}
	for _, row := range rows {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	return strings.Join(lines, "\n") + "\n"
}

func formatCode(text string) string { return "`" + text + "`" }

// listAffectedStrategies names the strategies that a parameter affects under some setting of the others.
func listAffectedStrategies(param *config.Param, selectedWorkload strategies.Workload) string {
	all := strategies.ListByWorkload(selectedWorkload)
	var names []string
	for _, strategy := range all {
		if slices.ContainsFunc(config.ListWorkloadParams(selectedWorkload), func(other *config.Param) bool {
			return slices.ContainsFunc(other.ListStops(), func(value float64) bool {
				return slices.ContainsFunc(config.ListDatabases(), func(database config.Database) bool {
					params := config.NewDefaultParams(selectedWorkload)
					params.Database = database
					other.Set(&params, value)
					return param.Affects(strategy, &params)
				})
			})
		}) {
			names = append(names, strategy.Name)
		}
	}
	if len(names) == len(all) {
		return "all"
	}
	return strings.Join(names, ", ")
}

func formatParameterTable(selectedWorkload strategies.Workload, params []*config.Param) string {
	var rows [][]string
	defaults := config.NewDefaultParams(selectedWorkload)
	for _, param := range params {
		rows = append(rows, []string{formatCode(param.Name), param.Help, param.FormatCurrent(&defaults), param.DescribeRange(), listAffectedStrategies(param, selectedWorkload)})
	}
	return formatMarkdownTable("Name | Meaning | Default | Values | Affects", rows)
}

func formatStrategyTable(selectedWorkload strategies.Workload) string {
	var rows [][]string
	for _, s := range strategies.ListByWorkload(selectedWorkload) {
		rows = append(rows, []string{formatCode(s.Name), s.Summary, s.Guarantees, s.Assumes, s.Breaks})
	}
	return formatMarkdownTable("Strategy | How | Guarantees | Assumes | Breaks", rows)
}

func formatVerificationTable(t *testing.T) string {
	lanes, err := config.ParseLanes("all", strategies.Tickets)
	if err != nil {
		t.Fatal(err)
	}
	scenario := config.Scenario{Params: config.NewDefaultParams(strategies.Tickets), Lanes: lanes}
	verification, err := verify.Run(t.Context(), nil, scenario, verify.Options{Budget: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	var rows [][]string
	for cells := range slices.Chunk(verification.Results, len(verify.ListFaults())) {
		row := []string{formatCode(cells[0].Strategy)}
		for _, cell := range cells {
			if cell.Counterexample != nil {
				row = append(row, "**"+cell.Counterexample.Effect+"**")
			} else {
				row = append(row, string(cell.Verdict))
			}
		}
		rows = append(rows, row)
	}
	return formatMarkdownTable("Strategy | No fault | `"+strings.Join(verify.ListFaults()[1:], "` | `")+"`", rows)
}

func generateTables() map[string]string {
	var mistakes, faults, metricRows [][]string
	for _, name := range config.MustFindParam("mistake").Choices[1:] {
		var names []string
		for _, s := range strategies.ListAll() {
			if s.CanMake(strategies.Mistake(name)) {
				names = append(names, s.Name)
			}
		}
		mistakes = append(mistakes, []string{formatCode(name), strings.Join(names, ", "), strategies.Mistake(name).Explain()})
	}
	for _, kind := range config.ListFaultKinds() {
		faults = append(faults, []string{formatCode(string(kind)), kind.Describe()})
	}
	for _, metric := range result.ListMetrics() {
		if !strings.HasPrefix(metric.Name, "failed_") {
			metricRows = append(metricRows, []string{formatCode(metric.Name), metric.Help})
		}
	}
	main := config.ListMainParams(strategies.Tickets)
	importParams := slices.DeleteFunc(config.ListParams(), func(p *config.Param) bool {
		return p.Workload != strategies.Import && !slices.Contains(config.ListMainParams(strategies.Import), p)
	})
	return map[string]string{
		"main parameters":   formatParameterTable(strategies.Tickets, main),
		"more parameters":   formatParameterTable(strategies.Tickets, slices.DeleteFunc(config.ListWorkloadParams(strategies.Tickets), func(p *config.Param) bool { return slices.Contains(main, p) })),
		"import parameters": formatParameterTable(strategies.Import, importParams),
		"ticket strategies": formatStrategyTable(strategies.Tickets),
		"import strategies": formatStrategyTable(strategies.Import),
		"mistakes":          formatMarkdownTable("Mistake | Strategies | What happens", mistakes),
		"faults":            formatMarkdownTable("Fault | What happens", faults),
		"metrics":           formatMarkdownTable("Metric | Meaning", metricRows),
	}
}

var generatedPart = regexp.MustCompile(`(?s)<!-- generated: ([a-z ]+) -->\n.*?<!-- end -->`)

func TestDocsTablesMatchTheCode(t *testing.T) {
	t.Chdir("..")
	unused := generateTables()
	unused["verified strategies"] = formatVerificationTable(t)
	for _, path := range []string{"docs/parameters.md", "docs/strategies.md", "docs/figures.md"} {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		current := generatedPart.ReplaceAllStringFunc(string(page), func(part string) string {
			name := generatedPart.FindStringSubmatch(part)[1]
			defer delete(unused, name)
			return fmt.Sprintf("<!-- generated: %s -->\n%s<!-- end -->", name, cmp.Or(unused[name], "no such table\n"))
		})
		switch {
		case current == string(page):
		case *regenerate:
			if err := os.WriteFile(path, []byte(current), 0o644); err != nil {
				t.Fatal(err)
			}
		default:
			t.Errorf("%s is out of date; run: go test ./tests -run Docs -regenerate", path)
		}
	}
	for name := range unused {
		t.Errorf("no page has the table of %s", name)
	}
}
