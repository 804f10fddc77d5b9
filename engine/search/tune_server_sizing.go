package search

import "context"

// growPool reports whether it has raised a full pool to the suggested size, which it does once.
func (t *serverTuner) growPool(latest *trial) bool {
	r := &latest.result
	if !t.canChange(poolParam) || t.sizing.pool > 0 || latest.status == GoalMet && latest.hasMargin || r.IsDisqualified() || !t.hasTimeForTrial() {
		return false
	}
	if pool := min(r.Queueing.SuggestedPool, t.findMaxPool()); pool > r.Params.Pool && r.Queueing.Pool.Utilisation >= nearlyFull {
		t.setSizing(sizing{pool: pool})
	}
	return t.sizing.pool > 0
}

// shrinkPool bisects towards the smallest pool that meets the goal with a margin, for as long as there is time.
// It tries the minimum first, which one run can settle.
func (t *serverTuner) shrinkPool(ctx context.Context, best *trial) (*trial, error) {
	if !t.canChange(poolParam) || !best.isMet() {
		return best, nil
	}
	low, high := computeMinPool(best), best.result.Params.Pool
	for t.sizing.pool = low; low < high && t.hasTimeForTrial(); t.sizing.pool = (low + high) / 2 {
		latest, err := t.runOnce(ctx, best.settings, serverTrialDuration, 0)
		if err != nil || latest.result.IsDisqualified() {
			return latest, err
		}
		if latest.status == GoalMet && latest.hasMargin {
			best, high = latest, t.sizing.pool
		} else {
			low = t.sizing.pool + 1
		}
	}
	t.sizing.pool, t.isPoolSearchUnfinished = high, low < high
	return best, nil
}

// findHeadroom raises the load by one slider stop at a time, so that no run is far beyond what the server carries.
func (t *serverTuner) findHeadroom(ctx context.Context) (*Headroom, error) {
	headroom := t.newHeadroom()
	for param := headroom.Param; headroom.MaxLoad < param.Max && t.hasTimeForTrial(); headroom.MaxLoad = t.getLoad() {
		t.setLoad(param.StepValue(headroom.MaxLoad, 1))
		latest, err := t.runOnce(ctx, nil, serverTrialDuration, 0)
		if err != nil {
			return nil, err
		}
		if !t.isAcceptable(latest) {
			t.describeFailure(headroom, latest)
			break
		}
	}
	return headroom, nil
}
