// Package verify runs every interleaving of a few clients, and reports for each lane whether a violation is possible.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// The defaults and the limits of Options.
const (
	DefaultClients = 2
	DefaultValues  = 2
	DefaultBudget  = time.Minute
	MaxClients     = 6
	MaxValues      = 16
)

// Options bound a verification. A zero field takes its default.
type Options struct {
	Clients int
	// Values is the number of evenly spaced values that a random draw takes, both ends included.
	Values int
	// Budget is the longest time for the whole matrix.
	Budget time.Duration
	// Isolation, if set, replaces the scenario's level. For a script it is then the only column.
	Isolation config.Isolation
	// MaxRetries bounds each lane's retries in a script. With 0 an aborted request does not run again.
	MaxRetries int
	// Faults, if set, are the only columns beside result.NoFault, and are required too. ListFaults lists the names.
	Faults []string
	// OnProgress is called when a cell ends and a few times a second, never concurrently. It must be quick.
	OnProgress func(Progress)
}

// Progress is the state of a verification that is running.
type Progress struct {
	// Verification is a copy of the matrix so far. A cell that has not ended is unknown, with IsPending set.
	Verification result.Verification
	// Share is that of the cells that are finished, or of the budget that is spent if that is larger.
	Share float64
}

// ListFaults lists the columns of the matrix of built-in strategies.
func ListFaults() []string {
	return []string{result.NoFault, string(config.Stall), string(config.Crash), string(config.LoseKey), string(config.DropMessage)}
}

// Run verifies the scenario's active lanes. The cells are in the order of the lanes, then of the columns.
// Built-in strategies always run on the simulator, whatever target is. A script runs on target, which must be real servers.
//
// If ctx ends, Run returns its error with the matrix, in which unfinished cells are unknown.
func Run(ctx context.Context, target backend.Backend, scenario config.Scenario, options Options) (result.Verification, error) {
	if err := cmp.Or(options.applyDefaults(), scenario.Validate()); err != nil {
		return result.Verification{}, err
	}
	if scenario.Params.GetScript() != nil {
		resume, err := suspendDurability(ctx, target, scenario)
		defer resume()
		if err != nil {
			return result.Verification{}, err
		}
	}
	m, err := planMatrix(target, scenario, options)
	if err != nil {
		return result.Verification{}, err
	}
	return m.searchCells(ctx, options)
}

// planMatrix selects the explorer for the scenario's workload.
func planMatrix(target backend.Backend, scenario config.Scenario, options Options) (*matrix, error) {
	if scenario.Params.GetScript() != nil {
		return planScriptMatrix(target, scenario, options)
	}
	return planBuiltInMatrix(target, scenario, options)
}

// Validate refuses options that a user has given in full, so that a zero is an error and not a default.
func (o Options) Validate() error { return o.checkRanges() }

// applyDefaults fills in the defaults, and refuses values out of range.
func (o *Options) applyDefaults() (err error) {
	o.Clients, o.Values, o.Budget = cmp.Or(o.Clients, DefaultClients), cmp.Or(o.Values, DefaultValues), cmp.Or(o.Budget, DefaultBudget)
	return o.checkRanges()
}

// checkRanges also gives the faults their standard spelling.
func (o *Options) checkRanges() (err error) {
	switch {
	case o.Clients < 1 || o.Clients > MaxClients:
		return fmt.Errorf("clients: %d is not allowed; use 1 to %d", o.Clients, MaxClients)
	case o.Values < 1 || o.Values > MaxValues:
		return fmt.Errorf("values: %d is not allowed; use 1 to %d", o.Values, MaxValues)
	case o.Budget <= 0:
		return fmt.Errorf("budget: %s is not allowed; use a positive duration", o.Budget)
	}
	o.Faults = slices.Clone(o.Faults)
	for i, name := range o.Faults {
		if o.Faults[i], err = format.Find("fault", name, ListFaults(), func(name string) string { return name }); err != nil {
			return err
		}
	}
	return nil
}
