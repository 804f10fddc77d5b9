package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/format"
	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/engine/servers"
	"lockscope/engine/sim"
	"lockscope/ui/report"
)

type runFlags struct {
	cmd      *cobra.Command
	length   *lengthFlags
	format   *formatFlag
	backend  *backendFlags
	scenario *scenarioFlags
	require  *requireFlag
	record   string
}

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [PRESET | SCRIPT.sql]",
		Short: "Measure a scenario without the screen",
		Example: `  lockscope run --users 200 --work 5ms --strategies all
  lockscope run --backend local --duration 5s --repeat 3 --format json
  lockscope run --strategies pessimistic --require 'success>=99%,p95<1s'
  lockscope run lease-expiry --format html > lease-expiry.html`,
	}
	f := &runFlags{cmd: cmd, length: addLengthFlags(cmd), format: addFormatFlag(cmd)}
	f.require = addRequireFlag(cmd)
	addRecordFlag(cmd, &f.record)
	f.backend, f.scenario = addBackendFlags(cmd), addScenarioFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.run(args) }
	return cmd
}

func addRecordFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "record", "", "write the run to this new `file`, for lockscope replay")
}

func (f *runFlags) run(args []string) error {
	outputFormat, err := f.format.parse()
	if err != nil {
		return err
	}
	j, err := f.scenario.buildJob(args)
	if err != nil {
		return err
	}
	if err := f.length.apply(&j.plan); err != nil {
		return err
	}
	if err := j.plan.Validate(); err != nil {
		return markInputError(err)
	}
	requirement, err := f.require.apply(&j.plan)
	if err != nil {
		return err
	}

	doc := report.Document{Title: j.preset.Title, Credit: j.preset.Credit, Command: formatCommandLine(f.cmd, args)}
	runErr := f.measure(j, &doc.Report)
	if len(doc.Results) == 0 {
		return runErr
	}
	doc.Servers.ApplyServerSettings(&j.plan.Params)
	j.noteUnusedFlags(j.plan.ListUnused(j.layers.Flags))
	if runErr != nil {
		j.notices = append(j.notices, "the run was cut short; these are the results that it had")
	} else {
		doc.Unmet = append(listMisses(requirement, doc.Results), j.listMissedExpectations(doc.Report)...)
	}
	doc.Notices, doc.Captions = j.notices, j.buildCaptions(doc.Report)
	return finishReport(f.cmd, outputFormat, doc, runErr)
}

func (f *runFlags) measure(j *job, results *result.Report) error {
	if recorded, err := f.backend.fallBackToRecording(j); recorded != nil || err != nil {
		if err == nil {
			*results, err = recorded.LoadReport()
		}
		return err
	}
	if err := checkNewFile(f.record); err != nil {
		return err
	}
	return f.backend.runWithBackend(f.cmd.Context(), j, func(target backend.Backend) (err error) {
		plan, bar := j.plan, newProgressBar(f.cmd, "running")
		defer bar.clear()
		plan.Progress = bar.update
		if f.record == "" {
			*results, err = engine.Run(f.cmd.Context(), target, plan)
			return err
		}
		writer, err := recording.Create(f.record, recording.Header{Title: j.preset.Title, Backend: target.GetInfo(), Seed: plan.Seed})
		if err != nil {
			return err
		}
		*results, err = engine.RunWithSamples(f.cmd.Context(), target, plan, writer.WriteRunSample)
		for _, caption := range j.preset.RenderCaptions(*results) {
			writer.WriteCaption(caption)
		}
		writer.WriteReport(*results)
		return errors.Join(err, writer.Close())
	})
}

// checkNewFile rejects, before any work is done, a path that would replace a file.
func checkNewFile(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return markInputError(fmt.Errorf("%s exists already; remove it or choose another name", format.Quote(path)))
	}
	return nil
}

// fallBackToRecording handles a preset that the simulator cannot run. With no backend
// named it selects local servers if they are installed, and otherwise returns the preset's recording.
func (f *backendFlags) fallBackToRecording(j *job) (*recording.Recording, error) {
	if name, err := f.resolveName(); err != nil || name != sim.Name || !j.preset.HasRecording() {
		return nil, err
	}
	if !f.cmd.Flags().Changed("backend") && servers.CanStartLocal(j.plan.Params.Database) {
		f.backend.text = servers.LocalName
		return nil, nil
	}
	if changes := j.preset.DescribeChanges(j.plan, j.layers.Profile); changes != "" {
		return nil, markInputError(fmt.Errorf("with no server, %s can only play its recording, which cannot change (%s); use --backend local or --mysql", j.preset.Name, changes))
	}
	j.notices = append(j.notices, "this is a recording of a real MySQL run, not a live one; to run it live, use --backend local or --mysql")
	return j.preset.OpenRecording()
}

// buildCaptions returns none if flags have changed the preset, because its text may no longer apply.
func (j *job) buildCaptions(results result.Report) map[int]string {
	captions := map[int]string{}
	if j.preset.DescribeChanges(j.plan, j.layers.Profile) == "" {
		for _, caption := range j.preset.RenderCaptions(results) {
			captions[caption.Step] = strings.Join(strings.Fields(caption.Text), " ")
		}
	}
	return captions
}

func (j *job) listMissedExpectations(results result.Report) (misses []string) {
	if len(j.preset.Check(results)) == 0 {
		return nil
	}
	if changes := j.preset.DescribeChanges(j.plan, j.layers.Profile); changes != "" {
		j.notices = append(j.notices, "the preset's expectations were skipped, because flags changed it: "+changes)
		return nil
	}
	for _, finding := range j.preset.ListUnmet(results) {
		misses = append(misses, finding.String())
	}
	return misses
}
