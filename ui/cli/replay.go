package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"lockscope/engine/config"
	"lockscope/engine/recording"
	"lockscope/engine/sim"
	"lockscope/presets"
	"lockscope/ui/report"
)

type replayFlags struct {
	exploreFlags
	format *formatFlag
}

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Play a recording, or print its report; it needs no server",
		Long: `Play a recording that --record made, or with --format print its report. Neither needs a server.
From any moment, c carries on live with the settings of that moment, on the backend that the flags name.`,
		Example: `  lockscope run --backend local --record sale.rec
  lockscope replay sale.rec
  lockscope replay sale.rec --format html > sale.html`,
		Args: cobra.ExactArgs(1),
	}
	f := &replayFlags{format: addFormatFlag(cmd)}
	cmd.Flags().Lookup("format").DefValue = "" // without the flag, replay opens the screen
	f.cmd, f.backend, f.scenario = cmd, addBackendFlags(cmd), &scenarioFlags{cmd: cmd}
	addASCIIFlag(cmd, &f.ascii)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.run(args) }
	return cmd
}

func (f *replayFlags) run(args []string) (err error) {
	outputFormat, err := f.format.parse()
	if err != nil {
		return err
	}
	recorded, err := recording.Open(args[0])
	if err != nil {
		return markInputError(err)
	}
	defer func() { err = errors.Join(err, recorded.Close()) }()
	if !f.cmd.Flags().Changed("format") {
		return f.play(recorded)
	}
	doc := report.Document{Title: recorded.GetTitle(), Command: formatCommandLine(f.cmd, args)}
	if doc.Report, err = recorded.LoadReport(); err != nil {
		return markInputError(err)
	}
	if len(doc.Results) == 0 {
		return markInputError(errors.New("the recorded run ended before it had any results"))
	}
	doc.Notices = []string{"these are the results of a recorded run"}
	if !recorded.IsComplete() {
		doc.Notices = []string{"these are the results of a recorded run that was cut short, up to its last second"}
	}
	last, _ := recorded.GetSnapshotAt(recorded.GetDuration())
	doc.Lanes, doc.Marks = last.Lanes, last.Marks
	return writeReport(f.cmd, outputFormat, doc)
}

func (f *replayFlags) play(recorded *recording.Recording) error {
	first, _ := recorded.GetSnapshotAt(0)
	j := &job{preset: &presets.Preset{}, profile: sim.DefaultProfile(), plan: config.Plan{Scenario: first.Scenario, Seed: first.Seed}}
	options, err := f.buildOptions(j)
	if err != nil {
		return err
	}
	if err := checkTerminal(f.cmd, "lockscope replay FILE --format table"); err != nil {
		return err
	}
	options.Preset, options.Replay = nil, recorded
	return runExplorer(f.cmd, options)
}
