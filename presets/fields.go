package presets

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"lockscope/engine/config"
	"lockscope/engine/format"
)

// field is a permitted key of a table, and the reader of its value.
type field struct {
	key  string
	read func(*node) error
}

// bindField returns a field that stores the result of parse in target.
func bindField[T any](key string, target *T, parse func(*node) (T, error)) field {
	return field{key, func(n *node) (err error) {
		*target, err = parse(n)
		return err
	}}
}

// readTable reads in the order of the fields, not of the file, so that one field may rely on an earlier one.
func (n *node) readTable(fields ...field) error {
	if n.kind != unstable.Table {
		return n.wrapError(n.newTypeError("a table of keys"))
	}
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = field.key
	}
	values := map[string]*node{}
	for _, child := range n.children {
		key, err := format.Find("key", child.key, keys, func(key string) string { return key })
		if err != nil {
			return child.wrapError(explainKey(child.key, err))
		}
		if values[key] != nil {
			return child.wrapError(fmt.Errorf("%s is there twice", key))
		}
		values[key], child.key = child, key
	}
	for _, field := range fields {
		if value := values[field.key]; value != nil {
			if err := field.read(value); err != nil {
				return value.wrapError(err)
			}
		}
	}
	return nil
}

func explainKey(key string, unknown error) error {
	if param, err := config.FindParam(key); err == nil {
		return fmt.Errorf("%s is a parameter, which a preset has under [params] or in a step's set", param.Name)
	}
	return unknown
}

func (n *node) findChild(key string) *node {
	if index := slices.IndexFunc(n.children, func(child *node) bool { return format.IsSameName(child.key, key) }); index >= 0 {
		return n.children[index]
	}
	return nil
}

// checkVersion must run first, because a newer file may have unknown keys.
func (n *node) checkVersion(format string, newest int) error {
	value := n.findChild("version")
	if value == nil {
		return n.wrapError(fmt.Errorf("a %s starts with the line version = %d", format, newest))
	}
	version, err := newIntegerReader(1, 1<<30)(value)
	if version > newest {
		err = fmt.Errorf("a %s of version %d, but this lockscope reads up to version %d; upgrade it", format, version, newest)
	}
	return value.wrapError(err)
}

func (n *node) newTypeError(expected string) error {
	found := map[unstable.Kind]string{unstable.Table: "a table", unstable.Array: "a list"}[n.kind]
	if n.kind == unstable.String {
		found = format.Quote(n.text)
	} else if found == "" {
		found = fmt.Sprintf("%.40s", n.text)
	}
	return fmt.Errorf("%s must be %s, not %s", n.key, expected, found)
}

// getScalar returns the source text of a number or a string.
func (n *node) getScalar() (string, error) {
	if n.kind != unstable.String && n.kind != unstable.Integer && n.kind != unstable.Float {
		return "", n.newTypeError("a number or text in quotes")
	}
	return strings.TrimSpace(n.text), nil
}

// newTextReader reads a string of at most limit characters, and collapses its whitespace.
func newTextReader(limit int) func(*node) (string, error) {
	return func(n *node) (string, error) {
		if n.kind != unstable.String {
			return "", n.newTypeError("text in quotes")
		}
		text := strings.Join(strings.Fields(n.text), " ")
		if index := strings.IndexFunc(text, unicode.IsControl); index >= 0 {
			control, _ := utf8.DecodeRuneInString(text[index:])
			return "", fmt.Errorf("%s has the control character %U, which a terminal could interpret", n.key, control)
		}
		if length := utf8.RuneCountInString(text); length > limit {
			return "", fmt.Errorf("%s has %d characters; the limit is %d", n.key, length, limit)
		}
		return text, nil
	}
}

// newSyntaxReader reads a string and passes it to parse.
func newSyntaxReader[T any](parse func(string) (T, error)) func(*node) (T, error) {
	return func(n *node) (value T, err error) {
		text, err := newTextReader(2 * MaxCaption)(n)
		if err != nil {
			return value, err
		}
		return parse(text)
	}
}

// newListReader also accepts a single item without brackets.
func newListReader[T any](parse func(*node) (T, error)) func(*node) ([]T, error) {
	return func(n *node) (items []T, err error) {
		elements := n.getElements()
		if len(elements) > maxList {
			return nil, fmt.Errorf("%s has %d entries; the limit is %d", n.key, len(elements), maxList)
		}
		for _, element := range elements {
			item, err := parse(element)
			if err != nil {
				return nil, element.wrapError(err)
			}
			items = append(items, item)
		}
		return items, nil
	}
}

func (n *node) getElements() []*node {
	if n.kind == unstable.Array {
		return n.children
	}
	return []*node{n}
}

var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+$`)

func newIntegerReader[T int | int64 | uint64](low, high T) func(*node) (T, error) {
	return func(n *node) (T, error) {
		text, _ := n.getScalar()
		if groupedDigits.MatchString(text) || n.kind == unstable.Integer {
			text = strings.NewReplacer(",", "", "_", "").Replace(text)
		}
		value, err := strconv.ParseUint(text, 10, 64)
		if err != nil || value < uint64(low) || value > uint64(high) {
			return 0, n.newTypeError(fmt.Sprintf("a whole number from %d to %d", low, high))
		}
		return T(value), nil
	}
}

func newDurationReader(limit time.Duration) func(*node) (time.Duration, error) {
	return func(n *node) (time.Duration, error) {
		text, err := n.getScalar()
		if err != nil {
			return 0, err
		}
		duration, err := format.ParseDuration(text)
		if err == nil && (duration < 0 || duration > limit) {
			err = fmt.Errorf("is not allowed; use 0 to %s", format.Duration(limit))
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %s %w", n.key, format.Quote(text), err)
		}
		return duration, nil
	}
}
