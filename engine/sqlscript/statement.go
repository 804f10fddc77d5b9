package sqlscript

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"lockscope/engine/sqlscript/expr"
)

// Statement is one round trip to the server. It is immutable.
type Statement struct {
	Position
	// Index is the index in Lane.Statements, or -1 in a set-up, an invariant or a dump.
	Index int
	// Text is the source text, with variables unsubstituted and without the delimiter.
	Text string
	Kind Kind
	// PartCount is 1, unless \; joins statements on PostgreSQL. Kind is then that of the last.
	PartCount int
	// NeedsRows is true if the Host must fill Result.Columns and Result.Rows.
	NeedsRows bool
	// SetsIsolation is true if the statement chooses an isolation level, which overrides the caller's.
	SetsIsolation bool
	// CopyData holds the lines of data of a KindCopy statement.
	CopyData string

	withoutDefiner string // empty if it would equal Text
	effects        []effect
	references     []reference // in source order
	capture        *capture
}

// reference is one use of a variable.
type reference struct {
	name       string
	offset     int // of the colon, in the source
	slot       int
	isOptional bool // it is left as SQL if the variable has no value
}

// newStatement builds a statement from the tokens of each of its parts.
func newStatement(source *source, database Database, parts ...[]token) *Statement {
	lastPart := parts[len(parts)-1]
	start, end := parts[0][0].offset, lastPart[len(lastPart)-1].getEnd()
	statement := &Statement{Position: source.getPosition(start), Index: -1, Text: source.text[start:end], PartCount: len(parts)}
	for _, part := range parts {
		tokens := removeMarkers(part)
		statement.Kind = classifyStatement(tokens, database)
		if statement.Kind == KindBegin || statement.Kind == KindSetting {
			statement.SetsIsolation = statement.SetsIsolation ||
				findKeyword(tokens, "isolation", "transaction_isolation", "default_transaction_isolation", "tx_isolation") >= 0
		}
		effects := getEffects(statement.Kind, tokens, database)
		// PostgreSQL runs the parts of one query in one implicit transaction.
		if count := len(statement.effects); count == 0 || effects[0] != effectAccess || statement.effects[count-1] != effectAccess {
			statement.effects = append(statement.effects, effects...)
		}
	}
	if database == MySQL && statement.Kind == KindDefinition {
		statement.withoutDefiner = removeDefiner(statement.Text, lastPart)
	}
	return statement
}

// GetTextWithoutDefiner returns Text without MySQL's DEFINER clause, which an unprivileged account may not use.
func (s *Statement) GetTextWithoutDefiner() string {
	if s.withoutDefiner == "" {
		return s.Text
	}
	return s.withoutDefiner
}

// WrapErrorAt returns an *Error that reports err at a character index of Text, counted from 0.
func (s *Statement) WrapErrorAt(err error, characterIndex int) error {
	for offset := range s.Text {
		if characterIndex--; characterIndex < 0 {
			return s.source.getPosition(s.offset + offset).WrapError(err)
		}
	}
	return s.source.getPosition(s.offset + len(s.Text)).WrapError(err)
}

// FormatSample returns Text with literal in place of each variable, for the server to parse before any load. literal
// is padded to the variable's length, so that a position in the server's error suits WrapErrorAt. isValid is false if a
// variable may be part of a name or an array slice.
func (s *Statement) FormatSample(literal string) (sql string, isValid bool) {
	var builder strings.Builder
	start := 0
	for _, reference := range s.references {
		if reference.isOptional {
			return "", false
		}
		builder.WriteString(s.Text[start:reference.offset-s.offset] + literal)
		builder.WriteString(strings.Repeat(" ", max(1+utf8.RuneCountInString(reference.name)-len(literal), 0)))
		start = reference.offset - s.offset + 1 + len(reference.name)
	}
	return builder.String() + s.Text[start:], true
}

// appendSQL appends Text with the values of its variables.
func (s *Statement) appendSQL(buffer []byte, variables []expr.Value, database Database) ([]byte, error) {
	start := 0
	for _, reference := range s.references {
		value := variables[reference.slot]
		if value.Kind() == expr.Unset {
			if reference.isOptional {
				continue
			}
			return buffer, s.source.getPosition(reference.offset).WrapError(expr.NewUnsetError(reference.name))
		}
		buffer = appendLiteral(append(buffer, s.Text[start:reference.offset-s.offset]...), value, database)
		start = reference.offset - s.offset + 1 + len(reference.name)
	}
	return append(buffer, s.Text[start:]...), nil
}

// appendLiteral appends value as an SQL literal that cannot merge with the text before it.
func appendLiteral(buffer []byte, value expr.Value, database Database) []byte {
	needsSeparator := len(buffer) > 0 && !strings.ContainsRune(" \t\n(,[", rune(buffer[len(buffer)-1]))
	if value.NeedsQuotes() {
		if needsSeparator { // a preceding E, X or quote would change the literal's meaning
			buffer = append(buffer, ' ')
		}
		return appendString(buffer, value.String(), database)
	}
	start := len(buffer)
	if buffer = value.AppendTo(buffer); needsSeparator && buffer[start] == '-' { // "--" would start a comment
		buffer = value.AppendTo(append(buffer[:start], ' '))
	}
	return buffer
}

// appendString writes a literal whose meaning depends on neither NO_BACKSLASH_ESCAPES nor standard_conforming_strings.
func appendString(buffer []byte, text string, database Database) []byte {
	isUTF8, needsEscapes := utf8.ValidString(text), strings.ContainsAny(text, "\\\x00")
	if database == MySQL && (needsEscapes || !isUTF8) {
		if isUTF8 {
			buffer = append(buffer, "_utf8mb4 "...)
		}
		return append(hex.AppendEncode(append(buffer, "X'"...), []byte(text)), '\'')
	}
	if needsEscapes {
		buffer = append(buffer, 'E')
	}
	buffer = append(buffer, '\'')
	for index := range len(text) {
		switch c := text[index]; c {
		case '\'', '\\':
			buffer = append(buffer, c, c)
		case 0: // the server rejects the escape, whereas the byte would truncate the query
			buffer = append(buffer, `\000`...)
		default:
			buffer = append(buffer, c)
		}
	}
	return append(buffer, '\'')
}
