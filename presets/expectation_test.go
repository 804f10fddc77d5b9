package presets

import (
	"fmt"
	"testing"

	"lockscope/engine/format"
	"lockscope/engine/result"
)

func newResult(step int, label string, p95, contention float64, verdict result.Verdict) result.Result {
	return result.Result{
		Step: step, Label: label, Latency: result.Latency{P95: format.Millis(p95)}, Contention: format.NullFloat(contention),
		SuccessRate: format.NaN(), Audit: result.Audit{Verdict: verdict},
	}
}

const twoLanes = "version = 1\nlanes = ['mutex', 'none:users=1:pool=2']\n"

func TestExpectationsPassAndFail(t *testing.T) {
	report := result.Report{Results: []result.Result{
		newResult(1, "mutex", 10, 0, result.Exact),
		newResult(2, "mutex", 100, 0, result.Exact), newResult(2, "none:users=1:pool=2", 20, 0, result.Violated),
	}}
	for expectation, expected := range map[string]string{
		"p95(mutex) <= 100ms":                   "[]",
		"P95 ( Mutex ) ≥ 0.1 s":                 "[]",
		"p95(mutex) < 100ms":                    "[step 2: expected p95(mutex) < 100ms; measured 100ms]",
		"p95(mutex) > 4.5 * p95(none)":          "[]",
		"p95(mutex) > 5 * p95(none:pool=2)":     "[step 2: expected p95(mutex) > 5 * p95(none:pool=2); measured 100ms against 20ms]",
		"p95(mutex) = 10 * p95(mutex, step 1)":  "[]",
		"p95(mutex) < p95(mutex, step 1)":       "[step 2: expected p95(mutex) < p95(mutex, step 1); measured 100ms against 10ms]",
		"verdict(none) == Violated":             "[]",
		"verdict(all) = exact":                  "[step 2: expected verdict(none:users=1:pool=2) = exact; measured violated]",
		"success(mutex) >= 0%":                  "[step 2: expected success(mutex) >= 0%; measured -]",
		"p95(none, step 1) < 1s":                "[step 2: expected p95(none, step 1) < 1s; measured -]",
		"p95(mutex) > 0.01 * p95(none, step 1)": "[step 2: expected p95(mutex) > 0.01 * p95(none, step 1); measured 100ms against -]",
	} {
		p := must(parseText(twoLanes + "[[steps]]\n[[steps]]\nexpect = '" + expectation + "'"))
		if actual := fmt.Sprint(p.ListUnmet(report)); actual != expected {
			t.Errorf("%s: got %s", expectation, actual)
		}
	}
}

func TestTopLevelExpectationsWithoutSteps(t *testing.T) {
	p := must(parseText("version = 1\nlanes = 'none'\nduration = '1s'\nexpect = ['verdict(none) = exact', 'success(none) = 100%']"))
	if actual := fmt.Sprint(p.ListUnmet(simulatePlan(t, p.BuildPlan(Layers{})))); actual != "[expected verdict(none) = exact; measured violated]" {
		t.Error(actual)
	}
}

func TestCaptionUsesLastCrossover(t *testing.T) {
	p := must(parseText(twoLanes + "[[steps]]\n[[steps]]\n[[steps]]\n[[steps]]\ncaption = '{contention(mutex) when p95(mutex) > p95(none)}'"))
	for expected, p95s := range map[string][4]float64{"3.0": {60, 40, 60, 70}, "1.0": {60, 60, 60, 60}, "-": {60, 60, 60, 40}} {
		var report result.Report
		for i, p95 := range p95s {
			report.Results = append(report.Results, newResult(i+1, "mutex", p95, float64(i+1), result.Exact), newResult(i+1, "none:users=1:pool=2", 50, 0, result.Exact))
		}
		if actual := p.RenderCaptions(report)[3].Text; actual != expected {
			t.Errorf("%v: got %s, expected %s", p95s, actual, expected)
		}
	}
}
