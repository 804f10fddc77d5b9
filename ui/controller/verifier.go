package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/redact"
	"lockscope/engine/result"
	"lockscope/engine/verify"
)

// VerifyState is a verification that is running or has ended. Treat it as immutable.
type VerifyState struct {
	result.Verification
	Title     string
	IsRunning bool
	// Progress is from 0 to 1.
	Progress float64
	Elapsed  time.Duration
	// Error is why the search ended early.
	Error string
}

// DescribeEmpty explains why there are no cells.
func (s *VerifyState) DescribeEmpty() string {
	if s.IsRunning {
		return "Preparing the search…"
	}
	return "✗ " + s.Error
}

// VerifySearch runs a verification, and reports its progress.
type VerifySearch func(ctx context.Context, onProgress func(verify.Progress)) (result.Verification, error)

// RunVerifySearch runs search, and publishes each state that it goes through, the final one included.
func RunVerifySearch(ctx context.Context, title string, search VerifySearch, publish func(*VerifyState)) (result.Verification, error) {
	start := time.Now()
	verification, err := search(ctx, func(progress verify.Progress) {
		publish(&VerifyState{Verification: progress.Verification, Title: title, IsRunning: true, Progress: progress.Share})
	})
	final := &VerifyState{Verification: verification, Title: title, Elapsed: time.Since(start)}
	if err != nil && !errors.Is(err, context.Canceled) {
		final.Error = redact.Passwords(err.Error())
	}
	publish(final)
	return verification, err
}

// Verifier verifies the lanes on screen in the background, and keeps the result in State.Verify.
type Verifier struct {
	c *Controller
	// scenario is the subject of State.Verify, and cancel stops its search.
	scenario config.Scenario
	cancel   context.CancelFunc
	// pauseCount is the number of searches that keep the load paused. resumesLoad is whether it ran before them.
	pauseCount  int
	resumesLoad bool
}

// VerifyLanes starts a search of the active lanes, unless State.Verify is about them already.
func (v *Verifier) VerifyLanes() {
	c := v.c
	scenario := config.Scenario{Params: c.state.Scenario.Params, Lanes: c.state.Scenario.ListActiveLanes()}
	if state := c.state.Verify; state != nil && state.Error == "" && v.isAbout(scenario) {
		return
	}
	v.cancelSearch()
	var target backend.Backend
	if c.live != nil {
		target = c.live.backend
	}
	search := func(ctx context.Context, onProgress func(verify.Progress)) (result.Verification, error) {
		return verify.Run(ctx, target, scenario, verify.Options{MaxRetries: 1, OnProgress: onProgress})
	}
	isCancelled := false // only the screen's goroutine uses it
	resumeLoad := v.pauseLoad(scenario)
	searches := &sync.WaitGroup{}
	if c.live != nil {
		searches = &c.live.searches
	}
	searches.Add(1)
	cancelJob := c.jobs.startJob(func(ctx context.Context) {
		defer searches.Done()
		defer c.jobs.postCallback(resumeLoad)
		_, _ = RunVerifySearch(ctx, "", search, func(state *VerifyState) { // the last state has the error
			c.jobs.postCallback(func() {
				if !isCancelled {
					c.state.Verify = state
				}
			})
		})
	})
	c.state.Verify, v.scenario = &VerifyState{IsRunning: true}, scenario
	v.cancel = func() {
		isCancelled = true
		cancelJob()
	}
}

// pauseLoad pauses the lanes of a script, whose figures the search would distort, until resume is called.
func (v *Verifier) pauseLoad(scenario config.Scenario) (resume func()) {
	run := v.c.live
	if run == nil || scenario.Params.GetScript() == nil {
		return func() {}
	}
	if v.pauseCount++; v.pauseCount == 1 {
		v.resumesLoad = !v.c.state.Paused
	}
	run.session.SetPaused(true)
	return func() {
		if v.pauseCount--; v.pauseCount == 0 && v.resumesLoad && v.c.live == run {
			run.session.SetPaused(false)
		}
	}
}

func (v *Verifier) isAbout(scenario config.Scenario) bool {
	return scenario.Params.Equal(v.scenario.Params) && slices.EqualFunc(scenario.Lanes, v.scenario.Lanes, config.Lane.Equal)
}

// cancelSearch stops the search, and discards its result.
func (v *Verifier) cancelSearch() {
	if v.cancel != nil {
		v.cancel()
		v.c.state.Verify = &VerifyState{Error: "the backend has changed; V verifies again"}
	}
}
