package sqlscript

import (
	"regexp"
	"strings"
)

// maxDumpTokens bounds the tokens retained of a dump's statement. It covers a COPY with PostgreSQL's 1,600 columns.
const maxDumpTokens = 8192

// statementScan is the state of reading one statement.
type statementScan struct {
	tokens     []token
	brackets   []bracket
	blockDepth int  // of BEGIN and CASE in the body of a routine
	isRoutine  bool // its body may hold semicolons
}

type bracket struct {
	token
	isSubscript bool
}

// readTokens reads one statement and its delimiter. A backslash, a directive or the end of the file also ends it.
func (l *lexer) readTokens() ([]token, error) {
	var scan statementScan
	for {
		if err := l.skipTrivia(len(scan.tokens) == 0); err != nil {
			return nil, err
		}
		if name, _ := l.matchDirective(); name != "" || l.isAtEnd() || l.text[l.offset] == '\\' {
			break
		}
		if strings.HasPrefix(l.getRest(), l.delimiter) && (l.delimiter != ";" || !scan.allowsSemicolon()) {
			l.offset += len(l.delimiter)
			break
		}
		next, err := l.readToken()
		if err != nil {
			return nil, err
		}
		if l.isDump && len(scan.tokens) == maxDumpTokens {
			scan.tokens = scan.tokens[:maxDumpTokens-1]
		}
		if next.kind == tokenVariable {
			scan.refineVariable(&next)
		}
		if !scan.addToken(next) {
			return nil, l.newError(next.offset, "%q has no matching opening bracket", next.text)
		}
		if next.kind == tokenWord && len(scan.brackets) == 0 {
			scan.trackRoutineBody(l.dialect, l.getRest())
		}
	}
	if len(scan.brackets) > 0 {
		open := scan.brackets[len(scan.brackets)-1]
		return nil, l.newError(open.offset, "%q is not closed before the end of the statement", open.text)
	}
	if l.inExecutableComment {
		return nil, l.getPosition(scan.tokens[0].offset).newError("the statement ends inside a /*! comment")
	}
	if scan.blockDepth > 0 && l.delimiter == ";" {
		return nil, l.newError(scan.tokens[0].offset, "the routine's body has a BEGIN or CASE without END")
	}
	return scan.tokens, nil
}

// allowsSemicolon is true in the body of a routine, and in the action list of PostgreSQL's CREATE RULE.
func (s *statementScan) allowsSemicolon() bool {
	return s.blockDepth > 0 || len(s.brackets) > 0 && s.isRoutine
}

// getToken returns the token at index, or the zero token if index is out of range.
func getToken(tokens []token, index int) token {
	if index < 0 || index >= len(tokens) {
		return token{}
	}
	return tokens[index]
}

// addToken returns false for a closing bracket without a match.
func (s *statementScan) addToken(next token) bool {
	previous := getToken(s.tokens, len(s.tokens)-1)
	next.depth = len(s.brackets)
	switch next.text {
	case "(", "[":
		s.brackets = append(s.brackets, bracket{next, next.text == "[" && !previous.matchesAny("array", "[", ",")})
	case ")", "]":
		if next.depth--; next.depth < 0 || (s.brackets[next.depth].text == "(") != (next.text == ")") {
			return false
		}
		s.brackets = s.brackets[:next.depth]
	}
	s.tokens = append(s.tokens, next)
	return true
}

// trackRoutineBody counts the open blocks of MySQL's BEGIN … END and PostgreSQL's BEGIN ATOMIC … END.
func (s *statementScan) trackRoutineBody(dialect Database, rest string) {
	const maxHeaderLength = 16 // CREATE OR REPLACE DEFINER = user@host …
	previous, next := getToken(s.tokens, len(s.tokens)-2), s.tokens[len(s.tokens)-1]
	switch {
	case previous.matchesAny(".", "@"):
	case len(s.tokens) == 3 && next.matchesAny("atomic") && s.tokens[0].matchesAny("begin"): // MariaDB's BEGIN NOT ATOMIC
		s.isRoutine, s.blockDepth = true, 1
	case !s.isRoutine:
		s.isRoutine = len(s.tokens) <= maxHeaderLength && s.tokens[0].matchesAny("create") && next.matchesAny(routineTypes...) &&
			findObjectType(s.tokens) == len(s.tokens)-1
	case dialect == MySQL && next.matchesAny("begin"), previous.matchesAny("begin") && next.matchesAny("atomic") && dialect == Postgres:
		s.blockDepth++
	case s.blockDepth == 0:
	case previous.matchesAny("end") && next.matchesAny("case"):
	case next.matchesAny("case"):
		s.blockDepth++
	case next.matchesAny("end") && !uncountedEndPattern.MatchString(rest):
		s.blockDepth--
	}
}

// uncountedEndPattern matches what follows the END of a MySQL block that starts with neither BEGIN nor CASE.
var uncountedEndPattern = regexp.MustCompile(`^(?i)\s+(?:(?:if|loop|while|repeat)\b|for\s*;)`)

// refineVariable separates :name from the colon of an array slice, a label or a JSON key.
func (s *statementScan) refineVariable(next *token) {
	previous := getToken(s.tokens, len(s.tokens)-1)
	followsOperand := previous.matchesAny(")", "]") ||
		previous.kind != tokenSymbol && !previous.matchesAny("case", "when", "then", "else", "and", "or", "not")
	switch inSubscript := len(s.brackets) > 0 && s.brackets[len(s.brackets)-1].isSubscript; {
	case inSubscript && followsOperand:
		next.kind = tokenWord
	case inSubscript && previous.text == "[", previous.kind != tokenSymbol && previous.getEnd() == next.offset:
		next.kind = tokenOptionalVariable
	}
}

var delimiterPattern = regexp.MustCompile(`^(?i:delimiter)[ \t]+([^\s\\]+)`)

// acceptDelimiterCommand reads the DELIMITER command of MySQL's client, if it is at the offset.
func (l *lexer) acceptDelimiterCommand() bool {
	if l.dialect != MySQL {
		return false
	}
	match := delimiterPattern.FindStringSubmatch(l.getRest())
	if match != nil {
		l.delimiter, l.offset = match[1], l.findLineEnd(l.offset)
	}
	return match != nil
}

// readCopyData reads the lines that follow COPY … FROM stdin, up to the line "\.".
func (l *lexer) readCopyData(statement *Statement) error {
	end := l.findLineEnd(l.offset)
	if rest := strings.TrimSpace(l.text[l.offset:end]); rest != "" && !strings.HasPrefix(rest, "--") {
		return l.newError(l.offset, "the data of COPY must start on the next line")
	}
	for start := end + 1; end < len(l.text); {
		lineStart := end + 1
		if end = l.findLineEnd(lineStart); strings.TrimRight(l.text[lineStart:end], " \t\r") == `\.` {
			statement.CopyData, l.offset = l.text[start:lineStart], end
			return nil
		}
	}
	return statement.newError(`the data of COPY has no closing line "\."`)
}
