package panel

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"lockscope/engine/format"
	"lockscope/strategies"
)

// getStageLabel returns the label of a phase or limit. The admission queue is labelled with its parameter, since the columns are narrow.
func getStageLabel(name string) string {
	if name == strategies.InAdmissionQueue.String() {
		return "admit"
	}
	return name
}

func formatCause(cause string) string { return strings.ReplaceAll(cause, "_", " ") }

// formatShortCause keeps only the first word of a cause that exceeds width.
func formatShortCause(cause string, width int) string {
	if len(cause) > width {
		cause, _, _ = strings.Cut(cause, "_")
	}
	return formatCause(cause)
}

// formatShortNumber formats value in at most four characters.
func formatShortNumber(value float64) string {
	switch {
	case value >= 999_500:
		return fmt.Sprintf("%.1fM", value/1e6)
	case value >= 9999.5:
		return fmt.Sprintf("%.0fk", value/1e3)
	}
	return format.NullFloat(value).String()
}

// formatShortTime formats time in at most five characters.
func formatShortTime(time format.Millis) string {
	const width = 5
	text := time.String()
	if len(text) <= width {
		return text
	}
	digits := strings.TrimRight(text, "mus")
	value, _ := strconv.ParseFloat(digits, 64)
	decimals := max(width-len(text)+len(digits)-strings.Index(digits+".", ".")-1, 0)
	return strconv.FormatFloat(value, 'f', decimals, 64) + text[len(digits):]
}

// formatAxisValue formats value without rounding.
func formatAxisValue(value float64) string {
	switch {
	case value >= 1e6:
		return formatAxisValue(value/1e6) + "M"
	case value >= 1e4:
		return formatAxisValue(value/1e3) + "k"
	}
	return strconv.FormatFloat(value, 'f', -1, 32)
}

func formatSpeed(speed float64) string {
	if speed < 1 {
		return fmt.Sprintf("1/%.0f×", 1/speed)
	}
	return fmt.Sprintf("%.0f×", speed)
}

func formatClock(t time.Duration) string {
	seconds := int(t / time.Second)
	if t >= time.Hour {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

func formatPreciseClock(t time.Duration) string {
	return fmt.Sprintf("%s.%03d", formatClock(t), t.Milliseconds()%1000)
}
