package ui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/search"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
	"lockscope/ui/panel"
)

// BenchmarkFrame times drawing each view from nothing: at the defaults after a minute, and with
// the most lanes, ten times the users and ten minutes of history, all of it on the graphs.
func BenchmarkFrame(b *testing.B) {
	const maxZoom = 10 // ZoomView clamps it
	var lanes []string
	for retries := range config.MaxLanes {
		lanes = append(lanes, fmt.Sprintf("%s:retries=%d", []string{"optimistic", "redis-spin"}[retries%2], retries+1))
	}
	defaults := uitest.SimulateUntil(config.NewDefaultScenario(config.GetWorkload(nil)), time.Minute)
	tenfold := extendHistory(uitest.SimulateUntil(uitest.ParseScenario(strings.Join(lanes, ","), "users=500"), 10*time.Second))
	for _, input := range []struct {
		name                string
		snapshot            result.Snapshot
		width, height, zoom int
	}{
		{"defaults-120x40", defaults, 120, 40, 0},
		{"tenfold-120x40", tenfold, 120, 40, maxZoom},
		{"tenfold-200x60", tenfold, 200, 60, maxZoom},
	} {
		for index, view := range panel.NewViews().All {
			b.Run(input.name+"/"+view.GetTitle(), func(b *testing.B) {
				d := newStaticDriver(b, input.snapshot, controller.Options{})
				d.state.HasSimulator, d.state.Forecast = true, newSteepForecast(input.snapshot.Scenario, d.state.GetParam())
				d.views.ZoomView(input.zoom)
				d.views.ShowView(d.views.All[index])
				d.resize(input.width, input.height)
				b.ReportAllocs()
				for b.Loop() {
					d.frame = ""
					d.View()
				}
			})
		}
	}
}

// extendHistory repeats each lane's history until it is as long as a session keeps.
func extendHistory(snapshot result.Snapshot) result.Snapshot {
	for i := range snapshot.Lanes {
		history := snapshot.Lanes[i].History
		history = slices.Repeat(history, int(result.HistoryLength/result.SamplePeriod)/len(history))
		for n := range history {
			history[n].At = time.Duration(n+1) * result.SamplePeriod
		}
		snapshot.Lanes[i].History = history
	}
	snapshot.Now = result.HistoryLength
	return snapshot
}

// newSteepForecast has curves that cross the whole height, which costs the most to draw.
func newSteepForecast(s config.Scenario, param *config.Param) *controller.Forecast {
	f := &controller.Forecast{Param: param, Done: true}
	for _, lane := range s.Lanes {
		curve := search.Curve{Lane: lane}
		stops := param.ListStops()
		for i, stop := range stops {
			share := format.NullFloat(i) / format.NullFloat(len(stops)-1)
			curve.Points = append(curve.Points, search.Point{Value: stop, Success: share, P95: format.Millis(stop), Throughput: 100 * share})
		}
		f.Curves = append(f.Curves, curve)
	}
	return f
}
