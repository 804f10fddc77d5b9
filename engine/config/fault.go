package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"lockscope/engine/format"
	"lockscope/strategies"
)

// FaultKind is something that can go wrong in production.
type FaultKind string

// The faults. Each acts only on lockscope's own connections and keys.
const (
	Stall       FaultKind = "stall"
	Crash       FaultKind = "crash"
	LoseKey     FaultKind = "lose-key"
	DropMessage FaultKind = "drop-message"
	SlowWork    FaultKind = "slow"
)

const (
	// SlowFactor is how many times as long slow work takes.
	SlowFactor = 5
	// faultRecovery is how long a run goes on after a fault's own effect has ended, to see the backlog clear.
	faultRecovery = 3 * time.Second
	slowFor       = 5 * time.Second
	// stallMargin is how far past its lease a holder stalls, unless the fault says how long.
	stallMargin      = time.Second
	maxFaultDuration = 10 * time.Minute
)

// ListFaultKinds lists the faults.
func ListFaultKinds() []FaultKind { return []FaultKind{Stall, Crash, LoseKey, DropMessage, SlowWork} }

// Describe says what the fault does.
func (k FaultKind) Describe() string {
	return map[FaultKind]string{
		Stall:       "the next holder stalls until 1s past the lease",
		Crash:       "the next holder's instance crashes and restarts",
		LoseKey:     "Redis loses the next holder's key, or a counter's latest decrement, as in a failover",
		DropMessage: "the next unlock message is lost",
		SlowWork:    "the work takes five times as long for 5s",
	}[k]
}

// Fault is a fault and when it is due.
type Fault struct {
	Kind FaultKind
	// At counts from the start of the run, or of the step that has the fault.
	At time.Duration
	// For is the length of a stall or of slow work; 0 takes the default.
	For time.Duration
}

// ParseFault reads kind[:length][@time], such as crash@2s or stall:500ms@1s.
func ParseFault(text string) (fault Fault, err error) {
	rest, at, hasTime := strings.Cut(text, "@")
	name, length, hasLength := strings.Cut(rest, ":")
	if fault.Kind, err = format.Find("fault", name, ListFaultKinds(), func(k FaultKind) string { return string(k) }); err != nil {
		return Fault{}, err
	}
	if hasTime {
		if fault.At, err = parseFaultDuration(fault.Kind, at, MaxDuration); err != nil {
			return Fault{}, err
		}
	}
	if hasLength {
		if fault.Kind != Stall && fault.Kind != SlowWork {
			return Fault{}, fmt.Errorf("fault %s: only stall and slow have a length", fault.Kind)
		}
		fault.For, err = parseFaultDuration(fault.Kind, length, maxFaultDuration)
	}
	return fault, err
}

func parseFaultDuration(kind FaultKind, text string, longest time.Duration) (time.Duration, error) {
	span, err := format.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("fault %s: %s %w", kind, format.Quote(text), err)
	}
	if span < 0 || span > longest {
		return 0, fmt.Errorf("fault %s: %s is not allowed; use 0 to %s", kind, format.Quote(text), format.Duration(longest))
	}
	return span, nil
}

// String formats the fault as ParseFault reads it.
func (f Fault) String() string {
	text := string(f.Kind)
	if f.For > 0 {
		text += ":" + format.Duration(f.For)
	}
	if f.At > 0 {
		text += "@" + format.Duration(f.At)
	}
	return text
}

// GetStallLength returns how long the fault delays a request under these parameters; 0 unless it is a stall.
func (f Fault) GetStallLength(params *Params) time.Duration {
	if f.Kind != Stall {
		return 0
	}
	return cmp.Or(f.For, params.LeaseTime+stallMargin)
}

// GetSlowLength returns how long slow work lasts.
func (f Fault) GetSlowLength() time.Duration { return cmp.Or(f.For, slowFor) }

// CanAffect reports whether the lane has anything that the fault acts on.
func (f Fault) CanAffect(strategy *strategies.Strategy, params *Params) bool {
	switch f.Kind {
	case LoseKey:
		return strategy.Has(strategies.Leases|strategies.StockInRedis) && MustFindParam("work").Affects(strategy, params)
	case DropMessage:
		return strategy.Has(strategies.UsesRedis) && strategy.Has(strategies.WaitsForLock)
	}
	return MustFindParam("work").Affects(strategy, params) && (f.Kind != SlowWork || params.Work > 0)
}

// ComputeEffectTime returns how long after it happens the fault can still change the lane's figures.
func (f Fault) ComputeEffectTime(strategy *strategies.Strategy, params *Params) time.Duration {
	effect := f.GetStallLength(params)
	switch {
	case f.Kind == SlowWork:
		effect = f.GetSlowLength()
	case f.Kind == Crash && strategy.Has(strategies.Leases):
		effect = cmp.Or(params.LeaseTime, strategies.WatchdogLease)
	case f.Kind == DropMessage:
		effect = min(params.WaitTime, cmp.Or(params.LeaseTime, strategies.WatchdogLease))
	}
	return effect + faultRecovery
}
