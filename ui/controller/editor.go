package controller

import (
	"errors"
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/recording"
)

const undoDepth = 100

// Editor changes the session's scenario, and keeps the undo history.
type Editor struct {
	c       *Controller
	history []undoStep
	// dragging is true once a drag has changed a parameter: the whole drag is one undo step.
	dragging bool
	// lanesBeforeSolo lists the lanes that were on before ToggleSolo switched them off.
	lanesBeforeSolo []config.Lane
}

// undoStep is the state before one change.
type undoStep struct {
	scenario config.Scenario
	// presetLayout is the layout to restore if the change loaded a preset, and otherwise nil.
	presetLayout *recording.Layout
}

// markPresetLoaded makes an undo of the last change also remove the preset's lesson and layout.
func (e *Editor) markPresetLoaded() {
	e.history[len(e.history)-1].presetLayout = new(e.c.state.Layout)
}

// setScenario changes nothing if the session rejects next.
func (e *Editor) setScenario(next config.Scenario) error {
	if err := e.c.live.session.SetScenario(next); err != nil {
		return err
	}
	if !e.dragging {
		e.history = append(e.history[max(0, len(e.history)-undoDepth):], undoStep{scenario: e.c.state.Scenario})
	}
	e.c.RefreshSnapshot()
	return nil
}

// UndoChange restores the scenario before the last change.
func (e *Editor) UndoChange() {
	last := len(e.history) - 1
	if last < 0 {
		e.c.ShowNotice(Info, "Nothing to undo.")
		return
	}
	step := e.history[last]
	if step.presetLayout != nil {
		e.c.Lesson.End()
		e.c.state.Layout = *step.presetLayout
	}
	e.c.ShowError(e.c.live.session.SetScenario(step.scenario))
	e.history = e.history[:last]
}

// SetParam sets one shared parameter.
func (e *Editor) SetParam(param *config.Param, value float64) error {
	next := e.c.state.Scenario
	// A lane on another database can have another default isolation, so stating the shared value changes that lane.
	if param.Get(&next.Params) == value && (param.Name != "isolation" || !param.IsUnset(&next.Params)) {
		return nil
	}
	param.Set(&next.Params, value)
	if next.Params.Workload != e.c.state.Scenario.Params.Workload {
		next = config.NewDefaultScenario(next.Params.Workload) // no lane or setting carries over
	}
	return e.setScenario(next)
}

// DragParam is SetParam, with all changes until EndDrag merged into one undo step.
func (e *Editor) DragParam(param *config.Param, value float64) {
	before := e.c.state.Scenario.Params
	e.c.ShowError(e.SetParam(param, e.c.state.Scenario.StepValue(param, value, 0)))
	e.dragging = e.dragging || !e.c.state.Scenario.Params.Equal(before)
}

// EndDrag makes the next change a new undo step.
func (e *Editor) EndDrag() { e.dragging = false }

func (e *Editor) copyLanes() []config.Lane { return slices.Clone(e.c.state.Scenario.Lanes) }

func (e *Editor) setLanes(lanes []config.Lane) error {
	return e.setScenario(config.Scenario{Params: e.c.state.Scenario.Params, Lanes: lanes})
}

// trySetLanes is setLanes, with an error shown as a notice. It reports whether the lanes were set.
func (e *Editor) trySetLanes(lanes []config.Lane) bool {
	err := e.setLanes(lanes)
	e.c.ShowError(err)
	return err == nil
}

// ToggleLane switches the lane at index on or off, and reports whether it switched it on.
func (e *Editor) ToggleLane(index int) bool {
	lanes := e.copyLanes()
	if index >= len(lanes) {
		return false
	}
	lanes[index].Off = !lanes[index].Off
	return e.trySetLanes(lanes) && !lanes[index].Off
}

// ToggleSolo switches off all lanes but the one at index, or restores those that it switched off.
func (e *Editor) ToggleSolo(index int) {
	lanes, active := e.copyLanes(), e.c.state.Scenario.ListActiveLanes()
	isSolo := len(active) == 1 && !lanes[index].Off
	for i, lane := range lanes {
		restored := isSolo && (e.lanesBeforeSolo == nil || slices.ContainsFunc(e.lanesBeforeSolo, lane.Equal))
		lanes[i].Off = i != index && !restored
	}
	switch {
	case !e.trySetLanes(lanes):
	case isSolo:
		e.lanesBeforeSolo = nil
	case len(active) > 1:
		e.lanesBeforeSolo = active
	}
}

// PinLane adds a copy of the lane at index that keeps the current settings.
func (e *Editor) PinLane(index int) {
	lanes := e.copyLanes()
	pinned := lanes[index].Pin(e.c.state.Scenario.Params)
	if slices.ContainsFunc(lanes, pinned.Equal) {
		e.c.ShowError(fmt.Errorf("%s is already pinned at these settings", pinned.Strategy.Name))
	} else if e.trySetLanes(append(lanes, pinned)) {
		e.c.ShowNotice(Info, fmt.Sprintf("Lane %s keeps today's settings. Move a slider to compare.", GetLaneKey(len(lanes))))
	}
}

// ReplaceLane puts lane in place of the one at index, whose pin it keeps.
func (e *Editor) ReplaceLane(index int, lane config.Lane) error {
	lanes := e.copyLanes()
	if lanes[index].Pinned {
		lane = lane.Pin(e.c.state.Scenario.Params)
	}
	if lane.Equal(lanes[index]) {
		return nil
	}
	lanes[index] = lane
	return e.setLanes(lanes)
}

// RemoveLane removes the lane at index.
func (e *Editor) RemoveLane(index int) {
	if e.trySetLanes(slices.Delete(e.copyLanes(), index, index+1)) {
		e.c.ShowNotice(Info, "Lane removed; u brings it back.")
	}
}

// AddLane adds lane, or switches it on if it exists, and returns its index.
func (e *Editor) AddLane(lane config.Lane) (int, error) {
	lanes := e.copyLanes()
	index := slices.IndexFunc(lanes, lane.Equal)
	if index < 0 {
		index, lanes = len(lanes), append(lanes, lane)
	} else if !lanes[index].Off {
		return 0, errors.New("that lane is already running; p pins a copy of it")
	}
	lanes[index].Off = false
	return index, e.setLanes(lanes)
}
