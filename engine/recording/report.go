package recording

import (
	"cmp"

	"lockscope/engine/result"
)

// interruptedNote is added to results that had no drain and no final audit.
const interruptedNote = "the recorded run was cut short: these figures are from its last recorded second, before any final audit"

// LoadReport returns the results of the original run. For a killed run, they cover up to its last recorded second.
func (r *Recording) LoadReport() (result.Report, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	read := r.buildPartialReport
	if r.IsComplete() {
		read = r.loadStoredReport
	}
	report, err := read()
	if err != nil {
		return result.Report{}, newCorruptionError(r.GetDuration(), err)
	}
	return report, nil
}

func (r *Recording) loadStoredReport() (result.Report, error) {
	stored, err := loadBody[storedReport](r.source, *r.index.report)
	report := stored.Report
	report.Results = make([]result.Result, len(stored.Results))
	for i, laneResult := range stored.Results {
		report.Results[i] = result.Result(laneResult)
	}
	_, last, lastErr := r.loadScenario(r.index.configurations[len(r.index.configurations)-1].location)
	rebindReport(&report, &last.Params)
	return report, cmp.Or(err, lastErr, r.restoreOverrides(report.Results))
}

// restoreOverrides takes each result's overrides from the recorded lane that produced it. The last configuration with its label counts.
func (r *Recording) restoreOverrides(results []result.Result) error {
	configurations := r.index.configurations
	for _, entry := range configurations[max(0, len(configurations)-maxResults):] {
		_, scenario, err := r.loadScenario(entry.location)
		if err != nil {
			return err
		}
		for _, lane := range scenario.Lanes {
			label := lane.FormatLabel(scenario.Params)
			for i := range results {
				if results[i].Label == label {
					results[i].Overrides = lane.Overrides
				}
			}
		}
	}
	return nil
}

// buildPartialReport uses the end of each step of a headless run, or the last sample of a session.
func (r *Recording) buildPartialReport() (result.Report, error) {
	last, headless, err := r.buildSnapshot(r.GetDuration())
	if err != nil {
		return result.Report{}, err
	}
	report := last.BuildReport()
	if headless {
		if report, err = r.mergeStepReports(); err != nil {
			return report, err
		}
	}
	for i := range report.Results {
		report.Results[i].Notes = append(report.Results[i].Notes, interruptedNote)
	}
	return report, nil
}

func (r *Recording) mergeStepReports() (report result.Report, err error) {
	configurations := r.index.configurations
	for i := 0; i < min(len(configurations), maxParts) && len(report.Results) < maxResults; i++ {
		end := r.GetDuration()
		if i+1 < len(configurations) {
			end = configurations[i+1].at - 1
		}
		snapshot, _, err := r.buildSnapshot(end)
		if err != nil {
			return report, err
		}
		if step := snapshot.BuildReport(); i == 0 {
			report = step
		} else {
			report.Results = append(report.Results, step.Results...)
		}
	}
	return report, nil
}
