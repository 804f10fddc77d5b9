package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/search"
	"lockscope/ui/report"
)

// demandParams define the offered load. A preset sweeps them, but tuning them would only select the lightest load.
var demandParams = []string{"tickets", "users", "rate", "load", "think", "work", "work-shape", "prep", "readers"}

type tuneFlags struct {
	*searchFlags
	require          string
	maximize, budget textValue
}

func newTuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune [PRESET | SCRIPT.sql]",
		Short: "Find the strategy and settings that meet a requirement",
		Long: `Find the strategy and settings that meet a requirement.

It searches every strategy, or those of --strategies or the preset, over retries,
backoff, wait-time, lease-time, pool and admit. One that you set keeps its value.
With real servers it searches in the simulator and confirms the finalists on them.
A script is searched on the real server alone, within --budget.`,
		Example: `  lockscope tune --require 'success>=99%,p95<500ms'
  lockscope tune --require 'success>=99%,p95<500ms' --maximize users
  lockscope tune --require 'p95<1s' --strategies optimistic --vary retries=5..50 --vary jitter=full,uniform
  lockscope tune --require 'success>=99%,p95<1s' --backend local --format markdown`,
	}
	f := &tuneFlags{maximize: textValue{"", "load"}, budget: textValue{format.Duration(search.DefaultBudget), "duration"}}
	cmd.Flags().Var(&f.budget, "budget", "for a script: the time for the search; every lane gets at least one run")
	cmd.Flags().StringVar(&f.require, "require", "", "the `conditions` to meet, or exit 3: 'success>=99%,p95<500ms'")
	addChoiceFlag(cmd, "maximize", &f.maximize, "users or rate: find the most that each lane carries", "users", "rate")
	f.searchFlags = addSearchFlags(cmd, "an `axis` to search in place of the usual ones: retries=5..50 or jitter=full,uniform")
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.tune(args) }
	return cmd
}

func (f *tuneFlags) tune(args []string) error {
	j, err := f.buildJob(args)
	if err != nil {
		return err
	}
	options, err := f.buildOptions(&j)
	if err != nil {
		return markInputError(err)
	}

	var tuning search.Tuning
	doc := report.Document{Title: j.preset.Title, Credit: j.preset.Credit, Command: formatCommandLine(f.cmd, args), Tuning: &tuning}
	runErr := f.backend.runWithBackend(f.cmd.Context(), j.job, func(target backend.Backend) (err error) {
		if err := f.selectBackends(j, target, &options); err != nil {
			return err
		}
		bar := newProgressBar(f.cmd, "tuning")
		defer bar.clear()
		options.Plan.Progress = bar.update
		j.noteIgnoredAxes(cmp.Or(options.Simulator, target).GetInfo())
		doc.Report = result.NewReport(target.GetInfo(), options.Plan.Seed, options.Plan.Params)
		tuning, err = search.Tune(f.cmd.Context(), options)
		return err
	})
	if len(tuning.Solutions) == 0 {
		return runErr
	}
	if doc.Notices = j.notices; runErr != nil {
		doc.Notices = append(doc.Notices, "the search was cut short; a lane or a confirmation may be missing")
	}
	for _, solution := range tuning.Solutions {
		doc.Results = append(doc.Results, *solution.GetResult())
	}
	if err := errors.Join(runErr, writeReport(f.cmd, j.format, doc)); err != nil || tuning.IsMet() {
		return err
	}
	if err := checkFaultsWereDue(doc.Results); err != nil {
		return err
	}
	if j.format != report.JSON && j.format != report.CSV {
		return newUnmetError() // the report opens with the reason
	}
	closest := tuning.Solutions[0]
	return newUnmetError(fmt.Sprintf("nothing meets %s; closest is %s: %s", options.Require, closest.GetResult().Label,
		strings.TrimPrefix(strings.Join(closest.Unmet, "; ")+". "+closest.FailureReason, ". ")))
}

func (f *tuneFlags) buildOptions(j *searchJob) (options search.TuneOptions, err error) {
	if !f.cmd.Flags().Changed("require") {
		f.require = j.preset.Require
	}
	if options.Require, err = parseRequirement(f.require); err != nil {
		return options, err
	}
	if options.Budget, err = parseDurationFlag(f.cmd.Flags().Lookup("budget")); err != nil {
		return options, err
	}
	if options.Budget < time.Second || options.Budget > config.MaxDuration {
		return options, fmt.Errorf("budget: %s is not allowed; use 1s to %.0fh", format.Quote(f.budget.text), config.MaxDuration.Hours())
	}
	if f.cmd.Flags().Changed("budget") && j.preset.Script == nil {
		j.notices = append(j.notices, "--budget is for scripts; a search in the simulator has no time limit")
	}
	if f.cmd.Flags().Changed("maximize") {
		if options.Maximize, err = config.FindParam(f.maximize.text); err != nil {
			return options, fmt.Errorf("maximize: %s is not a load; use users or rate", format.Quote(f.maximize.text))
		}
	}
	if options.Maximize == config.MustFindParam("rate") || len(f.vary) > 0 && search.FindAxis(j.axes, config.MustFindParam("rate")) >= 0 {
		f.implyOpenLoad(*j)
	}
	if len(f.vary) == 0 {
		j.axes = slices.DeleteFunc(j.axes, func(axis search.Axis) bool { return slices.Contains(demandParams, axis.Param.Name) })
	}
	if len(j.layers.Lanes) == 0 && len(j.preset.Lanes) == 0 {
		if err := j.selectAllLanes(); err != nil {
			return options, err
		}
	}
	for _, setting := range j.layers.Flags {
		options.FixedParams = append(options.FixedParams, setting.Param)
	}
	for _, setting := range j.preset.Settings {
		if search.IsSizingParam(setting.Param) { // these describe the preset's system, as servers does
			options.FixedParams = append(options.FixedParams, setting.Param)
		}
	}
	options.Plan, options.Axes, options.ExplainsWinner = j.plan, j.axes, true
	if err := options.Validate(); err != nil {
		return options, err
	}
	return options, nil
}

// selectBackends sets the search's backends. With real servers, their timings override flags and the preset.
func (f *tuneFlags) selectBackends(j searchJob, target backend.Backend, options *search.TuneOptions) error {
	if j.preset.Script != nil {
		options.Real = target
		fmt.Fprintf(f.cmd.ErrOrStderr(), "searching on the real server, with a time budget of %s (--budget)\n", format.Duration(options.Budget))
		return nil
	}
	bar := newProgressBar(f.cmd, "calibrating")
	defer bar.clear()
	simulator, err := j.buildSimulator(f.cmd.Context(), target, bar.update)
	if err != nil {
		return err
	}
	if options.Simulator = simulator; !target.GetInfo().Simulated {
		options.Real = target
		options.Plan.Params.Apply(simulator.GetProfile().GetSettings()...)
	}
	return nil
}
