package format

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"lockscope/engine/redact"

	"github.com/agnivade/levenshtein"
)

const maxQuoteLength = 60

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func normalizeName(name string) string {
	return separators.Replace(strings.ToLower(strings.TrimSpace(name)))
}

// IsSameName compares names without regard to letter case or word separators, so waitTime is wait-time.
func IsSameName(a, b string) bool { return normalizeName(a) == normalizeName(b) }

// HasNamePrefix reports whether name starts with prefix, compared as by IsSameName.
func HasNamePrefix(name, prefix string) bool {
	return strings.HasPrefix(normalizeName(name), normalizeName(prefix))
}

// Find returns the item with the given name. Its error suggests the nearest name, and lists a short set whole.
func Find[T comparable](what, name string, items []T, nameOf func(T) string) (T, error) {
	var missing T
	normalized := normalizeName(name)
	names := make([]string, len(items))
	for i, item := range items {
		if names[i] = nameOf(item); normalizeName(names[i]) == normalized {
			return item, nil
		}
	}
	message := fmt.Sprintf("unknown %s %s", what, Quote(name))
	nearest := FindNearest(name, names)
	if nearest != "" {
		message += fmt.Sprintf(" (did you mean %s?)", nearest)
	}
	if nearest == "" || len(names) <= 20 {
		message += "; use one of " + strings.Join(names, ", ")
	}
	return missing, fmt.Errorf("%s", message)
}

// FindNearest returns the name that a mistyped one most likely meant, or empty if none is close.
func FindNearest(typed string, names []string) string {
	typed = normalizeName(truncateText(typed))
	nearest, minDistance := "", len(typed)/3+2
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(typed, normalizeName(name)); distance < minDistance {
			nearest, minDistance = name, distance
		}
	}
	return nearest
}

// Quote makes a user's text safe and short enough for a one-line message.
// It redacts first, because a truncated address is no longer recognisable.
func Quote(text string) string { return strconv.Quote(truncateText(redact.Passwords(text))) }

func truncateText(text string) string {
	if len(text) > maxQuoteLength {
		return strings.ToValidUTF8(text[:maxQuoteLength], "") + "..."
	}
	return text
}

// ToSingleLine makes a user's text safe for a terminal: one line, without control characters, of at most maxLength characters.
func ToSingleLine(text string, maxLength int) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	characters := []rune(strings.Join(words, " "))
	if len(characters) > maxLength {
		return string(characters[:maxLength-3]) + "..."
	}
	return string(characters)
}
