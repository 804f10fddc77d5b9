// Package ui is the explorer's screen: it lays out the panels, and routes keys and messages to the controller.
package ui

import (
	"context"
	"errors"
	"runtime"

	tea "charm.land/bubbletea/v2"

	"lockscope/ui/controller"
)

// Explore runs the screen until the user quits or ctx ends. On every
// return the terminal is restored, and every backend that it opened is closed.
func Explore(ctx context.Context, options controller.Options) (controller.Outcome, error) {
	reserveThreads()
	m := newModel(ctx, options)
	err := runProgram(ctx, m)
	outcome, closeErr := m.controller.Close()
	return outcome, errors.Join(err, closeErr)
}

// reserveThreads lets the kernel schedule the screen's goroutines as soon as they wake. On few cores the simulator and
// the garbage collector would otherwise occupy every thread, and Go preempts them only after 10 ms.
func reserveThreads() {
	const minThreads = 4
	if current := runtime.GOMAXPROCS(0); current == runtime.NumCPU() && current < minThreads {
		runtime.GOMAXPROCS(minThreads)
	}
}

// runProgram runs a screen until it quits or ctx ends, neither of which is an error.
func runProgram(ctx context.Context, m tea.Model) error {
	// The response to a key waits for the next frame, so a high frame rate keeps its latency low.
	const maxFPS = 120
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithFPS(maxFPS)).Run()
	if stopped := errors.Is(err, tea.ErrInterrupted) || ctx.Err() != nil; stopped && !errors.Is(err, tea.ErrProgramPanic) {
		return nil
	}
	return err
}

func newFullScreenView(frame string) tea.View {
	view := tea.NewView(frame)
	view.AltScreen, view.MouseMode, view.WindowTitle = true, tea.MouseModeCellMotion, "lockscope"
	return view
}
