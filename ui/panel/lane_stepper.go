package panel

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

// LaneStepper is a dialog that shows the traces of the lane in focus. A trace stays as it is while the lane runs on.
type LaneStepper struct {
	State *State
	// OnCycleLane moves the focus by delta lanes.
	OnCycleLane func(delta int)
	// StartsAtFinding opens a violation or a deadlock at its fault, or else at the step that goes wrong.
	StartsAtFinding bool

	stepper   *Stepper // nil while the lane has no trace
	laneLabel string
	// hasInput is whether the user has begun to read the trace. Until then a more serious one replaces it.
	hasInput bool
}

var traceTitles = [result.TraceKindCount]string{"Latest violation", "Latest deadlock", "Latest requests"}

// listKinds returns the kinds of trace that the lane has, the most serious first.
func (d *LaneStepper) listKinds() (kinds []result.TraceKind) {
	lane := d.State.GetLane()
	for kind, trace := range lane.Traces {
		if trace != nil && lane.Ready {
			kinds = append(kinds, result.TraceKind(kind))
		}
	}
	return kinds
}

func (d *LaneStepper) openTrace(kind result.TraceKind) {
	lane := d.State.GetLane()
	if trace := lane.Traces[kind].Load(); trace.HasSteps() {
		d.stepper = NewStepper(widget.FormatHeading(traceTitles[kind]+"  ").Add(widget.GetLaneStyle(lane.Slot), controller.GetLaneKey(d.State.LaneIndex)+" "+lane.Label), kind, trace)
		if d.StartsAtFinding && kind != result.SampleTrace {
			d.stepper.selectStep(d.stepper.findViolation())
			if index := slices.IndexFunc(trace.Steps, func(s result.TraceStep) bool { return s.Kind == result.FaultStep }); index >= 0 {
				d.stepper.selectStep(index)
			}
		}
	}
}

// followLane opens the most serious trace of the lane in focus.
func (d *LaneStepper) followLane() {
	if label := d.State.GetLane().Label; label != d.laneLabel {
		d.stepper, d.laneLabel, d.hasInput = nil, label, false
	}
	if kinds := d.listKinds(); len(kinds) > 0 && (d.stepper == nil || !d.hasInput && kinds[0] < d.stepper.kind) {
		d.openTrace(kinds[0])
	}
}

// Update implements widget.Dialog.
func (d *LaneStepper) Update(msg tea.Msg) (closed bool) {
	name, kinds := getKeyName(msg), d.listKinds()
	switch d.hasInput = d.hasInput || name != ""; {
	case name == "[":
		d.OnCycleLane(-1)
	case name == "]":
		d.OnCycleLane(1)
	case d.stepper == nil:
		return name == "esc" || name == "q"
	case name == "tab" && len(kinds) > 0:
		d.openTrace(kinds[(slices.Index(kinds, d.stepper.kind)+1)%len(kinds)])
	default:
		return d.stepper.Update(msg)
	}
	return false
}

// Draw implements widget.Dialog.
func (d *LaneStepper) Draw(body canvas.Canvas, regions *widget.HitMap) {
	if d.followLane(); d.stepper != nil {
		d.stepper.Draw(body, regions)
		return
	}
	reason := "No two requests have completed at these settings yet."
	if d.State.Replaying {
		reason = "The recording has no trace of this lane at this time."
	}
	inside, _ := drawFullFrame(body, regions, formatLaneName(d.State, d.State.LaneIndex))
	widget.DrawPlaceholder(inside, cmp.Or(controller.ExplainMissingData(d.State.GetLane()), reason))
}

// GetHints implements widget.Dialog.
func (d *LaneStepper) GetHints() []widget.Hint {
	hints := []widget.Hint{{Key: "esc", Label: "back", Click: keyNameMsg("esc")}}
	if d.stepper != nil {
		hints = d.stepper.GetHints()
	}
	if len(d.State.Lanes) > 1 {
		hints = append(hints, widget.Hint{Key: "[ ]", Label: "lane", Click: keyNameMsg("]")})
	}
	if len(d.listKinds()) > 1 {
		hints = append(hints, widget.Hint{Key: "tab", Label: "next trace", Click: keyNameMsg("tab")})
	}
	return hints
}
