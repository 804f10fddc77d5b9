package verify

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/verify/schedule"
	"lockscope/engine/verify/script"
)

// maxScriptWorkers is the number of cells that are searched at a time. A usual matrix fits, so no cell is started twice.
const maxScriptWorkers = 18

// namedLockPattern matches MySQL's named locks, which all databases of a server share.
var namedLockPattern = regexp.MustCompile(`(?i)\bget_lock\b`)

// CheckForScript refuses the options that apply only to built-in strategies.
func (o Options) CheckForScript() error {
	if slices.ContainsFunc(o.Faults, func(fault string) bool { return fault != result.NoFault }) {
		return errors.New(`fault: verify injects no fault into a script, whose \lock is an ideal mutex`)
	}
	return nil
}

// planScriptMatrix has a cell for each lane and isolation level.
func planScriptMatrix(target backend.Backend, scenario config.Scenario, options Options) (*matrix, error) {
	opener, canRunScripts := target.(backend.SandboxOpener)
	if !canRunScripts {
		return nil, errors.New("verify needs a real server for a script, because the simulator runs no SQL; use --backend local")
	}
	if err := options.CheckForScript(); err != nil {
		return nil, err
	}
	source := scenario.Params.GetScript()
	texts := [][]byte{source.Source.Text, source.Source.SetupText}
	workerCount, err := countScriptWorkers(target, scenario, options.Clients, texts)
	if err != nil {
		return nil, err
	}
	m := newMatrix(target.GetInfo().Name, options, listScriptLimits(options), workerCount)
	for _, lane := range scenario.ListActiveLanes() {
		params := lane.ResolveParams(scenario.Params)
		target.GetInfo().ApplyServerSettings(&params)
		c := script.Config{
			SourceTexts: texts, Params: source.GetValues(&params),
			ClientCount: options.Clients, ValueCount: options.Values, MaxRetries: min(params.Retries, options.MaxRetries),
		}
		if c.Program, err = source.GetProgram(params.Database); err != nil {
			return nil, err
		}
		if c.Dump, err = source.GetDump(params.Database); err != nil {
			return nil, err
		}
		c.Lane = c.Program.FindLane(lane.Strategy.Name)
		levels := []config.Isolation{config.ReadCommitted, config.RepeatableRead, config.Serializable}
		if options.Isolation != "" {
			if !slices.ContainsFunc(lane.Overrides, func(setting config.Setting) bool { return setting.Param.Name == "isolation" }) {
				params.Isolation = options.Isolation
			}
			levels = []config.Isolation{params.Isolation}
		}
		for _, level := range levels {
			cellConfig, cellParams := c, params
			cellConfig.Isolation, cellParams.Isolation = level, level
			m.addCell(result.VerifyCell{
				Strategy: lane.Strategy.Name, Label: lane.FormatLabel(scenario.Params), Database: string(params.Database),
				Server: target.GetInfo().GetDatabase(params.Database).Database, Isolation: string(level), Fault: result.NoFault, Column: string(level), IsRequired: level == params.Isolation,
			}, func(ctx context.Context, limits schedule.Config, cell *result.VerifyCell) (schedule.Stats, error) {
				stats, err := script.Search(ctx, opener, cellConfig, limits, cell)
				recordVerdict(&cellParams, *cell, stats, err, options.Clients)
				return stats, err
			})
		}
	}
	return m, nil
}

// recordVerdict lets a cell that has concluded set the safety of its lane.
func recordVerdict(params *config.Params, cell result.VerifyCell, stats schedule.Stats, err error, clientCount int) {
	var verdict config.ScriptVerdict
	switch setVerdict(&cell, stats, err); {
	case cell.Verdict == result.VerifyViolated:
		verdict = config.ScriptVerdict{IsViolated: true, Reason: "verify found a schedule that breaks " + format.Quote(cell.Counterexample.Finding)}
	case cell.Verdict == result.VerifyHolds && cell.Reason != result.NothingCheckedReason && clientCount > 1:
		verdict.Reason = fmt.Sprintf("verify found no violation in any schedule of %d clients at %s", clientCount, cell.Isolation)
	default:
		return
	}
	params.GetScript().RecordVerdict(cell.Strategy, params, verdict)
}

// countScriptWorkers stays within the servers' limits of connections.
func countScriptWorkers(target backend.Backend, scenario config.Scenario, clientCount int, texts [][]byte) (workerCount int, err error) {
	const otherConnections = 4 // for the set-up, the snapshot, the probes and cancellation
	workerCount = min(maxScriptWorkers, len(config.ListIsolationLevels())*len(scenario.ListActiveLanes()))
	if slices.Contains(scenario.ListDatabases(), config.MySQL) && slices.ContainsFunc(texts, namedLockPattern.Match) {
		workerCount = 1
	}
	for ; workerCount > 0; workerCount-- {
		required := backend.ResourceRequirements{Connections: map[config.Database]int{}}
		for _, database := range scenario.ListDatabases() {
			required.Connections[database] = workerCount * (clientCount + otherConnections)
		}
		if err = target.CheckResources(required); err == nil {
			break
		}
	}
	return workerCount, err
}

func listScriptLimits(options Options) []string {
	retries := "an aborted request is not retried"
	if options.MaxRetries > 0 {
		retries = fmt.Sprint("an aborted request is retried at most ", format.Count(int64(options.MaxRetries), "time"))
	}
	return []string{"a statement is one step", `\sleep and \work take no time`, `\lock is an ideal mutex`, "no lock wait times out", retries}
}

// suspendDurability makes throwaway servers skip their flushes until resume is called, which it must be after an error too.
func suspendDurability(ctx context.Context, target backend.Backend, scenario config.Scenario) (resume func(), err error) {
	var resumers []func() error
	resume = func() {
		for _, resumeServer := range resumers {
			_ = resumeServer() // it fails only if the server is lost
		}
	}
	servers, hasSwitch := target.(backend.DurabilitySwitch)
	for _, database := range scenario.ListDatabases() {
		if hasSwitch && err == nil {
			var resumeServer func() error
			resumeServer, err = servers.SuspendDurability(ctx, database)
			resumers = append(resumers, resumeServer)
		}
	}
	return resume, err
}
