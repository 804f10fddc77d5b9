package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/ui/report"
)

// requireFlag makes the exit code of a run or a sweep depend on a requirement.
type requireFlag struct {
	cmd  *cobra.Command
	text string
}

func addRequireFlag(cmd *cobra.Command) *requireFlag {
	f := &requireFlag{cmd: cmd}
	cmd.Flags().StringVar(&f.text, "require", "", "exit 3 unless every lane meets these `conditions` and is neither violated nor unsafe: 'success>=99%,p95<500ms'")
	return f
}

// apply parses the requirement, which is nil without the flag, and has the plan collect the requests that it needs.
func (f *requireFlag) apply(plan *config.Plan) (result.Requirement, error) {
	if !f.cmd.Flags().Changed("require") {
		return nil, nil
	}
	requirement, err := parseRequirement(f.text)
	plan.MinRequests, plan.MaxSettlingRequests = requirement.CountRequiredRequests(), config.DefaultSettlingRequests
	return requirement, err
}

func parseRequirement(text string) (result.Requirement, error) {
	requirement, err := result.ParseRequirement(text)
	if err != nil {
		return nil, markInputError(fmt.Errorf("require: %w", err))
	}
	return requirement, nil
}

func listMisses(requirement result.Requirement, results []result.Result) (misses []string) {
	for i := 0; i < len(results) && requirement != nil; i++ {
		laneResult := &results[i]
		name := laneResult.Label
		if laneResult.Step > 0 {
			name = fmt.Sprintf("step %d, %s", laneResult.Step, name)
		}
		for _, miss := range requirement.Check(laneResult) {
			misses = append(misses, name+": "+miss)
		}
	}
	return misses
}

// finishReport writes the document, and returns the error that decides the exit code. Each miss is said once: in a
// document that people read away from the terminal, and otherwise in that error.
func finishReport(cmd *cobra.Command, outputFormat report.Format, doc report.Document, runErr error) error {
	misses := doc.Unmet
	if outputFormat == report.Table && runErr == nil {
		doc.Unmet = nil
	}
	if err := errors.Join(runErr, writeReport(cmd, outputFormat, doc)); err != nil {
		return err
	}
	if err := checkFaultsWereDue(doc.Results); err != nil || len(misses) == 0 {
		return err
	}
	if outputFormat.IsDocument() {
		return newUnmetError()
	}
	return newUnmetError(misses...)
}

// checkFaultsWereDue rejects a request count that ended the run before a fault, which is known only afterwards.
func checkFaultsWereDue(results []result.Result) error {
	for _, laneResult := range results {
		for _, fault := range laneResult.Faults {
			if fault.Status == result.FaultNotDue {
				return markInputError(fmt.Errorf("%s: %s; give more requests, or no length", laneResult.Label, fault.Explain()))
			}
		}
	}
	return nil
}
