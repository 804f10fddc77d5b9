package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/sim"
)

var verdictStyles = map[result.VerifyVerdict]textStyle{
	result.VerifyHolds: styleSuccess, result.VerifyViolated: styleError, result.VerifyUnknown: styleWarning,
}

// writeVerification writes the matrix, the advice for each lane and the traces.
func (b *reportBuilder) writeVerification() {
	v := b.Verification
	lanes := v.ListLanes()
	b.renderer.writeTitle(cmp.Or(b.Title, "lockscope verify"), describeSearch(v))
	b.renderer.writeParagraph(newSpan(styleMuted, "Bounds: "+v.DescribeBounds()+"."))
	b.renderer.writeList(prefixSpans(styleWarning, "! ", b.Notices))
	b.renderer.writeTables(buildMatrix(lanes, v.ListColumns(), b.detailed))
	var notes []string
	for i := range v.Results {
		if cell := &v.Results[i]; cell.Verdict == result.VerifyUnknown && cell.Schedules > 0 || cell.Verdict == result.VerifyUnknown && cell.IsRequired {
			notes = append(notes, cell.FormatName()+": "+cell.Describe())
		}
	}
	b.renderer.writeList(prefixSpans(styleWarning, "? ", notes))
	if !b.detailed && slices.ContainsFunc(v.Results, func(c result.VerifyCell) bool { return c.Deadlock }) {
		b.renderer.writeParagraph(newSpan(styleMuted, "! can deadlock"))
	}
	b.renderer.writeTables(buildTable(lanes,
		newTextField("lane", func(l result.VerifyLane) string { return l.Label }),
		newTextField("what to do", result.VerifyLane.FormatAdvice),
	))
	if !b.OmitTraces {
		for _, lane := range lanes {
			b.writeLaneTraces(lane, "Counterexample", styleError, func(c *result.VerifyCell) *result.Trace { return c.Counterexample })
			b.writeLaneTraces(lane, "Deadlock", styleWarning, func(c *result.VerifyCell) *result.Trace { return c.DeadlockTrace })
		}
	}
	b.writeUnmet()
	if b.detailed {
		b.writeCommand()
	}
}

func describeSearch(v *result.Verification) string {
	var products []string
	for _, cell := range v.Results {
		if product := cmp.Or(cell.Server, config.Database(cell.Database).GetProductName()); !slices.Contains(products, product) {
			products = append(products, product)
		}
	}
	schedules, databases := format.Count(v.CountSchedules(), "schedule"), format.JoinWords(products, "and")
	if v.Backend == sim.Name {
		return schedules + ", simulated with the rules of " + databases
	}
	return schedules + ", on real servers (" + v.Backend + ": " + databases + ")"
}

func buildMatrix(lanes []result.VerifyLane, headings []string, detailed bool) table {
	fields := []field[result.VerifyLane]{newTextField("lane", func(l result.VerifyLane) string { return l.Label })}
	for _, heading := range headings {
		fields = append(fields, field[result.VerifyLane]{column{title: heading, isText: true}, func(l result.VerifyLane) span {
			cell := l.FindCell(heading)
			if cell == nil {
				return span{}
			}
			text := cell.Verdict.GetGlyph() + " " + string(cell.Verdict)
			if cell.Deadlock && detailed {
				text += ", can deadlock"
			} else if cell.Deadlock {
				text += " !"
			}
			return newSpan(verdictStyles[cell.Verdict], text)
		}})
	}
	matrix := buildTable(lanes, fields...)
	matrix.class = "matrix"
	return matrix
}

// writeLaneTraces writes each distinct trace of a lane once, under the columns that share it.
func (b *reportBuilder) writeLaneTraces(lane result.VerifyLane, title string, style textStyle, getTrace func(*result.VerifyCell) *result.Trace) {
	cells := slices.DeleteFunc(slices.Clone(lane.Cells), func(c *result.VerifyCell) bool { return getTrace(c) == nil })
	for len(cells) > 0 {
		trace := getTrace(cells[0])
		var headings []string
		cells = slices.DeleteFunc(cells, func(cell *result.VerifyCell) bool {
			isSame := reflect.DeepEqual(getTrace(cell).Steps, trace.Steps)
			if isSame {
				headings = append(headings, cell.GetHeading())
			}
			return isSame
		})
		b.renderer.writeHeading(title + ": " + lane.Label + " (" + strings.Join(headings, ", ") + ")")
		b.writeTrace(trace, style)
	}
}

type jsonVerification struct {
	*result.Verification
	Title   string            `json:"title,omitempty"`
	Advice  map[string]string `json:"advice"`
	Unmet   []string          `json:"unmet,omitempty"`
	Notices []string          `json:"notices,omitempty"`
}

func buildVerificationJSON(doc *Document) jsonVerification {
	out := jsonVerification{doc.Verification, doc.Title, map[string]string{}, doc.Unmet, doc.Notices}
	for _, lane := range doc.Verification.ListLanes() {
		out.Advice[lane.Label] = lane.FormatAdvice()
	}
	return out
}

// writeVerificationCSV writes a row for each cell.
func writeVerificationCSV(w io.Writer, v *result.Verification) error {
	rows := [][]string{buildCellRow(v, &result.VerifyCell{}, "").names}
	for _, lane := range v.ListLanes() {
		for _, cell := range lane.Cells {
			rows = append(rows, buildCellRow(v, cell, lane.FormatAdvice()).values)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func buildCellRow(v *result.Verification, cell *result.VerifyCell, advice string) (row csvRow) {
	row.addText("strategy", cell.Strategy)
	row.addText("label", cell.Label)
	row.addText("backend", v.Backend)
	row.addText("database", cell.Database)
	row.addText("isolation", cell.Isolation)
	row.addText("fault", cell.Fault)
	row.addText("verdict", string(cell.Verdict))
	row.add("required", strconv.FormatBool(cell.IsRequired))
	row.add("deadlock", strconv.FormatBool(cell.Deadlock))
	row.add("serialization_failure", strconv.FormatBool(cell.SerializationFailure))
	row.add("schedules", strconv.FormatInt(cell.Schedules, 10))
	row.addNumber("elapsed_ms", format.NullFloat(cell.Elapsed))
	row.add("clients", strconv.Itoa(v.Bounds.Clients))
	row.add("values", strconv.Itoa(v.Bounds.Values))
	row.addText("limits", strings.Join(v.Bounds.Limits, "; "))
	row.addText("reason", cell.Reason)
	row.addText("finding", cmp.Or(cell.Counterexample, &result.Trace{}).Finding)
	row.addText("counterexample", formatTraceLine(cell.Counterexample))
	row.addText("deadlock_trace", formatTraceLine(cell.DeadlockTrace))
	row.addText("advice", advice)
	return row
}
