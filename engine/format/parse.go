// Package format parses and formats numbers, durations and names.
package format

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// groupedDigits matches 10,000 and 10_000 but not 1,5, which may be a decimal.
var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([,_]\d{3})+$`)

// ParseNumber reads a finite number, with or without grouped digits. Its error continues a sentence that quotes the text.
func ParseNumber(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if groupedDigits.MatchString(text) {
		text = strings.NewReplacer(",", "", "_", "").Replace(text)
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, errors.New("is not a number")
	}
	return value + 0, nil // adding 0 turns -0 into 0
}

// ParseDuration reads 200ms, 200 ms or 200MS. Its error continues a sentence that quotes the text.
func ParseDuration(text string) (time.Duration, error) {
	words := strings.Fields(strings.ToLower(text))
	for _, word := range words[min(1, len(words)):] {
		// Joining "1 5s" would read it as 15s.
		if _, err := time.ParseDuration("1" + word); err != nil || word[0] == '.' || word[0] <= '9' {
			return 0, errors.New("is not a duration")
		}
	}
	duration, err := time.ParseDuration(strings.Join(words, ""))
	if err == nil {
		return duration, nil
	}
	if _, err := ParseNumber(text); err == nil {
		return 0, errors.New("needs a unit, such as ms or s")
	}
	return 0, errors.New("is not a duration")
}

// Duration formats a duration exactly, in ASCII, with one unit.
func Duration(d time.Duration) string {
	in := func(unit time.Duration, name string) string {
		return strconv.FormatFloat(float64(d)/float64(unit), 'f', -1, 64) + name
	}
	switch {
	case d == 0:
		return "0"
	case d < time.Millisecond:
		return in(time.Microsecond, "us")
	case d < time.Second:
		return in(time.Millisecond, "ms")
	}
	return in(time.Second, "s")
}

// RoundedDuration formats a measured duration to three digits.
func RoundedDuration(d time.Duration) string {
	if d == 0 {
		return "0ms"
	}
	unit := time.Microsecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return Duration(max(d.Round(unit), unit))
}
