package chart

import (
	"cmp"
	"math"
	"slices"
)

// RoundUp is the smallest round number that is not below value. A terminal has too few rows to give half of them away, as 1-2-5 would.
func RoundUp(value float64) float64 {
	if !(value > 0) || math.IsInf(value, 0) {
		return 1
	}
	power := math.Pow10(int(math.Floor(math.Log10(value))))
	for _, step := range []float64{1, 1.5, 2, 3, 4, 6, 8} {
		if value <= step*power {
			return step * power
		}
	}
	return 10 * power
}

// FindPeak is the largest value of any series, or 0 if there is none.
func FindPeak(series []Series) (peak float64) {
	for _, s := range series {
		for _, value := range s.Values {
			if value > peak && !math.IsInf(value, 0) {
				peak = value
			}
		}
	}
	return peak
}

// FitAxis is the top of an axis that was at top and must now show peak. It grows at
// once, but shrinks only with headroom, so that a peak near a step does not make it oscillate.
func FitAxis(top, peak float64) float64 {
	const headroom, empty = 1.15, 100
	if peak == 0 {
		return cmp.Or(top, empty)
	}
	if peak > top || top == 0 {
		return RoundUp(peak)
	}
	return min(top, RoundUp(peak*headroom))
}

// isRound reports whether value is 1, 2, 2.5 or 5 times a power of ten.
func isRound(value float64) bool {
	digits := value / math.Pow10(int(math.Floor(math.Log10(value)+1e-9)))
	return slices.ContainsFunc([]float64{1, 2, 2.5, 5}, func(round float64) bool { return math.Abs(digits-round) < 1e-6 })
}

// IsPowerOfTen reports whether value is 1, 10, 100 or the like.
func IsPowerOfTen(value float64) bool {
	return value > 0 && value == math.Pow10(int(math.Round(math.Log10(value))))
}

// ToLogScale is the chart on a scale that runs between powers of ten.
func (c Chart) ToLogScale() Chart {
	// Values further below the peak than this many powers lie on the baseline.
	const maxDecades = 6
	peak := FindPeak(c.Series)
	if peak == 0 {
		return c
	}
	high := math.Ceil(math.Log10(peak))
	low := high - 1
	for _, s := range c.Series {
		for _, value := range s.Values {
			if value > 0 {
				low = max(min(low, math.Floor(math.Log10(value))), high-maxDecades)
			}
		}
	}
	c.Series = slices.Clone(c.Series)
	for i := range c.Series {
		values := slices.Clone(c.Series[i].Values)
		for x, value := range values {
			values[x] = max(math.Log10(value)-low, 0)
		}
		c.Series[i].Values = values
	}
	label := c.Label
	c.Top, c.wholeLabels, c.Label = high-low, true, func(power float64) string { return label(math.Pow10(int(math.Round(low + power)))) }
	return c
}
