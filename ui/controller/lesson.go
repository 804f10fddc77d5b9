package controller

import (
	"slices"

	"lockscope/presets"
)

// Lesson plays a preset's steps on the live session. Its exported methods need State.InLesson.
type Lesson struct {
	c      *Controller
	player *presets.Player
}

// setPlayer ends the current lesson, and starts that of player unless it is nil.
func (l *Lesson) setPlayer(player *presets.Player) {
	l.setSlide(presets.Slide{})
	l.player, l.c.state.InLesson = player, player != nil
}

// updateSession lets the player apply its current step to the session.
func (l *Lesson) updateSession() {
	c, session := l.c, l.c.live.session
	before := session.GetSnapshot().Scenario.Params
	l.player.GraphSpan = c.graphSpan
	slide, err := l.player.Update(session)
	c.ShowError(err)
	c.state.Snapshot = session.GetSnapshot()
	for _, setting := range slices.Backward(c.state.Scenario.Params.Diff(before)) {
		c.emitEvent(Event{Kind: LessonParamChanged, Param: setting.Param})
	}
	l.setSlide(slide)
}

func (l *Lesson) setSlide(slide presets.Slide) {
	c, previous := l.c, l.c.state.Slide
	if c.state.Slide = slide; slide.Step > 0 {
		c.state.Layout = slide.Layout
	}
	if slide.Caption != previous.Caption && c.options.Recorder != nil && c.Replay == nil {
		c.options.Recorder.WriteCaption(slide.Caption)
	}
	if slide.Step != previous.Step {
		c.emitEvent(Event{Kind: StepChanged, Caption: slide.Caption})
	}
}

// End stops the lesson and keeps its settings.
func (l *Lesson) End() { l.setPlayer(nil) }

// ChangeStep goes to the previous step if delta is negative, and otherwise to the next. After the last it ends the lesson.
func (l *Lesson) ChangeStep(delta int) {
	switch slide := l.c.state.Slide; {
	case delta < 0:
		l.player.GoToPreviousStep()
	case slide.Step == slide.Steps:
		l.End()
	default:
		l.player.GoToNextStep()
	}
}

// ToggleAutoplay switches between automatic and manual steps.
func (l *Lesson) ToggleAutoplay() { l.player.SetAuto(!l.c.state.Slide.Auto) }
