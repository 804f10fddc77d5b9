// Package redact removes passwords from text that is about to be displayed or stored.
package redact

import "regexp"

// passwordPatterns capture the text before and after a password. A password may contain any character, so they are greedy.
var passwordPatterns = []*regexp.Regexp{
	// A URL.
	regexp.MustCompile(`(://[^:/\s]*:).*(@)`),
	// A DSN of the MySQL driver.
	regexp.MustCompile(`(:(?://[^:/\s]*:)?)\S.*(@(?:tcp\d?|unix)?[(/])`),
	// A URL without its scheme. The host distinguishes it from a fault, such as stall:500ms@20s.
	regexp.MustCompile(`(:(?://[^:/\s]*:)?)\S+(@(?:[a-z\[]|\d+\.\d+\.|[\w.-]+(?:/|:\d)))`),
	// A query option, a libpq keyword or an environment variable.
	regexp.MustCompile(`(?i)((?:password|passwd|pwd)\s*=\s*)(?:'(?:\\.|[^'])*'?|(?:\\+.|[^\s"])+)()`),
}

// Passwords replaces the password of every server address in text with ***.
func Passwords(text string) string {
	for _, pattern := range passwordPatterns {
		text = pattern.ReplaceAllString(text, "${1}***${2}")
	}
	return text
}
