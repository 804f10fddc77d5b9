package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/search"
	"lockscope/ui/report"
)

// searchFlags are those that sweep and tune share.
type searchFlags struct {
	cmd      *cobra.Command
	vary     []string
	length   *lengthFlags
	format   *formatFlag
	backend  *backendFlags
	scenario *scenarioFlags
}

// searchJob is a job without steps, and the axes that the flags or else the preset give.
type searchJob struct {
	*job
	axes   []search.Axis
	format report.Format
}

func addSearchFlags(cmd *cobra.Command, varyUsage string) *searchFlags {
	f := &searchFlags{cmd: cmd}
	cmd.Flags().StringArrayVar(&f.vary, "vary", nil, varyUsage)
	f.length, f.format = addLengthFlags(cmd), addFormatFlag(cmd)
	f.backend, f.scenario = addBackendFlags(cmd), addScenarioFlags(cmd)
	return f
}

func newSweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep [PRESET | SCRIPT.sql]",
		Short: "Measure every combination of some parameters",
		Example: `  lockscope sweep --vary users=10,30,50
  lockscope sweep --vary users=10..200 --vary work=1ms,10ms --format html > sweep.html
  lockscope sweep --vary rate=10..100:10 --strategies pessimistic
  lockscope sweep tiketeer --repeat 100 --format csv`,
	}
	f := addSearchFlags(cmd, fmt.Sprintf("an `axis` of the grid: users=10,30,50 or rate=10..200:10; up to %d cells in all", search.MaxCells))
	require := addRequireFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.sweep(args, require) }
	return cmd
}

func (f *searchFlags) buildJob(args []string) (j searchJob, err error) {
	if j.format, err = f.format.parse(); err != nil {
		return j, err
	}
	if j.job, err = f.scenario.buildJob(args); err != nil {
		return j, err
	}
	if len(j.plan.Steps) > 0 {
		j.notices = append(j.notices, "this uses the preset's opening scenario, not its steps")
		if j.plan.Steps = nil; j.plan.Params.Load != config.Burst {
			j.plan.Length = j.preset.Length
		}
	}
	if err := f.length.apply(&j.plan); err != nil {
		return j, err
	}
	if len(f.vary) > 0 {
		j.axes, err = search.ParseWorkloadAxes(j.plan.Params.Workload, f.vary)
		return j, markInputError(err)
	}
	// Flags override a preset, including its axes.
	j.axes, err = search.ParseWorkloadAxes(j.plan.Params.Workload, j.preset.Vary)
	j.axes = slices.DeleteFunc(j.axes, func(axis search.Axis) bool { return config.ContainsParam(j.layers.Flags, axis.Param) })
	return j, markInputError(err)
}

// implyOpenLoad selects open load for a search over rate, which has no effect under any other load.
func (f *searchFlags) implyOpenLoad(j searchJob) {
	if j.plan.Params.Load != config.Open && !f.cmd.Flags().Changed("load") && search.FindAxis(j.axes, config.MustFindParam("load")) < 0 {
		j.plan.Params.Apply(config.NewOpenLoadSetting())
		j.notices = append(j.notices, openLoadNotice)
	}
}

func (j searchJob) noteIgnoredAxes(target backend.Info) {
	target.ApplyServerSettings(&j.plan.Params)
	j.noteUnusedFlags(search.ListUnused(j.plan, j.axes, j.layers.Flags))
	for _, axis := range search.ListIgnoredAxes(j.plan.Scenario, j.axes, target) {
		j.notices = append(j.notices, axis.Param.Name+" changes none of these lanes: they ignore it or override it")
	}
}

func (f *searchFlags) sweep(args []string, require *requireFlag) error {
	j, err := f.buildJob(args)
	if err != nil {
		return err
	}
	if search.FindAxis(j.axes, config.MustFindParam("rate")) >= 0 {
		f.implyOpenLoad(j)
	}
	if err := search.CheckSweep(j.plan, j.axes); err != nil {
		return markInputError(err)
	}
	requirement, err := require.apply(&j.plan)
	if err != nil {
		return err
	}

	var grid search.Grid
	doc := report.Document{Title: j.preset.Title, Credit: j.preset.Credit, Command: formatCommandLine(f.cmd, args), Sweep: &grid}
	runErr := f.backend.runWithBackend(f.cmd.Context(), j.job, func(target backend.Backend) (err error) {
		plan, bar := j.plan, newProgressBar(f.cmd, "sweeping")
		defer bar.clear()
		plan.Progress = bar.update
		j.noteIgnoredAxes(target.GetInfo())
		doc.Report = result.NewReport(target.GetInfo(), plan.Seed, plan.Params)
		grid, err = search.Sweep(f.cmd.Context(), target, plan, j.axes)
		return err
	})
	if len(grid.Cells) == 0 {
		return runErr
	}
	doc.Results, doc.Notices = grid.ListResults(), j.notices
	for _, cell := range grid.Cells {
		for _, miss := range listMisses(requirement, cell.Results) {
			doc.Unmet = append(doc.Unmet, "at "+search.FormatSettings(cell.Settings)+", "+miss)
		}
	}
	return finishReport(f.cmd, j.format, doc, runErr)
}
