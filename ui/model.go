package ui

import (
	"context"
	"time"

	"lockscope/engine/result"

	tea "charm.land/bubbletea/v2"

	"lockscope/engine/recording"
	"lockscope/ui/controller"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

const (
	// tickPeriod is how often the screen polls the controller. It redraws only after a change.
	tickPeriod = 50 * time.Millisecond
	// tourHintDuration is how long the hint about the tour stays if there is no input.
	tourHintDuration = 20 * time.Second
)

type tickMsg time.Time

// model connects the controller to the panels, and owns the selection.
type model struct {
	controller   *controller.Controller
	backendNames []string
	actions      []action
	theme        widget.Theme

	// state is a copy of the controller's state, with the selection. The panels draw from it alone.
	state       panel.State
	views       *panel.Views
	scoreboard  panel.Scoreboard
	mainSliders panel.MainSliders
	moreSliders panel.MoreSliders
	caption     panel.Caption
	dialog      widget.Dialog
	// pendingLane is the label that a lesson step focuses. In a replay its lane may start one sample after the step.
	pendingLane string

	frame    string // empty when it must be redrawn
	quitting bool
}

func newModel(ctx context.Context, options controller.Options) *model {
	m := &model{controller: controller.New(ctx, options), backendNames: options.Backends, theme: widget.NewTheme(options.ASCII), views: panel.NewViews()}
	m.actions, m.state = m.listActions(), panel.State{State: m.controller.GetState(), Regions: &widget.HitMap{}}
	m.state.SliderIndex = m.state.GetDefaultSliderIndex()
	if options.Preset == nil {
		m.state.TourHintUntil = m.state.WallTime.Add(tourHintDuration)
	}
	return m
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd {
	m.controller.Start()
	m.syncState()
	return tea.Batch(scheduleTick(), tea.RequestBackgroundColor)
}

func scheduleTick() tea.Cmd {
	return tea.Tick(tickPeriod, func(now time.Time) tea.Msg { return tickMsg(now) })
}

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	if now, isTick := msg.(tickMsg); isTick {
		before := m.getFrameKey()
		jobsFinished := m.controller.AdvanceClock(time.Time(now))
		if m.syncState(); jobsFinished || m.getFrameKey() != before {
			m.frame = ""
		}
		next = scheduleTick()
	} else {
		m.handleInput(msg)
		m.frame = ""
	}
	if m.quitting || m.state.Stopped {
		return m, tea.Quit
	}
	return m, next
}

// View implements tea.Model.
func (m *model) View() tea.View {
	if m.frame == "" {
		m.frame = m.theme.Render(m.drawScreen())
		m.controller.SetGraphSpan(m.views.Graphs.GetSpan())
	}
	return newFullScreenView(m.frame)
}

// frameKey holds everything on screen that changes without input.
type frameKey struct {
	samples               int
	clock, replayPosition time.Duration
	pace                  float64
	paused                bool
	caption               recording.Caption
	notice                string
	logLength             int
}

func (m *model) getFrameKey() frameKey {
	s := &m.state
	clock := s.Now.Truncate(time.Second)
	if m.views.Current == &m.views.Timeline || s.Paused || s.Speed < 1 {
		clock = s.Now
	}
	return frameKey{s.Samples, clock, s.ReplayPosition.Truncate(result.SamplePeriod), s.ActualSpeed, s.Paused, s.Slide.Caption, s.Notice.Text, len(s.Log)}
}

// syncState copies the controller's latest state, and adapts the selection to it.
func (m *model) syncState() {
	c, s := m.controller, &m.state
	focused := s.GetParam()
	c.RefreshSnapshot()
	s.State = c.GetState()
	m.restoreSliderFocus(focused)
	m.updateSelection(c.TakeEvents()...)
	c.UpdateForecast(s.GetParam(), m.views.Current == &m.views.Forecast)
	s.State = c.GetState()
}
