package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/search"
)

// csvRow is one CSV row, with the column name of each value.
type csvRow struct{ names, values []string }

func (r *csvRow) add(name, value string) {
	r.names, r.values = append(r.names, name), append(r.values, value)
}

// addText keeps a spreadsheet from reading the text as a formula.
func (r *csvRow) addText(name, text string) {
	if text = strings.TrimSpace(sanitiseLine(text)); text != "" && strings.ContainsRune("=+-@", rune(text[0])) {
		text = "'" + text
	}
	r.add(name, text)
}

// addNumber writes NaN as an empty field.
func (r *csvRow) addNumber(name string, figure format.NullFloat) {
	text, _ := figure.MarshalJSON() // it cannot fail
	r.add(name, strings.TrimPrefix(string(text), "null"))
}

// writeCSV writes a row for each result, including the parameters that produced it.
func writeCSV(w io.Writer, doc *Document) error {
	if doc.Verification != nil {
		return writeVerificationCSV(w, doc.Verification)
	}
	out := csv.NewWriter(w)
	line := func(backendName string, r *result.Result, solution *search.Solution) csvRow {
		return buildCSVRow(doc, backendName, r, solution)
	}
	// csv.Writer retains a write error, which is returned below.
	_ = out.Write(line("", &result.Result{Params: doc.Scenario}, &search.Solution{}).names)
	if doc.Tuning != nil {
		for i := range doc.Tuning.Solutions {
			solution := &doc.Tuning.Solutions[i]
			if solution.Real != nil {
				_ = out.Write(line(doc.Backend, solution.Real, solution).values)
			}
			if !doc.Tuning.IsOnServer() {
				_ = out.Write(line(doc.Tuning.Simulator.Name, &solution.Simulated, solution).values)
			}
		}
	} else {
		for _, r := range doc.listResults() {
			_ = out.Write(line(doc.Backend, r, nil).values)
		}
	}
	out.Flush()
	return out.Error()
}

func buildCSVRow(doc *Document, backendName string, r *result.Result, solution *search.Solution) (line csvRow) {
	line.addText("strategy", r.Strategy)
	line.addText("label", r.Label)
	line.addText("backend", backendName)
	line.add("seed", strconv.FormatUint(doc.Seed, 10))
	line.add("step", formatNonZero(int64(r.Step)))
	line.addText("step_title", r.StepTitle)
	line.add("rank", formatNonZero(int64(r.Rank)))
	line.addText("verdict", string(r.Audit.Verdict))
	if doc.Tuning != nil {
		line.add("standing", string(solution.Status))
		line.add("starved", strconv.FormatBool(solution.Starved))
	}
	for _, metric := range result.ListMetrics() {
		line.addNumber(getColumnName(metric), metric.GetValue(r))
	}
	line.addConfidence(r.Confidence)
	for _, param := range config.ListWorkloadParams(doc.Scenario.Workload) {
		if value := param.Get(&r.Params); value >= 0 { // an unset choice has no name
			line.add(param.Name, param.Format(value))
		} else {
			line.add(param.Name, "")
		}
	}
	line.addText("notes", strings.Join(r.Notes, "; "))
	line.addText("warnings", strings.Join(r.Warnings, "; "))
	line.addText("safety", string(r.Safety))
	line.addText("safety_reason", r.SafetyReason)
	line.add("overloaded", strconv.FormatBool(r.Queueing.Overloaded))
	if doc.Scenario.GetScript() != nil {
		line.addScriptDetails(r)
	}
	return line
}

func getColumnName(metric *result.Metric) string {
	switch {
	case metric.Name == "admission_use":
		return "door_use"
	case metric.Name == "success":
		return "success_rate" // as in the JSON
	case metric.Unit == result.MillisUnit:
		return metric.Name + "_ms"
	}
	return metric.Name
}

func (r *csvRow) addConfidence(c *result.Confidence) {
	if c == nil {
		none := result.Interval{Low: format.NaN(), High: format.NaN()}
		c = &result.Confidence{Runs: 1, SuccessRate: none, Throughput: none, P95: none}
	}
	interval := func(name string, i result.Interval) {
		r.addNumber(name+"_low", i.Low)
		r.addNumber(name+"_high", i.High)
	}
	r.add("runs", strconv.Itoa(c.Runs))
	interval("success_rate", c.SuccessRate)
	interval("throughput", c.Throughput)
	interval("p95_ms", c.P95)
}
