package engine_test

import (
	"errors"
	"testing"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

// countingBackend counts a lane's store calls. The first failures calls of Restock return an error after they take effect.
type countingBackend struct {
	backend.Backend
	opened, restocked, deleted, failures int
}

type countingRuntime struct {
	backend.Runtime
	counts *countingBackend
}

type countingStore struct {
	backend.Store
	counts *countingBackend
}

var errLostReply = errors.New("the reply was lost")

func (b *countingBackend) NewRuntime(seed uint64) backend.Runtime {
	return countingRuntime{b.Backend.NewRuntime(seed), b}
}

func (w countingRuntime) GetStore() backend.Store {
	return countingStore{w.Runtime.GetStore(), w.counts}
}

func (s countingStore) CreateSale(spec backend.SaleSpec) error {
	s.counts.opened++
	return s.Store.CreateSale(spec)
}

func (s countingStore) RestockSale(spec backend.SaleSpec) error {
	err := s.Store.RestockSale(spec)
	if s.counts.restocked++; s.counts.restocked <= s.counts.failures {
		return errLostReply
	}
	return err
}

func (s countingStore) DeleteSale(spec backend.SaleSpec) error {
	s.counts.deleted++
	return s.Store.DeleteSale(spec)
}

func TestBurstsReuseAndDeleteTheirDatasets(t *testing.T) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) {
		for _, lane := range []string{"optimistic", "redis-fenced", "skip-locked"} {
			counts := &countingBackend{Backend: target}
			plan := buildPlan(t, lane, longTimeouts+"load=burst stock=seats users=4 tickets=30 work=1ms", config.Length{})
			plan.Repeat = 10
			assertResult(t, &runPlan(t, counts, plan)[0], result.Exact, "bought=40,fill_rate=100%")
			if counts.opened > 3 || counts.restocked < 8 || counts.deleted != counts.opened {
				t.Errorf("%s: %d sales were opened, %d restocked and %d deleted", lane, counts.opened, counts.restocked, counts.deleted)
			}
		}
	})
}

func TestSeatsThatACrashedBuyerMayStillWriteAreNotReused(t *testing.T) {
	opened := func(faults ...string) int {
		counts := &countingBackend{Backend: newSimulator()}
		assertResult(t, runLane(t, counts, "pessimistic", "load=burst stock=seats users=4", limitRequests(40), faults...), result.Exact, "requests=40")
		return counts.opened
	}
	if baseline, crashed := opened(), opened("crash@100ms"); crashed != baseline+1 {
		t.Errorf("%d sales were opened without a crash and %d with one", baseline, crashed)
	}
}

func TestASaleThatCouldNotBeRestockedIsDeleted(t *testing.T) {
	counts := &countingBackend{Backend: newSimulator(), failures: 1}
	_, err := engine.Run(t.Context(), counts, buildPlan(t, "pessimistic", "load=burst stock=seats users=4", limitRequests(40)))
	if !errors.Is(err, errLostReply) || counts.deleted != counts.opened {
		t.Errorf("%d sales were opened and %d deleted, with %v", counts.opened, counts.deleted, err)
	}
}
