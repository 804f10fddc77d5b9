package sqlscript

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

var dumpHeaderPatterns = map[Database]*regexp.Regexp{
	MySQL:    regexp.MustCompile(`^(/\*.*\n)?-- (MySQL|MariaDB) dump `),
	Postgres: regexp.MustCompile(`^--\n-- PostgreSQL database (cluster )?dump\n`),
}

// SplitDump splits a file of SQL, such as the output of pg_dump or mysqldump, into statements. They have no variables,
// and must run in order on one connection. An error in the text is an *Error.
func SplitDump(fileName string, reader io.Reader, database Database) ([]*Statement, error) {
	text, err := decodeFile(fileName, reader, MaxDumpBytes)
	if err != nil {
		return nil, err
	}
	// In a file with LF line endings, a CRLF is part of a string's value.
	if firstLine, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(firstLine, "\r") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	source, err := newSource(fileName, text)
	if err != nil {
		return nil, err
	}
	for origin, pattern := range dumpHeaderPatterns {
		if origin != database && pattern.MatchString(text) {
			return nil, source.newError(0, "the file is a dump from %s, but the database is %s", origin, database)
		}
	}
	l := &lexer{source: source, dialect: database, isDump: true, delimiter: ";"}
	var statements []*Statement
	for {
		if err := l.skipTrivia(true); err != nil {
			return nil, err
		}
		if l.isAtEnd() {
			return statements, nil
		}
		statement, err := l.readDumpStatement()
		if err != nil {
			return nil, err
		}
		if statement != nil {
			statements = append(statements, statement)
		}
	}
}

// readDumpStatement returns nil for an empty statement, and for a client command that has no effect on the server.
func (l *lexer) readDumpStatement() (*Statement, error) {
	if l.acceptDelimiterCommand() {
		return nil, nil
	}
	if l.text[l.offset] == '\\' {
		command := l.readCommand()
		if slices.Contains(dumpCommandNames, command.name) || command.name == "set" && strings.Contains(command.argument, "ON_ERROR_STOP") {
			return newConnectStatement(command), nil
		}
		return nil, command.WrapError(fmt.Errorf(`\%.40s is not supported in a set-up file, which holds only SQL`, command.name))
	}
	tokens, err := l.readTokens()
	if err != nil || len(tokens) == 0 {
		return nil, err
	}
	statement := newStatement(l.source, l.dialect, tokens)
	return statement, l.finishStatement(statement, tokens)
}

// dumpCommandNames lists the psql commands that a dump may hold.
var dumpCommandNames = []string{"connect", "c", "restrict", "unrestrict", "encoding", "echo"}

// newConnectStatement returns nil unless command is \connect.
func newConnectStatement(command command) *Statement {
	if command.name != "connect" && command.name != "c" {
		return nil
	}
	return &Statement{Position: command.Position, Index: -1, Text: `\` + command.name + command.argument, Kind: KindConnect, PartCount: 1}
}

// finishStatement applies a statement's consequences for the text that follows it.
func (l *lexer) finishStatement(statement *Statement, tokens []token) error {
	if startsWithPhrase(tokens, "set", "standard_conforming_strings") {
		l.hasLegacyStrings = tokens[len(tokens)-1].matchesAny("off", "'off'", "false")
	}
	if statement.Kind == KindCopy {
		return l.readCopyData(statement)
	}
	return nil
}
