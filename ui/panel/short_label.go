package panel

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"lockscope/ui/canvas"
)

const pinnedSuffix, shortPinnedSuffix = " (pinned)", " pin"

// shortenLabel fits label to width, and keeps what distinguishes it from the other labels.
func shortenLabel(label string, labels []string, width int) string {
	if canvas.MeasureWidth(label) <= width {
		return label
	}
	label, isPinned := strings.CutSuffix(label, pinnedSuffix)
	strategy, overrides, hasSiblings := rankOverrides(label, labels)
	suffix := ""
	if isPinned {
		suffix = shortPinnedSuffix
	}
	if len(overrides) == 0 {
		return truncateText(strategy, width-len(suffix)) + suffix
	}
	if !hasSiblings && !isPinned && canvas.MeasureWidth(strategy) < width { // the strategy alone identifies the lane
		return truncateText(label, width)
	}
	for count := len(overrides); count > 0; count-- {
		for _, formatOverride := range []func(string) string{strings.Clone, omitChoiceName} {
			parts := []string{""}
			for _, override := range overrides[:count] {
				parts = append(parts, formatOverride(override))
			}
			tail := strings.Join(parts, ":")
			const minStrategyWidth = 5
			if room := width - len(tail) - len(suffix); room >= min(minStrategyWidth, len(strategy)) {
				return abbreviateStrategy(strategy, room) + tail + suffix
			}
		}
	}
	return shortenOverride(overrides[0], width)
}

// rankOverrides returns a label's overrides with the rarest among the lanes of its strategy first, and without those that all of them have.
func rankOverrides(label string, labels []string) (strategy string, overrides []string, hasSiblings bool) {
	parts := strings.Split(label, ":")
	counts, laneCount := map[string]int{}, 0
	for _, other := range labels {
		if otherParts := strings.Split(strings.TrimSuffix(other, pinnedSuffix), ":"); otherParts[0] == parts[0] {
			laneCount++
			for _, override := range otherParts[1:] {
				counts[override]++
			}
		}
	}
	overrides = slices.DeleteFunc(parts[1:], func(override string) bool { return laneCount > 1 && counts[override] == laneCount })
	slices.SortStableFunc(overrides, func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
	return parts[0], overrides, laneCount > 1
}

// omitChoiceName returns only the value of an override if that is a word, which explains itself. A number needs its name.
func omitChoiceName(override string) string {
	if _, value, _ := strings.Cut(override, "="); len(value) > len("off") && unicode.IsLetter(rune(value[0])) {
		return value
	}
	return override
}

func shortenOverride(override string, width int) string {
	name, value, isNumber := strings.Cut(omitChoiceName(override), "=")
	if !isNumber {
		return truncateText(name, width)
	}
	return truncateText(truncateText(name, max(width-len(value)-1, 2))+"="+value, width)
}

func abbreviateStrategy(strategy string, width int) string {
	if len(strategy) > width {
		strategy = strings.TrimPrefix(strategy, "redis-")
	}
	return truncateText(strategy, width)
}

func truncateText(text string, width int) string {
	return ansi.TruncateWc(canvas.StripControls(text), width, canvas.Ellipsis)
}
