package result

import (
	"fmt"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/strategies"
)

// Safety says whether a violation is possible at a lane's settings with no injected fault, under any load.
type Safety string

// The values of Safety.
const (
	Safe          Safety = "safe"
	Unsafe        Safety = "unsafe"
	SafetyUnknown Safety = "unknown"
)

// assessVerifiedLane does not let a verdict that assumed an ideal mutex vouch for a lock that is not one.
func assessVerifiedLane(strategy *strategies.Strategy, params *config.Params, verdict config.ScriptVerdict) (Safety, string) {
	switch {
	case verdict.IsViolated:
		return Unsafe, verdict.Reason
	case strategy.Has(strategies.PerInstance) && params.Servers > 1:
		return SafetyUnknown, "it holds with an ideal mutex, but each server has its own"
	case strategy.Has(strategies.Leases) && params.LeaseTime > 0:
		return SafetyUnknown, fmt.Sprintf("it holds with an ideal mutex, but a statement can outlast the %s lease", format.Duration(params.LeaseTime))
	}
	return Safe, verdict.Reason
}

// AssessSafety derives a lane's safety from its strategy and parameters, or for a script from verify's verdict, with the reason.
func AssessSafety(strategy *strategies.Strategy, params *config.Params) (Safety, string) {
	if script := params.GetScript(); script != nil {
		if verdict, isFound := script.FindVerdict(strategy.Name, params); isFound {
			return assessVerifiedLane(strategy, params, verdict)
		}
	}
	switch {
	case strategy.UnknownBecause != "":
		return SafetyUnknown, strategy.UnknownBecause
	case strategy.SafeBecause == "" && !strategy.Has(strategies.BlindWrite):
		return SafetyUnknown, "a request that fails stores nothing, and whether one fails depends on the server and the load"
	case !strategy.Has(strategies.BlindWrite):
		return Safe, strategy.SafeBecause
	case params.LocksPlainReads():
		return Safe, "at serializable the read takes a shared lock, so of two buyers that read the same stock one is rolled back"
	case params.RejectsStaleWrites():
		return Safe, fmt.Sprintf("at %s this server rejects a write to a row that changed after the snapshot", params.Isolation)
	case !strategy.Has(strategies.OneLock):
		return Unsafe, "two buyers can read the same stock and overwrite each other"
	case strategy.Has(strategies.PerInstance) && params.Servers > 1:
		return Unsafe, "each server has its own mutex"
	case params.Mistake == strategies.UnlockBeforeCommit, params.Mistake == strategies.IgnoreLockResult && strategy.CanMake(params.Mistake):
		return Unsafe, params.Mistake.Explain()
	case !strategy.Has(strategies.Leases):
		return Safe, strategy.SafeBecause
	case params.LeaseTime == 0:
		return Safe, "the watchdog renews the lease while its holder works"
	case params.LeaseTime < params.ComputeLongestHold(strategy):
		return Unsafe, DescribeLeaseExpiry(strategy, params)
	case params.LeaseTime < params.ComputeSafeLease(strategy):
		return Unsafe, fmt.Sprintf("under heavy load a holder can wait %s for a connection and the servers, and so outlast the %s lease",
			format.ToMillis(params.ComputeLoadDelay()), format.Duration(params.LeaseTime))
	}
	return Safe, fmt.Sprintf("the %s lease outlasts the work", format.Duration(params.LeaseTime))
}

// DescribeLeaseExpiry says that a hold can outlast the fixed lease, and how often if the work is unbounded.
func DescribeLeaseExpiry(strategy *strategies.Strategy, params *config.Params) string {
	text, separator := "the work can outlast the "+format.Duration(params.LeaseTime)+" lease", ", "
	if wait := params.ComputeCartWait(strategy); wait > 0 {
		text, separator = fmt.Sprintf("after waiting up to %s for the cart's other locks, %s", format.Duration(wait), text), ", at worst "
	}
	if rate := DescribeExpiryRate(params.ComputeHoldsPerExpiry(strategy)); rate != "" {
		text += separator + rate
	}
	return text
}

// ExplainMistakeEffect says how the database and its isolation level change the usual effect of the lane's mistake; or is empty.
func ExplainMistakeEffect(strategy *strategies.Strategy, params *config.Params) string {
	mistake, isPostgres := params.Mistake, params.Database == config.Postgres
	var effect string
	switch {
	case !strategy.CanMake(mistake):
		return ""
	case mistake == strategies.InsertBeforeUpdate && isPostgres:
		effect = "is harmless on PostgreSQL: the foreign key takes FOR KEY SHARE, which does not block the update"
	case mistake == strategies.RetryInTransaction && params.PreventsLostUpdates():
		effect = "cannot retry here: a conflict aborts the transaction that the loop is in"
	case mistake == strategies.RetryInTransaction && isPostgres:
		effect = "rereads no stale snapshot at read-committed, but an UPDATE that waited keeps the row locked through the backoff"
	case (mistake == strategies.UnlockBeforeCommit || mistake == strategies.UnlockAnyOwner || mistake == strategies.IgnoreLockResult) && params.PreventsLostUpdates():
		effect = fmt.Sprintf("loses no update at %s on this server: the database aborts the second writer", params.Isolation)
	default:
		return ""
	}
	return fmt.Sprintf("the mistake %s %s", mistake, effect)
}

// IsDisqualified reports whether the lane is violated or unsafe, so that its figures earn no rank.
func (r *Result) IsDisqualified() bool { return r.Audit.Verdict == Violated || r.Safety == Unsafe }
