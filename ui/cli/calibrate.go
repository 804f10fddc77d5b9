package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"lockscope/engine/backend"
	"lockscope/engine/calibrate"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/sim"
	"lockscope/presets"
	"lockscope/strategies"
	"lockscope/ui/report"
)

type calibrateFlags struct {
	cmd     *cobra.Command
	backend *backendFlags
	format  *formatFlag
	output  string
	profile string
	check   bool
	length  time.Duration
	options calibrate.CheckOptions
}

func newCalibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate",
		Short: "Measure real servers, so that the simulator can predict them",
		Example: `  lockscope calibrate --backend local --output mine.toml
  lockscope calibrate --backend local --database postgres --output postgres.toml
  lockscope run --profile mine.toml
  lockscope calibrate --backend local --profile mine.toml --check`,
		Args: cobra.NoArgs,
	}
	f, flags := &calibrateFlags{cmd: cmd, backend: addBackendFlags(cmd)}, cmd.Flags()
	databaseParam := config.MustFindParam("database")
	addChoiceFlag(cmd, databaseParam.Name, &textValue{databaseParam.Default, "choice"}, "the server to measure ("+databaseParam.DescribeRange()+"); with --profile, the profile's", databaseParam.Choices...)
	flags.StringVar(&f.output, "output", "", "save the profile to this new `file`, for --profile")
	flags.Var(&textValue{format.Duration(calibrate.DefaultDuration), "duration"}, "duration", "how long to measure; a minute or two evens out a machine whose speed drifts")
	flags.BoolVar(&f.check, "check", false, "then run random scenarios on both backends, and print the simulator's error in each")
	flags.StringVar(&f.profile, "profile", "", "with --check: check this `file`, and measure no new profile")
	flags.IntVar(&f.options.Cells, "cells", calibrate.DefaultCells, "with --check: the `number` of scenarios, which take about 8s each")
	flags.Uint64Var(&f.options.Seed, "seed", defaultSeed, "with --check: the `number` that draws the scenarios")
	f.format = addFormatFlag(cmd)
	flags.Lookup("format").Usage = "table or json"
	cmd.RunE = func(*cobra.Command, []string) error { return f.run() }
	return cmd
}

func (f *calibrateFlags) buildJob() (j *job, err error) {
	j = &job{profile: sim.DefaultProfile(), calibrated: f.profile != ""}
	if f.length, err = parseDurationFlag(f.cmd.Flags().Lookup("duration")); err != nil {
		return nil, err
	}
	name, err := f.backend.resolveName()
	switch {
	case err != nil:
		return nil, err
	case name == sim.Name:
		return nil, errors.New("calibrate measures real servers; use --backend local, --mysql or --postgres")
	case f.options.Cells < 1 || f.options.Cells > calibrate.MaxCells:
		return nil, fmt.Errorf("cells: %d is not allowed; use 1 to %d", f.options.Cells, calibrate.MaxCells)
	case f.length < calibrate.PassDuration || f.length > calibrate.MaxDuration:
		return nil, fmt.Errorf("duration: %s is not allowed; use %s to %.0fm", format.Duration(f.length), calibrate.PassDuration, calibrate.MaxDuration.Minutes())
	case j.calibrated && f.cmd.Flags().Changed("duration"):
		return nil, errors.New("--duration is the time for a new profile, and --profile takes a stored one; give one of them")
	case j.calibrated && !f.check:
		return nil, errors.New("--profile is for --check; to save a profile, use --output")
	case j.calibrated:
		j.profile, err = presets.LoadProfile(f.profile)
	}
	if err == nil {
		err = f.selectDatabase(j)
	}
	return j, errors.Join(err, checkNewFile(f.output))
}

// selectDatabase gives the job a scenario on the database to measure.
func (f *calibrateFlags) selectDatabase(j *job) error {
	setting, err := config.ParseSetting("database", f.cmd.Flags().Lookup("database").Value.String())
	if err != nil {
		return err
	}
	if impliesPostgres(f.cmd) {
		setting = config.NewDatabaseSetting(config.Postgres)
	} else if j.calibrated && !f.cmd.Flags().Changed("database") {
		setting = config.NewDatabaseSetting(j.profile.GetKind())
	}
	j.plan.Scenario = config.NewDefaultScenario(strategies.Tickets)
	if j.plan.Params.Apply(setting); j.calibrated && j.profile.GetKind() != j.plan.Params.Database {
		return fmt.Errorf("the profile measured %s, so it cannot be checked against %s", j.profile.GetKind().GetProductName(), j.plan.Params.Database.GetProductName())
	}
	return nil
}

func (f *calibrateFlags) run() error {
	outputFormat, err := f.format.parse()
	if err != nil {
		return err
	}
	if outputFormat != report.Table && outputFormat != report.JSON {
		return markInputError(fmt.Errorf("format: calibrate writes table or json, not %s", outputFormat))
	}
	j, err := f.buildJob()
	if err != nil {
		return markInputError(err)
	}
	var (
		measured bool
		accuracy calibrate.Accuracy
	)
	err = f.backend.runWithBackend(f.cmd.Context(), j, func(target backend.Backend) (err error) {
		if err = f.measure(j, target); err != nil || !f.check {
			measured = err == nil
			return err
		}
		bar := newProgressBar(f.cmd, "checking")
		defer bar.clear()
		f.options.Progress = bar.update
		accuracy, err = calibrate.Check(f.cmd.Context(), target, j.profile, f.options)
		return err
	})
	switch {
	case len(accuracy.Cells) > 0:
		return errors.Join(err, writeAccuracy(f.cmd.OutOrStdout(), outputFormat, accuracy))
	case measured && outputFormat == report.JSON:
		return errors.Join(err, newJSONEncoder(f.cmd.OutOrStdout()).Encode(j.profile))
	case measured:
		return errors.Join(err, toml.NewEncoder(f.cmd.OutOrStdout()).Encode(j.profile))
	}
	return err
}

func (f *calibrateFlags) measure(j *job, target backend.Backend) (err error) {
	if !j.calibrated {
		bar := newProgressBar(f.cmd, "calibrating")
		defer bar.clear()
		if j.profile, err = calibrate.Measure(f.cmd.Context(), target, f.length, bar.update); err != nil {
			return err
		}
	}
	if f.output == "" {
		return nil
	}
	return presets.SaveProfile(f.output, j.profile)
}
