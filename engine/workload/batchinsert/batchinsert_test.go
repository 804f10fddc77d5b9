package batchinsert

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/workload"
)

// stubStore returns the keys that the test chose.
type stubStore struct {
	backend.Store
	keys []int
}

func (s stubStore) ReadFeedKeys(backend.FeedSpec) ([]int, error) { return s.keys, nil }

func TestTheAuditDetectsEachViolation(t *testing.T) {
	shape := Workload{}.GetShape(&config.Params{Pages: 4, PageSize: 10, Duplicates: 30})
	dataset := Workload{}.NewDataset(1, shape, nil, rand.New(rand.NewPCG(1, 1)))
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(dataset.(*feed).pages...))))
	if len(all) != 10+3*7 {
		t.Fatalf("the feed has %d distinct keys", len(all))
	}
	for expected, keys := range map[*result.Audit][]int{
		{Verdict: result.Exact}:                     all,
		{Verdict: result.Violated, MissingRows: 2}:  all[2:],
		{Verdict: result.Violated, RepeatedRows: 1}: append(slices.Clone(all), all[0]),
	} {
		reading, err := dataset.Audit(stubStore{keys: keys}, &workload.Usage{RequestCount: 4}, true)
		var totals workload.AuditTotals
		totals.Update(workload.Findings{}, reading, true)
		if expected.Orders = int64(len(keys)); err != nil || !reflect.DeepEqual(totals.GetAudit(), *expected) {
			t.Errorf("got %+v, %v; expected %+v", totals.GetAudit(), err, expected)
		}
	}
}
