package ui

import (
	"context"
	"errors"
	"sync/atomic"

	tea "charm.land/bubbletea/v2"

	"lockscope/engine/backend"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

// verifyModel is the screen of the verify command: the matrix alone.
type verifyModel struct {
	// latest is written by the search. state is the copy that is on screen.
	latest        atomic.Pointer[controller.VerifyState]
	state         *controller.VerifyState
	matrix        panel.VerifyMatrix
	theme         widget.Theme
	regions       widget.HitMap
	width, height int
}

// ShowVerification runs search while its matrix is on screen, until the user quits or ctx ends.
// It cancels a search that is still running then, and returns what the search returns.
func ShowVerification(ctx context.Context, title string, ascii bool, search controller.VerifySearch) (verification result.Verification, err error) {
	m := newVerifyModel(title, ascii)
	screenCtx, closeScreen := context.WithCancel(ctx)
	defer closeScreen()
	searchCtx, cancelSearch := context.WithCancel(ctx)
	searchErr := make(chan error)
	go func() {
		err := backend.RecoverPanic(func() (err error) {
			verification, err = controller.RunVerifySearch(searchCtx, title, search, m.latest.Store)
			return err
		})
		if len(verification.Results) == 0 {
			closeScreen() // there is only an error to show
		}
		searchErr <- err
	}()
	err = runProgram(screenCtx, m)
	cancelSearch()
	err = errors.Join(<-searchErr, err)
	return verification, err
}

func newVerifyModel(title string, ascii bool) *verifyModel {
	m := &verifyModel{state: &controller.VerifyState{Title: title, IsRunning: true}, theme: widget.NewTheme(ascii)}
	m.latest.Store(m.state)
	m.matrix = panel.VerifyMatrix{GetState: func() *controller.VerifyState { return m.state }, CloseLabel: "quit"}
	return m
}

// Init implements tea.Model.
func (m *verifyModel) Init() tea.Cmd { return tea.Batch(scheduleTick(), tea.RequestBackgroundColor) }

// Update implements tea.Model.
func (m *verifyModel) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch event := msg.(type) {
	case tickMsg:
		if m.state = m.latest.Load(); m.state.IsRunning {
			return m, scheduleTick()
		}
	case tea.WindowSizeMsg:
		m.width, m.height = event.Width, event.Height
	case tea.MouseMsg:
		msg = m.regions.HandleMouse(event)
	case tea.KeyPressMsg:
		if event.String() == "ctrl+c" {
			return m, tea.Quit
		}
	}
	if m.theme.AdaptToTerminal(msg); m.matrix.Update(msg) {
		return m, tea.Quit
	}
	return m, nil
}

// View implements tea.Model.
func (m *verifyModel) View() tea.View {
	screen := canvas.New(m.width, m.height)
	if m.regions.Clear(); !drawSizeNotice(screen) {
		body, footer := screen.CutTop(m.height - 1)
		m.matrix.Draw(body, &m.regions)
		widget.DrawHints(footer.Inset(1, 0), &m.regions, m.matrix.GetHints())
	}
	return newFullScreenView(m.theme.Render(screen))
}
