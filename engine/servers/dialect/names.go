package dialect

import (
	"regexp"
	"strconv"
	"strings"
)

var feedTablePattern = regexp.MustCompile(`\bfeed\d+`)

// ShortenNames makes a statement fit for display: it removes the tables' prefix, a feed's number and control characters.
// With no prefix the statement is a script's, whose names stay.
func ShortenNames(text, prefix string) string {
	text = strings.Join(strings.Fields(text), " ")
	printable := strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return -1
	}, text)
	if prefix == "" {
		return printable
	}
	return feedTablePattern.ReplaceAllString(strings.ReplaceAll(printable, prefix+"_", ""), "feed")
}
