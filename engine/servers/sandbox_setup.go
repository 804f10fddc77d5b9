package servers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/sqlscript"
)

// LoadDump uses a connection of its own, because a dump changes session settings.
func (s *sandbox) LoadDump(ctx context.Context, statements []*sqlscript.Statement) error {
	if len(statements) == 0 {
		return nil
	}
	return s.runInSession(ctx, false, func(session *scriptSession) error {
		for _, statement := range statements {
			if statement.Kind.IsEnvironmentSpecific() {
				continue
			}
			_, err := session.Execute(statement, statement.Text)
			if statementErr, ok := errors.AsType[*backend.StatementError](err); ok && !s.dialect.CanIgnoreInDump(statement, statementErr) {
				return locateError(statement, err)
			}
		}
		return nil
	})
}

// sampleLiterals stand in for variables, whose types are unknown until they have values.
var sampleLiterals = []string{"1", "'1'", "NULL"}

// valueIndependentCodes are the errors, besides syntax, that no value of a variable can prevent: an unknown table or column, and a missing right.
var valueIndependentCodes = []string{"42P01", "42703", "3F000", "42501", "1146", "1054", "1142", "1044"}

var syntaxErrorCodes = []string{"42601", "1064"}

func (s *sandbox) CheckSyntax(ctx context.Context, statements []*sqlscript.Statement) (map[*sqlscript.Statement][]string, error) {
	// A request may create a table, or change what a name refers to, before it uses the name.
	areNamesFixed := !slices.ContainsFunc(statements, func(statement *sqlscript.Statement) bool {
		return statement.Kind == sqlscript.KindDefinition || statement.Kind == sqlscript.KindCall || statement.Kind == sqlscript.KindSetting && !statement.SetsIsolation
	})
	columns := map[*sqlscript.Statement][]string{}
	err := s.runInSession(ctx, true, func(session *scriptSession) error {
		for _, statement := range statements {
			names, err := parseSamples(session, statement, areNamesFixed)
			if err != nil {
				return locateError(statement, err)
			}
			if len(names) > 0 {
				columns[statement] = names
			}
		}
		return nil
	})
	return columns, err
}

// parseSamples returns an error only if every sample has one that its literal cannot explain.
func parseSamples(session *scriptSession, statement *sqlscript.Statement, areNamesFixed bool) ([]string, *backend.StatementError) {
	var firstErr *backend.StatementError
	isInconclusive := false
	for _, literal := range sampleLiterals {
		sql, isValid := statement.FormatSample(literal)
		if !isValid {
			return nil, nil
		}
		if statement.Kind == sqlscript.KindDefinition && sql == statement.Text {
			sql = statement.GetTextWithoutDefiner()
		}
		columns, err := session.parseStatement(sql)
		switch {
		case err == nil, err.Kind == backend.ConnectionLost:
			return columns, err
		case statement.PartCount > 1 && err.Position == 0: // the server parses every part, and then refuses to prepare several
			return nil, nil
		case slices.Contains(syntaxErrorCodes, err.Code),
			areNamesFixed && (slices.Contains(valueIndependentCodes, err.Code) || sql == statement.Text && err.Kind == backend.InvalidStatement):
			firstErr = cmp.Or(firstErr, err)
		default:
			isInconclusive = true
		}
	}
	if isInconclusive {
		return nil, nil
	}
	return nil, firstErr
}
