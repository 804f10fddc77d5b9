package search

import (
	"cmp"
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

// A lane is past its knee once its mean latency is this many times that of a request that
// never waits, or once its success rate is under this. M/M/1 gets there at 67% load, M/D/1 at 80%.
const (
	KneeLatencyFactor = 3
	KneeSuccessRate   = format.NullFloat(0.99)
)

// Knee is one lane's latency as a function of arrival rate, with the prediction of queueing theory.
type Knee struct {
	Label string `json:"label"`
	// OtherSettings is the formatted values of the other axes.
	OtherSettings string `json:"where,omitempty"`
	// Rate is the last swept rate before the knee, or NaN if the knee lies outside the sweep.
	Rate format.NullFloat `json:"rate"`
	// Passed is whether any rate swept is past the knee.
	Passed bool `json:"passed"`
	// Servers and Service define the M/M/c queue: the lane's bottleneck, measured at the lowest rate.
	Servers int           `json:"servers"`
	Service format.Millis `json:"service_ms"`
	// Capacity is the rate at which that queue saturates.
	Capacity format.NullFloat `json:"capacity"`
	Violated bool             `json:"violated"`
	Unsafe   bool             `json:"unsafe"`
	Points   []KneePoint      `json:"points"`
}

// KneePoint is the mean latency at one rate. Model is NaN at or above capacity.
type KneePoint struct {
	Rate     format.NullFloat `json:"rate"`
	Measured format.Millis    `json:"measured_ms"`
	Model    format.Millis    `json:"model_ms"`
	Violated bool             `json:"violated"`
}

func (g Grid) findKnees() (knees []Knee) {
	axis := FindAxis(g.Axes, config.MustFindParam("rate"))
	if axis < 0 {
		return nil
	}
	type line struct {
		otherSettings string
		lane          int
	}
	var order []line
	lines := map[line][]*result.Result{}
	for _, cell := range g.Cells {
		otherSettings := FormatSettings(slices.Delete(slices.Clone(cell.Settings), axis, axis+1))
		for lane := range cell.Results {
			key, laneResult := line{otherSettings, lane}, &cell.Results[lane]
			if laneResult.Params.Load != config.Open || laneResult.Params.Rate != cell.Settings[axis].Value {
				continue
			}
			if lines[key] == nil {
				order = append(order, key)
			}
			lines[key] = append(lines[key], laneResult)
		}
	}
	for _, key := range order {
		if knee, found := findKnee(lines[key]); found {
			knee.OtherSettings = key.otherSettings
			knees = append(knees, knee)
		}
	}
	return knees
}

func findKnee(results []*result.Result) (knee Knee, found bool) {
	results = slices.DeleteFunc(results, func(r *result.Result) bool { return !r.Latency.Mean.IsKnown() })
	if len(results) < 2 {
		return knee, false
	}
	slices.SortFunc(results, func(a, b *result.Result) int { return cmp.Compare(a.Params.Rate, b.Params.Rate) })
	lowestRate := results[0]
	unqueued := lowestRate.Time[strategies.Working] + lowestRate.Time[strategies.OnNetwork]
	knee = Knee{Label: lowestRate.Label, Rate: format.NaN(), Servers: lowestRate.Queueing.Servers, Service: lowestRate.Queueing.Service}
	knee.Capacity = lowestRate.Queueing.GetCapacity()
	for i, r := range results {
		rate := r.Params.Rate
		model := unqueued + result.ComputeMeanWait(rate, knee.Servers, knee.Service)
		violated := r.Audit.Verdict == result.Violated
		knee.Points = append(knee.Points, KneePoint{format.NullFloat(rate), r.Latency.Mean, model, violated})
		knee.Violated, knee.Unsafe = knee.Violated || violated, knee.Unsafe || r.Safety == result.Unsafe
		if !knee.Passed && (r.Latency.Mean > KneeLatencyFactor*unqueued || r.SuccessRate < KneeSuccessRate || r.Queueing.Overloaded) {
			if knee.Passed = true; i > 0 {
				knee.Rate = knee.Points[i-1].Rate
			}
		}
	}
	return knee, true
}

// FormatSettings formats settings as space-separated name=value pairs.
func FormatSettings(settings []config.Setting) string {
	text := fmt.Sprint(settings)
	return text[1 : len(text)-1]
}
