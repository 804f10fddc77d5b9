package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/sqlscript"
	"lockscope/engine/verify"
	"lockscope/strategies"
	"lockscope/ui"
	"lockscope/ui/controller"
	"lockscope/ui/report"
)

// noDeadlocks is the only requirement that verify can check.
const noDeadlocks = "deadlocks=0"

type verifyFlags struct {
	cmd             *cobra.Command
	format          *formatFlag
	backend         *backendFlags
	scenario        *scenarioFlags
	clients, values int
	budget          textValue
	require         string
	ascii           bool
}

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [PRESET | SCRIPT]",
		Short: "Try every interleaving of a few clients, and show what breaks",
		Long: `Try every interleaving of a few clients, and step through what breaks.

It exits 3 if a lane does not hold at the isolation level in force with no fault,
or under a fault that --fault names. In a terminal it opens the matrix, where
Enter opens a cell's counterexample; with --format it prints a report.`,
		Example: `  lockscope verify
  lockscope verify --strategies redis-pubsub,redis-fenced --fault stall
  lockscope verify wallet --isolation serializable --require deadlocks=0
  lockscope verify classic-bugs --format html > classic-bugs.html`,
	}
	f, flags := &verifyFlags{cmd: cmd, budget: textValue{format.Duration(verify.DefaultBudget), "duration"}}, cmd.Flags()
	flags.IntVar(&f.clients, "clients", verify.DefaultClients, "the `number` of clients, each with one request")
	flags.IntVar(&f.values, "values", verify.DefaultValues, "the `number` of values that a script's random draw takes, both ends included")
	flags.Var(&f.budget, "budget", "the time for the whole matrix; cells that need more are unknown")
	flags.StringVar(&f.require, "require", "", "with the `condition` "+noDeadlocks+", also exit 3 if a lane can deadlock")
	f.format = addFormatFlag(cmd)
	addASCIIFlag(cmd, &f.ascii)
	f.backend, f.scenario = addBackendFlags(cmd), addScenarioFlags(cmd)
	flags.Lookup("fault").Usage = "a `fault` under which every lane must hold too: " + strings.Join(verify.ListFaults(), ", ")
	flags.Lookup("seed").Hidden, flags.Lookup("profile").Hidden = true, true // neither changes a verdict
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.run(args) }
	return cmd
}

func (f *verifyFlags) run(args []string) error {
	outputFormat, err := f.format.parse()
	if err != nil {
		return err
	}
	options, err := f.buildOptions()
	if err != nil {
		return markInputError(err)
	}
	f.scenario.faults = nil // they are columns here, not events with a time
	j, err := f.scenario.buildJob(args)
	if err != nil {
		return err
	}
	search, err := f.buildSearch(j, options)
	if err != nil {
		return markInputError(err)
	}

	var verification result.Verification
	doc := report.Document{Title: j.preset.Title, Command: formatCommandLine(f.cmd, args), Verification: &verification}
	if doc.OmitTraces = !f.cmd.Flags().Changed("format") && checkTerminal(f.cmd, "") == nil; doc.OmitTraces {
		verification, err = ui.ShowVerification(f.cmd.Context(), j.preset.Title, f.ascii, search)
	} else {
		verification, err = f.searchWithProgressBar(search)
	}
	if _, isScriptError := errors.AsType[*sqlscript.Error](err); isScriptError || len(verification.Results) == 0 {
		return err
	}
	if doc.Notices = j.notices; err != nil {
		doc.Notices = append(doc.Notices, "the search was cut short; these are the verdicts that it had")
	} else {
		doc.Unmet = verification.ListUnmet(f.require != "")
	}
	return finishReport(f.cmd, outputFormat, doc, err)
}

func (f *verifyFlags) buildOptions() (options verify.Options, err error) {
	options = verify.Options{Clients: f.clients, Values: f.values}
	if f.cmd.Flags().Changed("require") && !strings.EqualFold(strings.Join(strings.Fields(strings.Replace(f.require, "<=", "=", 1)), ""), noDeadlocks) {
		return options, fmt.Errorf("require: %s is not allowed; verify measures no load, so use %s", format.Quote(f.require), noDeadlocks)
	}
	if options.Budget, err = format.ParseDuration(f.budget.text); err != nil {
		return options, fmt.Errorf("budget: %s %w", format.Quote(f.budget.text), err)
	}
	options.Faults = strings.FieldsFunc(strings.Join(f.scenario.faults, ","), func(r rune) bool { return r == ',' || r == ' ' })
	if f.cmd.Flags().Changed("fault") && len(options.Faults) == 0 {
		return options, errors.New("fault: name at least one of " + strings.Join(verify.ListFaults(), ", "))
	}
	return options, options.Validate()
}

func (f *verifyFlags) buildSearch(j *job, options verify.Options) (controller.VerifySearch, error) {
	if len(j.layers.Lanes) == 0 && j.preset.Name == "" {
		if err := j.selectAllLanes(); err != nil {
			return nil, err
		}
	}
	if err := j.plan.Validate(); err != nil {
		return nil, err
	}
	if j.plan.Params.Workload == strategies.Import {
		return nil, errors.New("the import workload cannot be verified; write its transaction as a script")
	}
	scenario, labels := mergeStages(j.plan)
	if f.cmd.Flags().Changed("isolation") {
		options.Isolation = scenario.Params.Isolation
	}
	if f.cmd.Flags().Changed("retries") {
		options.MaxRetries = scenario.Params.Retries
	}
	isScript := scenario.Params.GetScript() != nil
	if err := options.CheckForScript(); isScript && err != nil {
		return nil, err
	}
	if name, err := f.backend.resolveName(); err != nil {
		return nil, err
	} else if !isScript && (f.cmd.Flags().Changed("backend") && name != "sim" || f.backend.hasAddress()) {
		j.notices = append(j.notices, "built-in strategies are verified in the simulator; real servers are for scripts")
	}
	return func(ctx context.Context, onProgress func(verify.Progress)) (result.Verification, error) {
		options.OnProgress = func(progress verify.Progress) {
			progress.Verification = relabelCells(progress.Verification, labels)
			onProgress(progress)
		}
		var verification result.Verification
		search := func(target backend.Backend) (err error) {
			verification, err = verify.Run(ctx, target, scenario, options)
			return err
		}
		var err error
		if isScript {
			err = f.backend.runWithUncheckedBackend(ctx, j, search) // each cell checks the script
		} else {
			err = search(nil)
		}
		return relabelCells(verification, labels), err
	}, scenario.Validate()
}

// selectAllLanes replaces the default lanes with every strategy of the workload.
func (j *job) selectAllLanes() (err error) {
	j.plan.Lanes, err = config.ParseLanes(config.AllLanes, j.plan.Params.Workload)
	j.plan.Lanes = j.removeInvalidLanes(j.plan.Lanes, j.plan.Params)
	return err
}

func (f *verifyFlags) searchWithProgressBar(search controller.VerifySearch) (result.Verification, error) {
	bar := newProgressBar(f.cmd, "verifying")
	defer bar.clear()
	return controller.RunVerifySearch(f.cmd.Context(), "", search, func(state *controller.VerifyState) {
		if state.IsRunning {
			bar.update(state.Progress)
		}
	})
}
