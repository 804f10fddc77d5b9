// Package script is the workload that runs a user's SQL script on a real server, in a sandbox for each set-up.
package script

import (
	"math/rand/v2"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/sqlscript"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// Workload implements workload.Workload for one lane of a script. The zero value has only its terms.
type Workload struct {
	LaneName string
}

// GetTerms implements workload.Workload.
func (Workload) GetTerms() workload.Terms {
	return workload.Terms{
		Sale: "set-up", Buyer: "client", Bought: "committed", SoldOut: "declined", Units: "transactions", Request: "transaction",
		RealServerReason: "a script needs a real server, because the simulator runs no SQL", IsUserDefined: true,
	}
}

// findLane requires a scenario that has been validated.
func (w Workload) findLane(params *config.Params) (*sqlscript.Program, *sqlscript.Lane) {
	program, err := params.GetScript().GetProgram(params.Database)
	if err != nil {
		panic(err)
	}
	return program, program.FindLane(w.LaneName)
}

// GetShape implements workload.Workload. The isolation level is part of it, so that no level is blamed for another's violation.
func (w Workload) GetShape(params *config.Params) workload.Shape {
	program, lane := w.findLane(params)
	shape := workload.Shape{
		Params:          config.Params{Workload: params.Workload, Database: params.Database, Isolation: params.Isolation},
		UnitsPerRequest: 1, IsOnDemand: true,
	}
	copySetupValues(program, lane, shape.Params.ScriptValues[:], params.ScriptValues[:])
	switch {
	case len(program.Invariants) > 0 && !lane.IsSingleTransaction:
		shape.IsAuditedAtEnd = true
		shape.AuditNote = "a request is several transactions, so the invariants are checked only while none runs: pause briefly, or use burst load"
	case len(program.Invariants) == 0 && !lane.UsesAssert:
		shape.AuditNote = `nothing is audited, because the script has no @invariant and no \assert`
	}
	return shape
}

// copySetupValues copies the values of the parameters that the lane's set-up reads.
func copySetupValues(program *sqlscript.Program, lane *sqlscript.Lane, destination, source []int64) {
	for index, param := range program.Params {
		if slices.Contains(lane.SetupParams, param.Name) {
			destination[index] = source[index]
		}
	}
}

// NewDataset implements workload.Workload.
func (w Workload) NewDataset(id strategies.SaleID, shape workload.Shape, strategy *strategies.Strategy, random *rand.Rand) workload.Dataset {
	d := &dataset{shape: shape, sale: strategies.Sale{ID: id}, usesRedis: strategy.Has(strategies.UsesRedis), seed: random.Int64()}
	d.program, d.lane = w.findLane(&shape.Params)
	d.clients.dataset = d
	return d
}
