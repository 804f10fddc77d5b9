package sqlscript

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/charmbracelet/x/ansi"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// source is the decoded text of a file.
type source struct {
	fileName    string
	text        string
	lineOffsets []int32
}

func decodeFile(fileName string, reader io.Reader, maxBytes int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(reader, maxBytes+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", fileName, err)
	}
	if int64(len(data)) > maxBytes {
		return "", fmt.Errorf("%s: the file exceeds the limit of %d MiB", fileName, maxBytes>>20)
	}
	if data, _, err = transform.Bytes(encoding.BOMOverride(transform.Nop), data); err != nil {
		return "", fmt.Errorf("%s: %w", fileName, err)
	}
	return string(data), nil
}

func newSource(fileName, text string) (*source, error) {
	s := &source{fileName: fileName, text: text, lineOffsets: []int32{0}}
	for offset := range len(text) {
		if text[offset] == '\n' {
			s.lineOffsets = append(s.lineOffsets, int32(offset+1))
		}
	}
	if offset := strings.IndexByte(text, 0); offset >= 0 {
		return nil, s.newError(offset, "found a NUL byte: expected plain, uncompressed SQL in UTF-8, or in UTF-16 with a BOM")
	}
	return s, nil
}

func readScriptSource(fileName string, reader io.Reader) (*source, error) {
	text, err := decodeFile(fileName, reader, MaxScriptBytes)
	if err != nil {
		return nil, err
	}
	s, err := newSource(fileName, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	if err != nil {
		return nil, err
	}
	for offset, r := range s.text {
		if r == utf8.RuneError && !strings.HasPrefix(s.text[offset:], string(r)) {
			return nil, s.newError(offset, "byte 0x%02X is not valid UTF-8; save the file as UTF-8", s.text[offset])
		}
	}
	return s, nil
}

func (s *source) findLineEnd(offset int) int {
	if length := strings.IndexByte(s.text[offset:], '\n'); length >= 0 {
		return offset + length
	}
	return len(s.text)
}

func (s *source) getPosition(offset int) Position {
	line, _ := slices.BinarySearch(s.lineOffsets, int32(offset+1))
	return Position{Line: line, source: s, offset: offset}
}

func (s *source) newError(offset int, format string, arguments ...any) error {
	return s.getPosition(offset).newError(format, arguments...)
}

// Position is a location in a script or a dump.
type Position struct {
	Line   int // from 1
	source *source
	offset int
}

// WrapError returns an *Error that reports err at the position.
func (p Position) WrapError(err error) error {
	lineStart := int(p.source.lineOffsets[p.Line-1])
	return &Error{
		File:       p.source.fileName,
		Line:       p.Line,
		Column:     1 + utf8.RuneCountInString(p.source.text[lineStart:p.offset]),
		SourceLine: p.source.text[lineStart:p.source.findLineEnd(p.offset)],
		Err:        err,
	}
}

func (p Position) newError(format string, arguments ...any) error {
	return p.WrapError(fmt.Errorf(format, arguments...))
}

// Error is an error with its location.
type Error struct {
	File         string
	Line, Column int    // from 1; Column counts characters
	SourceLine   string // as in the file, so it may hold control characters
	Err          error
}

func (e *Error) Unwrap() error { return e.Err }

// FormatSummary returns "file:line:column: message" on one line, without control characters.
func (e *Error) FormatSummary() string {
	var hint string
	if strings.ContainsRune(e.SourceLine, '\u00a0') { // text copied from a web page or a chat often has them
		hint = "; the line has a no-break space (U+00A0), which SQL does not take for a space"
	}
	return replaceControls(fmt.Sprintf("%s:%d:%d: %v%s", e.File, e.Line, e.Column, e.Err, hint))
}

// Error returns the summary, an excerpt of the source line and a caret under the column.
func (e *Error) Error() string {
	const contextLength = 60
	line := []rune(replaceControls(e.SourceLine))
	index := min(e.Column-1, len(line))
	before, after := string(line[max(index-contextLength, 0):index]), string(line[index:min(index+contextLength, len(line))])
	if index > contextLength {
		before = "…" + before
	}
	if index+contextLength < len(line) {
		after += "…"
	}
	return fmt.Sprintf("%s\n%5d | %s%s\n      | %*s^", e.FormatSummary(), e.Line, before, after, ansi.StringWidth(before), "")
}

func replaceControls(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, text)
}

// suggestName returns a clause that proposes the candidate nearest to name, or "" if none is near.
func suggestName(name, sigil string, candidates []string) string {
	const maxNameLength = 64
	suggestion, minDistance := "", min(3, len(name)/2+1)
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if len(name) > maxNameLength || len(candidate) > maxNameLength {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < minDistance {
			suggestion, minDistance = "; did you mean "+sigil+candidate+"?", distance
		}
	}
	return suggestion
}
