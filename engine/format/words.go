package format

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Integer formats a number with thousands separators.
func Integer(number int64) string { return humanize.Comma(number) }

// Count formats count with the singular or plural of noun, such as "1,200 schedules".
func Count(count int64, noun string) string {
	return Integer(count) + " " + english.PluralWord(int(count), noun, "")
}

// JoinWords joins words with commas, and with conjunction before the last.
func JoinWords(words []string, conjunction string) string {
	return english.WordSeries(words, conjunction)
}

// CollapseWhitespace puts text on one line, with single spaces.
func CollapseWhitespace(text string) string { return strings.Join(strings.Fields(text), " ") }
