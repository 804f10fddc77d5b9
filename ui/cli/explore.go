package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/engine/sim"
	"lockscope/ui"
	"lockscope/ui/controller"
	"lockscope/ui/panel"
	"lockscope/ui/report"
)

type exploreFlags struct {
	cmd      *cobra.Command
	backend  *backendFlags
	scenario *scenarioFlags
	ascii    bool
	require  string
	record   string
}

func newExploreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lockscope [PRESET | SCRIPT.sql]",
		Short: "Explore lock contention: move the sliders, and watch the strategies respond",
		Example: `  lockscope                    the explorer, in the built-in simulator
  lockscope tour               a two-minute lesson
  lockscope --backend local    the same screen, on a throwaway MySQL and Redis
  lockscope --users 200 --strategies pessimistic,atomic,optimistic:retries=30`,
	}
	f := &exploreFlags{cmd: cmd, backend: addBackendFlags(cmd)}
	addASCIIFlag(cmd, &f.ascii)
	cmd.Flags().StringVar(&f.require, "require", "", "the `conditions` that the tune key aims for: 'success>=99%,p95<500ms'")
	addRecordFlag(cmd, &f.record)
	f.scenario = addScenarioFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.run(args) }
	return cmd
}

func addASCIIFlag(cmd *cobra.Command, ascii *bool) {
	cmd.Flags().BoolVar(ascii, "ascii", false, "draw with ASCII characters only")
}

func (f *exploreFlags) run(args []string) (err error) {
	j, err := f.scenario.buildJob(args)
	if err != nil {
		return err
	}
	if err := j.plan.Validate(); err != nil {
		return markInputError(err)
	}
	f.backend.selectBackendForScript(j)
	replay, err := f.backend.fallBackToRecording(j)
	if err != nil {
		return err
	}
	options, err := f.buildOptions(j)
	if err != nil {
		return err
	}
	if options.Replay = replay; replay == nil {
		if err := j.checkBackend(options.Backend); err != nil {
			return err
		}
	}
	if err := errors.Join(checkNewFile(f.record), checkTerminal(f.cmd, "lockscope run")); err != nil {
		return err
	}
	if j.preset.Script != nil {
		closeUnused, checkErr := checkScriptBeforeScreen(f.cmd.Context(), &options)
		if checkErr != nil {
			return checkErr
		}
		defer func() { err = errors.Join(err, closeUnused()) }()
	}
	if f.record != "" {
		if options.Recorder, err = recording.Create(f.record, recording.Header{Title: j.preset.Title}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, options.Recorder.Close()) }()
	}
	return runExplorer(f.cmd, options)
}

// buildOptions returns the screen's options for a job.
func (f *exploreFlags) buildOptions(j *job) (options controller.Options, err error) {
	options = controller.Options{
		Backends: listBackendNames(), Scenario: j.plan.Scenario, Seed: j.plan.Seed, ASCII: f.ascii,
		Faults: j.plan.Faults,
		Open: func(ctx context.Context, name string, scenario config.Scenario) (backend.Backend, error) {
			return f.backend.open(ctx, name, j.profile, scenario.ListDatabases())
		},
		Simulator: j.newSimulatorCache(),
		Command: func(backendName string, scenario config.Scenario) string {
			return f.scenario.formatExploreCommand(j, backendName, scenario)
		},
	}
	if j.preset.Name != "" {
		options.Preset = j.preset
	}
	if len(j.plan.Steps) > 0 {
		options.Faults = options.Faults[len(j.preset.Faults):] // the lesson's player injects its own
	}
	if text := cmp.Or(f.require, j.preset.Require); text != "" {
		if options.Require, err = parseRequirement(text); err != nil {
			return options, err
		}
	}
	options.Backend, err = f.backend.resolveName()
	return options, err
}

// newSimulatorCache returns a function that calibrates against each real backend once.
func (j *job) newSimulatorCache() func(context.Context, backend.Backend) (backend.Backend, error) {
	var mutex sync.Mutex
	cache := map[backend.Backend]*sim.Backend{}
	return func(ctx context.Context, target backend.Backend) (backend.Backend, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if cache[target] == nil {
			simulator, err := j.buildSimulator(ctx, target, func(float64) {})
			if err != nil {
				return nil, err
			}
			cache[target] = simulator
		}
		return cache[target], nil
	}
}

func checkTerminal(cmd *cobra.Command, alternative string) error {
	if getTerminalWidth(cmd.OutOrStdout()) == 0 || !term.IsTerminal(os.Stdin.Fd()) {
		return fmt.Errorf("the screen needs a terminal, and there is none; `%s` gives the figures without one", alternative)
	}
	return nil
}

// printLog prints the screen's log, oldest entry first.
func printLog(out io.Writer, log []controller.LogEntry) {
	if len(log) > 0 {
		fmt.Fprintln(out, "Log")
		for _, entry := range log {
			for _, line := range panel.FormatLogEntry(entry, cmp.Or(getTerminalWidth(out), defaultWidth)) {
				fmt.Fprintln(out, line.GetText())
			}
		}
		fmt.Fprintln(out)
	}
}

// runExplorer runs the screen, and then prints the log and a summary with the command that repeats the run.
func runExplorer(cmd *cobra.Command, options controller.Options) error {
	outcome, err := ui.Explore(cmd.Context(), options)
	if printLog(cmd.OutOrStdout(), outcome.Log); len(outcome.Report.Results) == 0 {
		return err
	}
	doc := report.Document{Report: outcome.Report, Title: controller.ReportTitle}
	if outcome.Replayed {
		doc.Title = "lockscope, at that moment of the recording"
	}
	var faults []string
	for _, mark := range outcome.Marks {
		if mark.Kind == result.FaultMark && !slices.Contains(faults, mark.Text) {
			faults = append(faults, mark.Text)
		}
	}
	if len(faults) > 0 {
		doc.Notices = append(doc.Notices, "faults injected in this session: "+strings.Join(faults, ", ")+". The command below has only those that --fault gave")
	}
	if options.Recorder != nil {
		doc.Notices = append(doc.Notices, "recorded to "+cmd.Flag("record").Value.String())
	}
	err = errors.Join(err, writeReport(cmd, report.Table, doc))
	fmt.Fprintf(cmd.OutOrStdout(), "\nTo repeat it: %s\n", options.Command(outcome.Backend, outcome.Scenario))
	return err
}
