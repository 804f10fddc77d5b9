package panel

import (
	"cmp"
	"fmt"
	"strings"

	"lockscope/engine/backend"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// deadlockView shows the transactions of the focused lane's latest deadlock, as the server reported them.
type deadlockView struct{}

func (deadlockView) GetTitle() string { return "Deadlock" }

func (deadlockView) Draw(s *State, area canvas.Canvas, scroll *int) {
	drawLanePage(s, area, scroll, "Latest deadlock", "", formatDeadlockPage)
}

func formatDeadlockPage(s *State, width int) widget.Page {
	const minColumnWidth = 34
	lane := s.GetLane()
	count, deadlock := lane.Total.Cost.Deadlocks, cmp.Or(lane.Recent.Deadlock, lane.Total.Deadlock)
	summary := canvas.Wrap(widget.Failure, fmt.Sprintf("✗ Deadlocks at these settings: %d in %s", count, lane.Total.Measured), width)
	switch {
	case count == 0:
		return widget.JoinPages(canvas.Wrap(widget.Plain, "No deadlock in this lane at these settings.", width), formatDeadlockCounts(s, width))
	case deadlock == nil:
		return widget.JoinPages(summary, canvas.Wrap(widget.Plain, "The server has not described one of them yet.", width))
	case deadlock.Unavailable != "":
		return widget.JoinPages(summary, canvas.Wrap(widget.Plain, "There is no report of them: "+deadlock.Unavailable, width))
	}
	var blocks []func(int) widget.Page
	for i, party := range deadlock.Transactions {
		blocks = append(blocks, func(width int) widget.Page { return formatTransaction(i+1, party, width) })
	}
	return widget.JoinPages(append(summary, widget.LayOutColumns(width, minColumnWidth, blocks...)...), formatDeadlockCounts(s, width))
}

func formatTransaction(number int, party backend.DeadlockTransaction, width int) widget.Page {
	const labelWidth, statementRows = 6, 2
	title := widget.FormatHeading(fmt.Sprintf("Transaction %d", number))
	if party.Line > 0 {
		title = title.Add(widget.Accent, fmt.Sprintf(", line %d", party.Line))
	}
	if party.RolledBack {
		title = title.Add(widget.Failure, "  ✗ rolled back")
	}
	lines := widget.Page{title}
	for _, held := range party.Holds {
		lines = append(lines, widget.WrapLabelled(canvas.StyleText(widget.Success, "holds"), labelWidth, held, width)...)
	}
	lines = append(lines, widget.WrapLabelled(canvas.StyleText(widget.Warning, "wants"), labelWidth, party.WaitsFor, width)...)
	statement := widget.WrapLabelled(canvas.StyleText(widget.Muted, "runs"), labelWidth, strings.Join(strings.Fields(party.Statement), " "), width-1)
	if len(statement) > statementRows {
		statement = statement[:statementRows]
		statement[statementRows-1] = statement[statementRows-1].Add(widget.Muted, canvas.Ellipsis)
	}
	return append(lines, statement...)
}

// formatDeadlockCounts counts the deadlocks of every lane, if any has one.
func formatDeadlockCounts(s *State, width int) widget.Page {
	indexes, nameWidth := getMeasuredLanes(s, width/2)
	lines, total := widget.Page{widget.FormatHeading("Deadlocks in every lane")}, int64(0)
	for _, i := range indexes {
		r := &s.Lanes[i].Total
		total += r.Cost.Deadlocks
		lines = append(lines, formatLaneNameWithin(s, i, nameWidth).Pad(nameWidth).Add(widget.Plain, fmt.Sprintf("%6d in %s", r.Cost.Deadlocks, r.Measured)))
	}
	if total == 0 {
		return nil
	}
	return lines
}
