package format

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

// NullFloat is a measured number. NaN, which JSON shows as null, means that nothing was measured.
type NullFloat float64

// NaN returns the NullFloat for no measurement.
func NaN() NullFloat { return NullFloat(math.NaN()) }

// IsKnown reports whether there is a measurement.
func (f NullFloat) IsKnown() bool { return !math.IsNaN(float64(f)) && !math.IsInf(float64(f), 0) }

// MarshalJSON keeps six significant digits, more than any measurement here has.
func (f NullFloat) MarshalJSON() ([]byte, error) {
	if !f.IsKnown() {
		return []byte("null"), nil
	}
	text := strconv.AppendFloat(make([]byte, 0, 16), float64(f), 'g', 6, 64)
	if !slices.Contains(text, 'e') {
		return text, nil
	}
	rounded, err := strconv.ParseFloat(string(text), 64)
	return strconv.AppendFloat(nil, rounded, 'f', -1, 64), err
}

// UnmarshalJSON reads null as NaN.
func (f *NullFloat) UnmarshalJSON(data []byte) error {
	*f = NaN()
	return json.Unmarshal(data, (*float64)(f))
}

// String is a short number, or a dash for NaN.
func (f NullFloat) String() string {
	switch size := math.Abs(float64(f)); {
	case !f.IsKnown():
		return "-"
	case size == 0 || size >= 99.95:
		return fmt.Sprintf("%.0f", float64(f))
	case size >= 0.995:
		return fmt.Sprintf("%.1f", float64(f))
	}
	return fmt.Sprintf("%.2f", float64(f))
}

// FormatPercent formats a share. It never rounds a share that falls short up to 100%, or one above nothing down to 0%.
func (f NullFloat) FormatPercent() string {
	switch {
	case !f.IsKnown():
		return "-"
	case f == 0 || f >= 1:
		return fmt.Sprintf("%.0f%%", 100*float64(f))
	}
	return fmt.Sprintf("%.1f%%", min(max(100*float64(f), 0.1), 99.9))
}

// Millis is a NullFloat in milliseconds.
type Millis NullFloat

// ToMillis converts a duration.
func ToMillis(d time.Duration) Millis { return Millis(float64(d) / float64(time.Millisecond)) }

// IsKnown reports whether there is a measurement.
func (m Millis) IsKnown() bool { return NullFloat(m).IsKnown() }

// Duration is 0 for NaN.
func (m Millis) Duration() time.Duration {
	if !m.IsKnown() {
		return 0
	}
	return time.Duration(float64(m) * float64(time.Millisecond))
}

// MarshalJSON is NullFloat's.
func (m Millis) MarshalJSON() ([]byte, error) { return NullFloat(m).MarshalJSON() }

// UnmarshalJSON is NullFloat's.
func (m *Millis) UnmarshalJSON(data []byte) error { return (*NullFloat)(m).UnmarshalJSON(data) }

// String is a short duration with its unit, or a dash for NaN.
func (m Millis) String() string {
	if !m.IsKnown() {
		return "-"
	}
	return RoundedDuration(m.Duration())
}

// ComputeRatio returns part / whole, or NaN if whole is 0.
func ComputeRatio(part, whole int64) NullFloat {
	if whole == 0 {
		return NaN()
	}
	return NullFloat(part) / NullFloat(whole)
}

// ComputeMeanMillis returns the mean of count durations with the given sum.
func ComputeMeanMillis(nanoseconds, count int64) Millis {
	return Millis(ComputeRatio(nanoseconds, count)) / Millis(float64(time.Millisecond))
}

// ComputeRate returns count for each second of elapsed.
func ComputeRate(count int64, elapsed time.Duration) NullFloat {
	return ComputeRatio(count, int64(elapsed)) * NullFloat(float64(time.Second))
}
