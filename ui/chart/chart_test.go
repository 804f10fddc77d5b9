package chart

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lockscope/tests/proptest"
	"lockscope/ui/canvas"
)

const width, height = 30, 11

var points = GetPlotArea(canvas.New(width, height)).GetWidth() + 1

func renderRows(c Chart) []string {
	area := canvas.New(width, height)
	if c.Label == nil {
		c.Label = func(v float64) string { return fmt.Sprint(v) }
	}
	c.Draw(area)
	return strings.Split(area.Render([]string{"", "<1>", "<2>"}, nil), "\n")
}

func repeatValue(value float64) []float64 { return slices.Repeat([]float64{value}, points) }

func TestALineLiesOnTheRowOfItsLabel(t *testing.T) {
	for _, row := range renderRows(Chart{Top: 100, Series: []Series{{Values: repeatValue(60), Key: "k"}}}) {
		if labelled, drawn := strings.Contains(row, " 60┤"), strings.HasSuffix(row, "──k"); labelled != drawn {
			t.Errorf("label and line are apart: %q", row)
		}
	}
}

func TestOverlappingLinesBothShow(t *testing.T) {
	top := renderRows(Chart{Top: 1, Series: []Series{{Values: repeatValue(1), Style: 1, Key: "a", KeyStyle: 2}, {Values: repeatValue(1), Style: 2, Key: "b", KeyStyle: 1}}})[0]
	for _, expected := range []string{"<1>─", "<2>─", "a", "<1>b"} {
		if !strings.Contains(top, expected) {
			t.Errorf("no %q in %q", expected, top)
		}
	}
}

func TestAValueNearAnExactRowIsDotted(t *testing.T) {
	for value, expected := range map[float64]struct {
		row   int
		glyph string
	}{100: {0, solidGlyph}, 97: {0, dottedGlyph}, 0.5: {height - 1, dottedGlyph}, 0: {height - 1, solidGlyph}} {
		drawn := renderRows(Chart{Top: 100, ExactTop: true, ExactBottom: true, Series: []Series{{Values: repeatValue(value), Key: "k"}}})
		if !strings.HasSuffix(drawn[expected.row], expected.glyph+"k") {
			t.Errorf("%v is not drawn with %s on row %d:\n%s", value, expected.glyph, expected.row, strings.Join(drawn, "\n"))
		}
	}
}

func TestNoValueIsDrawnBesideADistantLabel(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		top, steps := RoundUp(rapid.Float64Range(1, 900).Draw(t, "peak")), rapid.IntRange(2, 30).Draw(t, "steps")
		value, area := top*rapid.Float64Range(0, 1).Draw(t, "fraction"), canvas.New(width, steps+1)
		Chart{Top: top, ExactTop: true, ExactBottom: true, Label: func(v float64) string { return fmt.Sprint(v) }, Series: []Series{{Values: repeatValue(value), Key: "k"}}}.Draw(area)
		for row := range strings.SplitSeq(area.Render([]string{""}, nil), "\n") {
			var label float64
			if _, err := fmt.Sscanf(row, "%g┤", &label); err == nil && strings.HasSuffix(row, "k") && math.Abs(label-value) > 1.001*top*max(0.5/float64(steps), 0.1) {
				t.Fatalf("%v is drawn on the row %q", value, row)
			}
		}
	})
}

func TestKeysWithoutColourDoNotReadAsANumber(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		c := Chart{Top: 2, KeysOnLines: true, Label: func(float64) string { return "" }}
		for i, value := range rapid.SliceOfN(rapid.IntRange(0, 2), 1, 9).Draw(t, "values") {
			c.Series = append(c.Series, Series{Values: repeatValue(float64(value)), Key: fmt.Sprint(i + 1)})
		}
		if drawn := strings.Join(renderRows(c), "\n"); adjacentDigits.MatchString(drawn) {
			t.Fatalf("two keys touch:\n%s", drawn)
		}
	})
}

var adjacentDigits = regexp.MustCompile(`\d\d`)

func TestASpikeShowsAndAGapStaysEmpty(t *testing.T) {
	values := repeatValue(0)
	values[3] = 10
	copy(values[8:14], repeatValue(math.NaN()))
	drawn := renderRows(Chart{Top: 10, Series: []Series{{Values: values, Key: "k"}}})
	if !strings.Contains(drawn[0], "╭╮") || !strings.Contains(drawn[height-1], "╴     ╶") {
		t.Errorf("no spike or no gap:\n%s", strings.Join(drawn, "\n"))
	}
}

func TestALogarithmicScaleRunsBetweenPowersOfTen(t *testing.T) {
	c := Chart{Label: func(v float64) string { return fmt.Sprint(v) }, Series: []Series{{Values: repeatValue(20), Key: "a"}, {Values: repeatValue(100), Key: "b"}, {Values: repeatValue(700), Key: "c"}}}
	drawn := renderRows(c.ToLogScale())
	if !strings.HasPrefix(drawn[0], " 1000┤") || !strings.HasPrefix(drawn[5], "  100┤─") || !strings.HasPrefix(drawn[10], "   10┤") {
		t.Errorf("wrong scale:\n%s", strings.Join(drawn, "\n"))
	}
}

func TestNoValueOverwritesTheAxis(t *testing.T) {
	value := rapid.OneOf(rapid.Float64Range(-10, 1e12), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}))
	proptest.Check(t, func(t *rapid.T) {
		c := Chart{Series: []Series{{Values: rapid.SliceOfN(value, 0, points).Draw(t, "values"), Key: "k"}}, Label: func(float64) string { return "" }}
		if c.Top = RoundUp(FindPeak(c.Series)); rapid.Bool().Draw(t, "log") {
			c = c.ToLogScale()
		}
		for _, row := range renderRows(c) {
			if axis := []rune(row)[labelWidth]; axis != '│' && axis != '┤' {
				t.Fatalf("the axis is broken in %q", row)
			}
		}
	})
}

func TestFitAxisCoversThePeakAndIsIdempotent(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		top := 0.0
		for _, peak := range rapid.SliceOf(rapid.Float64Range(0.001, 1e9)).Draw(t, "peaks") {
			if top = FitAxis(top, peak); top < peak || top > 2*peak || FitAxis(top, peak) != top {
				t.Fatalf("top %v for peak %v", top, peak)
			}
		}
	})
}

func TestFitAxisHasHysteresis(t *testing.T) {
	if top := FitAxis(FitAxis(0, 101), 99); top != 150 {
		t.Errorf("the axis went back to %v", top)
	}
}
