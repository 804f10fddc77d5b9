package search

import (
	"context"
	"fmt"
	"math"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

const (
	// uncontendedRequests is the length of the run that measures a lock's capacity.
	uncontendedRequests = 300
	// capacityMargin covers the sampling error of that run.
	capacityMargin = 1.25
)

// measureUncontended runs the lane with one user, whose holds no other request lengthens.
func (t *tuner) measureUncontended(ctx context.Context) (result.Result, error) {
	plan := buildLanePlan(t.options.Plan, t.lane.WithOverrides(
		mustParseSetting("load", string(config.Closed)), mustParseSetting("users", "1"), mustParseSetting("think", "0"), mustParseSetting("readers", "0"),
	), t.listLeaseAndSizing(nil)...)
	plan.Length, plan.Repeat, plan.Warmup, plan.Faults = config.Length{Requests: uncontendedRequests}, 1, 0, nil
	return t.cache.measure(ctx, plan)
}

func mustParseSetting(name, text string) config.Setting {
	setting, err := config.ParseSetting(name, text)
	if err != nil {
		panic(err) // the caller's literal is invalid
	}
	return setting
}

// measureIfOverCapacity returns the lane's trial at its own settings if its lock passes too few requests for any
// combination to meet the goal. Otherwise it returns nil.
func (t *tuner) measureIfOverCapacity(ctx context.Context) (*trial, error) {
	if t.options.Maximize != nil || len(t.options.Plan.Faults) > 0 || slices.ContainsFunc(t.space, func(a Axis) bool { return !isBudgetParam(a.Param) }) {
		return nil, nil
	}
	if t.lane.ResolveParams(t.options.Plan.Params).Items > 1 { // a short run overestimates the share of the hottest item
		return nil, nil
	}
	probe, err := t.measureUncontended(ctx)
	if err != nil || !t.exceedsCapacity(probe.Queueing.Lock.Capacity) {
		return nil, err
	}
	measured, err := t.measureOnce(ctx)
	if err != nil {
		return nil, err
	}
	// Holds can be shorter under load, because the server is never idle.
	capacity := max(probe.Queueing.Lock.Capacity, measured.result.Queueing.Lock.Capacity)
	if measured.isMet() || !t.exceedsCapacity(capacity) {
		return nil, nil
	}
	t.skipReason = fmt.Sprintf("its lock passes at most %s a second", capacity)
	return measured, nil
}

// exceedsCapacity reports whether a lock of that capacity makes more requests fail or end late than the goal allows.
// Sold-out answers need no hold, so only the time before the first sale can sell out is evidence.
func (t *tuner) exceedsCapacity(lockCapacity format.NullFloat) bool {
	plan, cutoff := t.buildPlan(nil), t.goal.cutoff
	params := t.lane.ResolveParams(plan.Params)
	length := plan.ResolveLength(plan.ListStages()[0], &params)
	if !lockCapacity.IsKnown() || cutoff.FailureShare >= 1 || plan.Warmup > 0 {
		return false
	}
	capacity, users, limit := capacityMargin*float64(lockCapacity), float64(params.Users), cutoff.LatencyLimit.Seconds()
	duration := length.Duration.Seconds()
	if requestTime := float64(length.Requests) / params.Rate; params.Load == config.Open && requestTime > 0 && (duration == 0 || requestTime < duration) {
		duration = requestTime
	}
	saleTime, drainTime := float64(params.Tickets)/capacity, max(plan.Drain, config.DefaultDrain).Seconds()
	canSellOut := duration == 0 || saleTime <= duration+drainTime

	// earlyCount requests arrive by earlyTime, and the run has at most totalCount.
	earlyTime, earlyCount, totalCount := 0.0, users, users
	switch params.Load {
	case config.Open:
		if !canSellOut && params.Rate*(1-cutoff.FailureShare) > capacity {
			return true // the queue grows without bound, unless too many fail
		}
		earlyTime = min(duration, saleTime-limit)
		earlyCount, totalCount = params.Rate*earlyTime, params.Rate*duration
	case config.Closed:
		if earlyTime, totalCount = params.Think.Seconds(), capacity*(duration+drainTime)/(1-cutoff.FailureShare); canSellOut {
			totalCount = math.Inf(1)
		}
	}
	return cutoff.LateShare < 1 && earlyTime >= 0 && earlyTime+limit <= saleTime &&
		earlyCount-capacity*(earlyTime+limit) > (cutoff.FailureShare+cutoff.LateShare)*totalCount
}
