package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/format"
)

// VerifyLane is a row of the matrix.
type VerifyLane struct {
	Label string
	Cells []*VerifyCell
}

// ListLanes groups the cells by lane, in their order.
func (v *Verification) ListLanes() (lanes []VerifyLane) {
	for i := range v.Results {
		cell := &v.Results[i]
		index := slices.IndexFunc(lanes, func(l VerifyLane) bool { return l.Label == cell.Label })
		if index < 0 {
			index, lanes = len(lanes), append(lanes, VerifyLane{Label: cell.Label})
		}
		lanes[index].Cells = append(lanes[index].Cells, cell)
	}
	return lanes
}

// ListColumns returns the headings of the matrix.
func (v *Verification) ListColumns() (columns []string) {
	for i := range v.Results {
		if column := v.Results[i].GetHeading(); !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// FindCell returns the lane's cell under heading, or nil.
func (l VerifyLane) FindCell(heading string) *VerifyCell {
	if index := slices.IndexFunc(l.Cells, func(c *VerifyCell) bool { return c.GetHeading() == heading }); index >= 0 {
		return l.Cells[index]
	}
	return nil
}

// GetVerdict returns the worst verdict of the cells that decide the exit code.
func (l VerifyLane) GetVerdict() VerifyVerdict {
	verdict := VerifyHolds
	for _, cell := range l.Cells {
		if cell.IsRequired && cell.Verdict != VerifyHolds && verdict != VerifyViolated {
			verdict = cell.Verdict
		}
	}
	return verdict
}

// GetGlyph returns the mark that goes with the verdict.
func (v VerifyVerdict) GetGlyph() string {
	return cmp.Or(map[VerifyVerdict]string{VerifyHolds: "✓", VerifyViolated: "✗"}[v], "?")
}

// GetHeading returns the cell's column as the matrix formats it.
func (c *VerifyCell) GetHeading() string {
	if c.Column == NoFault {
		return "no fault"
	}
	return c.Column
}

// FormatName names the cell by its lane and column.
func (c *VerifyCell) FormatName() string { return c.Label + ", " + c.GetHeading() }

// Describe states the cell's verdict, with its evidence.
func (c *VerifyCell) Describe() string {
	schedules := format.Count(c.Schedules, "schedule")
	var text string
	switch {
	case c.IsPending:
		return "searching: " + schedules + " so far"
	case c.Counterexample != nil:
		text = "violated: " + c.Counterexample.DescribeFinding()
	case c.Verdict == VerifyHolds:
		text = "holds in every schedule (" + format.Integer(c.Schedules) + ")"
	case c.Reason == "":
		text = string(c.Verdict) + " after " + schedules
	default:
		text = string(c.Verdict)
	}
	if c.Reason != "" {
		text += ": " + c.Reason
	}
	if c.Deadlock {
		text += "; it can deadlock"
	}
	if c.SerializationFailure {
		text += "; it can fail with a serialization failure"
	}
	return text
}

// ListUnmet describes each required cell that does not hold or, with forbidDeadlocks, that can deadlock.
func (v *Verification) ListUnmet(forbidDeadlocks bool) (misses []string) {
	for i := range v.Results {
		if cell := &v.Results[i]; cell.IsRequired && (cell.Verdict != VerifyHolds || forbidDeadlocks && cell.Deadlock) {
			misses = append(misses, cell.FormatName()+": "+cell.Describe())
		}
	}
	return misses
}

// CountSchedules returns the number of schedules that were run in all cells.
func (v *Verification) CountSchedules() (count int64) {
	for i := range v.Results {
		count += v.Results[i].Schedules
	}
	return count
}

// DescribeBounds lists the bounds within which "holds" is true.
func (v *Verification) DescribeBounds() string {
	bounds := []string{format.Count(int64(v.Bounds.Clients), "client")}
	if slices.ContainsFunc(v.Results, func(c VerifyCell) bool { return c.isIsolationColumn() }) {
		bounds = append(bounds, fmt.Sprintf("%s for each random draw", format.Count(int64(v.Bounds.Values), "value")))
	}
	return strings.Join(append(bounds, v.Bounds.Limits...), "; ")
}

func (c *VerifyCell) isIsolationColumn() bool { return c.Column == c.Isolation }
