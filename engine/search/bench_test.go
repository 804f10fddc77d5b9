package search

import (
	"context"
	"slices"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/servers/servertest"
	"lockscope/strategies"
)

func sweepTiketeer(b *testing.B, target backend.Backend, bursts int) {
	plan := buildTestPlan("optimistic:pick=random,pessimistic,redis-pubsub", "load=burst stock=seats servers=1 prep=15ms work=13ms jitter=uniform min-backoff=200ms", 0)
	plan.Repeat = bursts
	axes := mustParseAxes("tickets=10,100,1000 users=10,30,50 backoff=300ms,450ms,600ms retries=29,59,89 wait-time=5s,10s,15s lease-time=3s,5s,7s")
	for b.Loop() {
		b.ReportMetric(float64(len(mustSucceed(Sweep(b.Context(), target, plan, axes)).Cells)), "cells")
	}
}

func BenchmarkTiketeerSimulated(b *testing.B) { sweepTiketeer(b, simulator, 100) }

func BenchmarkTiketeerOnServers(b *testing.B) { sweepTiketeer(b, servertest.ConnectShared(b), 1) }

func BenchmarkForecastFirstCurve(b *testing.B) {
	for _, param := range config.ListMainParams(strategies.Tickets) {
		b.Run(param.Name, func(b *testing.B) {
			var waited time.Duration
			for b.Loop() {
				ctx, cancel := context.WithCancel(b.Context())
				start := time.Now()
				_ = Forecast(ctx, simulator, config.NewDefaultScenario(strategies.Tickets), param, 1, func(curves []Curve) { // cancelled on purpose
					if points := len(curves[len(curves)-1].Points); ctx.Err() == nil && points > 1 {
						waited = time.Since(start)
						b.ReportMetric(float64(points), "points")
						cancel()
					}
				})
				cancel()
			}
			b.ReportMetric(float64(waited.Milliseconds()), "ms-to-curve")
		})
	}
}

func BenchmarkTuneAllStrategies(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(mustSucceed(Tune(b.Context(), buildTuneOptions(buildTestPlan("all", "", 0), "success>=99%,p95<500ms"))).Runs), "runs")
	}
}

func BenchmarkLockBenchMostUsers(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(mustSucceed(Tune(b.Context(), buildLockBenchOptions())).Solutions[0].GetResult().Params.Users), "users")
	}
}

// BenchmarkTuneAgainstTheWholeGrid reports tune's throughput as a percentage of the best that meets the goal in the whole grid.
func BenchmarkTuneAgainstTheWholeGrid(b *testing.B) {
	for _, c := range []struct{ lane, settings, require string }{
		{"optimistic", "users=8 work=4ms", "success>=99%,p95<300ms"},
		{"optimistic", "users=30 work=20ms stock=seats pick=random tickets=100", "success>=99%,p95<400ms"},
		{"redis-spin", "load=open rate=30 work=20ms work-shape=exponential", "success>=99%,p95<600ms"},
		{"redis-spin", "users=12 work=15ms think=100ms", "success>=95%,p95<1s"},
		{"redis-pubsub", "users=25 work=6ms servers=4", "success>=99%,p95<1500ms"},
	} {
		b.Run(c.lane, func(b *testing.B) {
			options := buildTuneOptions(buildTestPlan(c.lane, c.settings, 2000), c.require)
			goal := newGoal(options.Require)
			for b.Loop() {
				var best, found format.NullFloat
				for _, r := range mustSucceed(Sweep(b.Context(), simulator, options.Plan, listDefaultAxes())).ListResults() {
					if goal.computeStatus(&r) == GoalMet {
						best = max(best, r.Throughput)
					}
				}
				if best == 0 {
					b.Fatal("nothing in the grid meets the goal")
				}
				if solutions := mustSucceed(Tune(b.Context(), options)).Solutions; slices.ContainsFunc(solutions, func(a Solution) bool { return a.Status == GoalMet }) {
					found = solutions[0].GetResult().Throughput
				}
				b.ReportMetric(float64(100*found/best), "%-of-best")
			}
		})
	}
}
