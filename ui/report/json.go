package report

import (
	"encoding/json"
	"io"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/search"
)

// jsonDocument is the Report with extended results. It omits the command,
// so that equivalent command lines produce identical bytes.
type jsonDocument struct {
	result.Report
	Results []jsonResult `json:"results"`
	Title   string       `json:"title,omitempty"`
	Credit  string       `json:"credit,omitempty"`
	Sweep   *jsonSweep   `json:"sweep,omitempty"`
	Tune    *jsonTune    `json:"tune,omitempty"`
	Unmet   []string     `json:"unmet,omitempty"`
	Notices []string     `json:"notices,omitempty"`
}

type jsonResult struct {
	*result.Result
	// Cell counts from 1, in a sweep.
	Cell int `json:"cell,omitempty"`
	*jsonSolution
}

type jsonSweep struct {
	*search.Grid
	Finished int `json:"finished_cells"`
}

type jsonTune struct {
	Require         string        `json:"require"`
	Maximize        string        `json:"maximize,omitempty"`
	Met             bool          `json:"met"`
	StarvationLimit format.Millis `json:"starved_after_ms"`
	FrontLatency    string        `json:"front_latency"`
	Runs            int           `json:"runs"`
	Budget          format.Millis `json:"budget_ms,omitempty"`
	Decision        *jsonDecision `json:"decision,omitempty"`
	// SimulatedOnly holds the solutions that real servers did not run, so that Results never mixes backends.
	SimulatedOnly []jsonResult `json:"simulated_only,omitempty"`
}

// jsonDecision is present if a lane meets the goal.
type jsonDecision struct {
	Winner         string         `json:"winner"`
	Settings       string         `json:"settings"`
	Headroom       *jsonHeadroom  `json:"headroom,omitempty"`
	RunnerUp       string         `json:"runner_up,omitempty"`
	RunnerUpReason string         `json:"runner_up_reason,omitempty"`
	Advice         string         `json:"verify,omitempty"`
	Listing        result.Listing `json:"statements,omitzero"`
}

type jsonHeadroom struct {
	Parameter string `json:"parameter"`
	*search.Headroom
}

func buildDecisionJSON(t *search.Tuning) *jsonDecision {
	winner := &t.Solutions[0]
	decision := &jsonDecision{Winner: winner.GetResult().Label, Settings: search.FormatSettings(winner.Settings), RunnerUpReason: t.ExplainRunnerUp(), Listing: t.Listing}
	if t.Headroom != nil {
		decision.Headroom = &jsonHeadroom{t.Headroom.Param.Name, t.Headroom}
	}
	if len(t.Solutions) > 1 {
		decision.RunnerUp = t.Solutions[1].GetResult().Label
	}
	if lane, isFound := t.FindVerifyLane(winner); isFound {
		decision.Advice = lane.FormatAdvice()
	}
	return decision
}

type jsonSolution struct {
	Settings      string            `json:"settings"`
	Status        search.GoalStatus `json:"standing"`
	Met           bool              `json:"met"`
	Starved       bool              `json:"starved"`
	HasMargin     bool              `json:"margin"`
	Unmet         []string          `json:"unmet,omitempty"`
	FailureReason string            `json:"obstacle,omitempty"`
	SkipReason    string            `json:"skipped,omitempty"`
	ParetoFront   []search.Tradeoff `json:"front,omitempty"`
	Predicted     *result.Result    `json:"predicted,omitempty"`
}

func writeJSON(w io.Writer, doc *Document) error {
	if doc.Verification != nil {
		return encodeJSON(w, buildVerificationJSON(doc))
	}
	out := jsonDocument{Report: doc.Report, Results: []jsonResult{}, Title: doc.Title, Credit: doc.Credit, Unmet: doc.Unmet, Notices: doc.Notices}
	switch {
	case doc.Tuning != nil:
		out.addTuning(doc.Tuning)
	case doc.Sweep != nil:
		out.Sweep = &jsonSweep{doc.Sweep, len(doc.Sweep.Cells)}
		for i, cell := range doc.Sweep.Cells {
			out.addResults(cell.Results, i+1)
		}
	default:
		out.addResults(doc.Results, 0)
	}
	return encodeJSON(w, out)
}

func encodeJSON[T jsonDocument | jsonVerification](w io.Writer, out T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}

func (d *jsonDocument) addResults(results []result.Result, cell int) {
	for i := range results {
		d.Results = append(d.Results, jsonResult{Result: &results[i], Cell: cell})
	}
}

func (d *jsonDocument) addTuning(t *search.Tuning) {
	d.Tune = &jsonTune{Require: t.Require.String(), Met: t.IsMet(), StarvationLimit: t.StarvationLimit, FrontLatency: t.Latency.Name, Runs: t.Runs}
	if d.Tune.Budget = format.ToMillis(t.Budget); t.Maximize != nil {
		d.Tune.Maximize = t.Maximize.Name
	}
	if t.IsMet() {
		d.Tune.Decision = buildDecisionJSON(t)
	}
	for i := range t.Solutions {
		a := &t.Solutions[i]
		laneResult := jsonResult{Result: a.GetResult(), jsonSolution: &jsonSolution{
			Settings: search.FormatSettings(a.Settings), Status: a.Status, Met: a.IsMet(), Starved: a.Starved, HasMargin: a.HasMargin,
			Unmet: a.Unmet, FailureReason: a.FailureReason, SkipReason: a.SkipReason, ParetoFront: a.ParetoFront,
		}}
		if a.Real != nil && !t.IsOnServer() {
			laneResult.Predicted = &a.Simulated
		}
		if a.Real != nil || d.Servers.Simulated {
			d.Results = append(d.Results, laneResult)
		} else {
			d.Tune.SimulatedOnly = append(d.Tune.SimulatedOnly, laneResult)
		}
	}
}
