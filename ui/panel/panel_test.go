package panel

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/tests/proptest"
	"lockscope/ui/canvas"
	"lockscope/ui/internal/uitest"
	"lockscope/ui/widget"
)

func TestGraphsKeepTheWorstOfEachColumn(t *testing.T) {
	var history []result.Point
	for at := result.SamplePeriod; at <= time.Minute; at += result.SamplePeriod {
		history = append(history, result.Point{At: at, P95: 10})
	}
	history[100].P95, history[200].P95 = 999, format.Millis(format.NaN())
	values := fmt.Sprint(newTimeAxis(time.Minute, time.Minute, result.HistoryLength, 15).downsampleHistory(history, metrics[1]))
	if expected := "[NaN 10 10 10 10 10 10 999 10 10 10 10 10 NaN 10 10]"; values != expected {
		t.Errorf("values = %s, expected %s", values, expected)
	}
}

func TestTheTimelineNeverShowsTwoHoldersOfAnExactLock(t *testing.T) {
	timeline := uitest.SimulateUntil(uitest.ParseScenario("pessimistic", "users=20"), 5*time.Second).Lanes[0].Timeline
	for _, step := range columnDurations {
		const columns = 100
		holders := make([]int, columns)
		for _, spans := range timeline.Rows {
			for x, activity := range sampleActivities(spans, timeline.Now-columns*step, step, columns) {
				if isHolding(activity) {
					holders[x]++
				}
			}
		}
		if count := slices.Max(holders); count != 1 {
			t.Errorf("at most %d holders with columns of %s, expected 1", count, step)
		}
	}
}

func TestShortFormsFitTheirColumns(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		time := format.Millis(rapid.Float64Range(0.01, 9e6).Draw(t, "milliseconds"))
		short := formatShortTime(time)
		if read := uitest.Must(format.ParseDuration(short)); len(short) > 5 || (read-time.Duration()).Abs() > time.Duration()/15 {
			t.Fatalf("%v became %q", float64(time), short)
		}
		if short := formatShortNumber(rapid.Float64Range(0, 9.9e6).Draw(t, "rate")); len(short) > 4 {
			t.Fatalf("%q is too long", short)
		}
	})
}

// A value that is wider than its column would overwrite the figure on its left.
func TestEveryScoreboardValueFitsItsColumn(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		drawNumber := func(name string, largest float64) float64 { return rapid.Float64Range(0, largest).Draw(t, name) }
		share, duration := format.NullFloat(drawNumber("share", 1)), format.Millis(drawNumber("milliseconds", 9e6))
		r := result.Result{
			SuccessRate: share, SoldOutShare: share, OldestWait: duration, Measured: duration,
			Throughput: format.NullFloat(drawNumber("throughput", 9.9e6)), Amplification: format.NullFloat(drawNumber("attempts", 1e4)),
		}
		r.Latency.P95, r.Latency.P99 = duration, duration
		r.Failed[rapid.IntRange(0, len(r.Failed)-1).Draw(t, "cause")] = 1
		for _, c := range columns {
			if text := c.formatValue(&r); canvas.MeasureWidth(text) >= c.width {
				t.Fatalf("%q leaves no gap in the column %q of width %d", text, c.title, c.width)
			}
		}
	})
}

func TestAFieldKeepsItsWholeValue(t *testing.T) {
	for width, expected := range map[int]string{28: "serialization failures  2008", 24: "serialization fail… 2008"} {
		if text := widget.FormatField("serialization failures", "2008", width).GetText(); text != expected {
			t.Errorf("at width %d the field is %q, expected %q", width, text, expected)
		}
	}
}

func TestShortLabelsAreDistinct(t *testing.T) {
	labels := []string{
		"optimistic", "optimistic (pinned)", "optimistic:users=100 (pinned)", "optimistic:retries=30", "optimistic:retries=100",
		"optimistic:jitter=fixed", "optimistic:jitter=decorrelated", "redis-pubsub:lease-time=0", "redis-pubsub:lease-time=5ms",
	}
	seen := map[string]bool{}
	for _, label := range labels {
		short := shortenLabel(label, labels, minLabelWidth)
		if seen[short] || canvas.MeasureWidth(short) > minLabelWidth {
			t.Errorf("%q became %q", label, short)
		}
		seen[short] = true
	}
}

func TestTheTimelineShowsBackToBackPurchases(t *testing.T) {
	const step = 10 * time.Millisecond
	spans := []result.Span{{Activity: result.Holding}, {Start: 15 * time.Millisecond, Activity: result.Bought}, {Start: 15 * time.Millisecond, Activity: result.Holding}}
	if row := sampleActivities(spans, 0, step, 3); !slices.Equal(row, []result.Activity{result.Holding, boughtAndHolding, result.Holding}) {
		t.Errorf("activities = %v", row)
	}
}

func TestShortLabelsSayWhatDiffers(t *testing.T) {
	for _, lanes := range [][][2]string{
		{{"pessimistic", "pessimistic"}, {"pessimistic:resends=3", "resends=3"}, {"pessimistic:resends=3:admit=4:admit-timeout=100ms", "pess…:admit=4"}},
		{{"pessimistic", "pessimistic"}, {"pessimistic:read-pool=2", "read-pool=2"}, {"pessimistic:admit=5", "pess…:admit=5"}},
		{{"optimistic:mistake=retry-in-transaction", "retry-in-tra…"}, {"optimistic:mistake=retry-in-transaction:isolation=read-committed", "read-committ…"}, {"optimistic", "optimistic"}},
		{{"redis-pubsub:pool=9:wait-time=500ms", "wait-t…=500ms"}, {"redis-pubsub:pool=9:wait-time=1s", "wait-time=1s"}, {"skip-locked:stock=seats", "skip-locked:…"}},
	} {
		var labels []string
		for _, lane := range lanes {
			labels = append(labels, lane[0])
		}
		for _, lane := range lanes {
			if actual := shortenLabel(lane[0], labels, minLabelWidth); actual != lane[1] {
				t.Errorf("%q became %q, expected %q", lane[0], actual, lane[1])
			}
		}
	}
}
