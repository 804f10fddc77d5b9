package sqlscript

import (
	"regexp"
	"strings"

	"lockscope/engine/sqlscript/expr"
)

type tokenKind uint8

const (
	tokenSymbol tokenKind = iota
	tokenWord             // a keyword, an unquoted identifier or a number
	tokenQuotedIdentifier
	tokenString
	tokenVariable
	tokenOptionalVariable // could also be SQL, as in a[:n] or label:LOOP
	tokenMarker           // an optimiser hint, or either end of MySQL's /*! */; sent, but ignored in classification
)

type token struct {
	kind   tokenKind
	depth  int // of the enclosing parentheses and brackets
	offset int
	text   string
}

func (t token) getEnd() int { return t.offset + len(t.text) }

// matchesAny reports whether the token is one of the given keywords or symbols, in any letter case.
func (t token) matchesAny(texts ...string) bool {
	for _, text := range texts {
		if len(t.text) == len(text) && strings.EqualFold(t.text, text) {
			return true
		}
	}
	return false
}

// lexer reads the tokens of SQL by the rules of one database.
type lexer struct {
	*source
	offset    int
	dialect   Database
	isDump    bool   // there are no directives or variables
	delimiter string // ends a statement; MySQL's DELIMITER changes it

	hasLegacyStrings    bool // PostgreSQL's standard_conforming_strings is off
	inExecutableComment bool
}

var (
	directivePattern         = regexp.MustCompile(`^--+[\t\p{Zs}]*@(\pL[\pL\d_-]*)`)
	executableCommentPattern = regexp.MustCompile(`^/\*M?!\d*`)
)

// mariadbSandboxComment starts MariaDB's dumps. It addresses the command-line client, not the server.
var mariadbSandboxComment = regexp.MustCompile(`^/\*M?!999999\\-`)

func (l *lexer) getRest() string { return l.text[l.offset:] }

func (l *lexer) isAtEnd() bool { return l.offset == len(l.text) }

func (l *lexer) isAtLineStart() bool {
	before := strings.TrimRight(l.text[:l.offset], " \t")
	return before == "" || before[len(before)-1] == '\n'
}

// matchDirective returns the name, in lower case, and the length of the directive marker at the offset.
func (l *lexer) matchDirective() (name string, length int) {
	if l.isDump || !strings.HasPrefix(l.getRest(), "--") {
		return "", 0
	}
	match := directivePattern.FindStringSubmatch(l.getRest())
	if match == nil {
		return "", 0
	}
	if name = strings.ToLower(match[1]); !l.isAtLineStart() && directiveUsages[name] == "" {
		return "", 0
	}
	return name, len(match[0])
}

// skipTrivia skips white space and comments, and stops at a directive.
func (l *lexer) skipTrivia(isBetweenStatements bool) error {
	for !l.isAtEnd() {
		rest := l.getRest()
		switch {
		case rest[0] == ' ' || rest[0] >= '\t' && rest[0] <= '\r':
			l.offset++
		case rest[0] == '#' && l.dialect == MySQL:
			l.offset = l.findLineEnd(l.offset)
		case strings.HasPrefix(rest, "--"):
			// MySQL reads 1--1 as a subtraction.
			isOperator := l.dialect == MySQL && !isBetweenStatements && len(rest) > 2 && rest[2] > ' '
			if name, _ := l.matchDirective(); name != "" || isOperator {
				return nil
			}
			l.offset = l.findLineEnd(l.offset)
		case strings.HasPrefix(rest, "/*+"), l.matchExecutableComment() > 0:
			return nil
		case strings.HasPrefix(rest, "/*"):
			if err := l.skipBlockComment(); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return nil
}

func (l *lexer) matchExecutableComment() (length int) {
	if rest := l.getRest(); l.dialect == MySQL && strings.HasPrefix(rest, "/*") && !mariadbSandboxComment.MatchString(rest) {
		return len(executableCommentPattern.FindString(rest))
	}
	return 0
}

func (l *lexer) skipBlockComment() error {
	depth := 1
	for index := l.offset + 2; index+1 < len(l.text); index++ {
		if pair := l.text[index : index+2]; pair == "*/" {
			depth, index = depth-1, index+1
		} else if pair == "/*" && l.dialect == Postgres {
			depth, index = depth+1, index+1
		}
		if depth == 0 {
			l.offset = index + 1
			return nil
		}
	}
	return l.newError(l.offset, "the comment has no closing */")
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// readToken reads the token at the offset, which follows skipTrivia.
func (l *lexer) readToken() (token, error) {
	start := l.offset
	kind, err := l.skipToken()
	return token{kind: kind, offset: start, text: l.text[start:l.offset]}, err
}

func (l *lexer) skipToken() (tokenKind, error) {
	rest, isMySQL := l.getRest(), l.dialect == MySQL
	switch c := rest[0]; {
	case c == '\'', c == '"' && isMySQL:
		return tokenString, l.skipQuoted(isMySQL || l.hasLegacyStrings)
	case c == '"', c == '`' && isMySQL:
		return tokenQuotedIdentifier, l.skipQuoted(false)
	case !isMySQL && c|0x20 == 'e' && strings.HasPrefix(rest[1:], "'"):
		l.offset++
		return tokenString, l.skipQuoted(true)
	case !isMySQL && c == '$' && strings.HasPrefix(rest[1+expr.ScanName(rest[1:]):], "$"):
		return tokenString, l.skipDollarQuoted(rest[:2+expr.ScanName(rest[1:])])
	case isWordByte(c):
		l.offset++
		for !l.isAtEnd() && isWordByte(l.text[l.offset]) && !strings.HasPrefix(l.getRest(), l.delimiter) {
			l.offset++
		}
		return tokenWord, nil
	case strings.HasPrefix(rest, "::"):
		l.offset += 2
		return tokenSymbol, nil
	case c == ':' && !l.isDump && expr.ScanName(rest[1:]) > 0:
		l.offset += 1 + expr.ScanName(rest[1:])
		return tokenVariable, nil
	case strings.HasPrefix(rest, "/*+"):
		return tokenMarker, l.skipBlockComment()
	case l.matchExecutableComment() > 0:
		l.offset, l.inExecutableComment = l.offset+l.matchExecutableComment(), true
		return tokenMarker, nil
	case l.inExecutableComment && strings.HasPrefix(rest, "*/"):
		l.offset, l.inExecutableComment = l.offset+2, false
		return tokenMarker, nil
	}
	l.offset++
	return tokenSymbol, nil
}

func (l *lexer) skipQuoted(hasBackslashEscapes bool) error {
	quote := l.text[l.offset]
	for index := l.offset + 1; index < len(l.text); index++ {
		switch c := l.text[index]; {
		case c == '\\' && hasBackslashEscapes, c == quote && index+1 < len(l.text) && l.text[index+1] == quote:
			index++
		case c == quote:
			l.offset = index + 1
			return nil
		}
	}
	return l.newError(l.offset, "the quoted text has no closing %c, by the rules of %s", quote, l.dialect)
}

func (l *lexer) skipDollarQuoted(tag string) error {
	length := strings.Index(l.getRest()[len(tag):], tag)
	if length < 0 {
		return l.newError(l.offset, "the dollar-quoted text has no closing %.40s", tag)
	}
	l.offset += length + 2*len(tag)
	return nil
}
