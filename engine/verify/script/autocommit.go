package script

import (
	"regexp"
	"slices"

	"lockscope/engine/sqlscript"
)

var (
	subqueryPattern     = regexp.MustCompile(`(?i)\bselect\b`)
	writingQueryPattern = regexp.MustCompile(`(?i)\(\s*(insert|update|delete)\b`)

	beginStatement  = &sqlscript.Statement{Index: -1, Text: "BEGIN", Kind: sqlscript.KindBegin, PartCount: 1}
	commitStatement = &sqlscript.Statement{Index: -1, Text: "COMMIT /* autocommit */", Kind: sqlscript.KindCommit, PartCount: 1}
)

// needsCommitStep reports whether an autocommit statement writes what it reads, as INSERT … WHERE NOT EXISTS does.
// Another client can read between such a statement and its commit.
func (c *client) needsCommitStep(statement *sqlscript.Statement) bool {
	if c.interpreter.IsTransactionOpen() || statement.PartCount > 1 || c.x.usesTableLocks {
		return false
	}
	return statement.Kind == sqlscript.KindWrite && subqueryPattern.MatchString(statement.Text) ||
		statement.Kind == sqlscript.KindQuery && writingQueryPattern.MatchString(statement.Text)
}

// executeWithCommitStep runs an autocommit statement in a transaction, whose commit is a step of its own.
func (c *client) executeWithCommitStep(statement *sqlscript.Statement, sql string) ([]sqlscript.Result, error) {
	if _, err := c.session.Execute(beginStatement, beginStatement.Text); err != nil {
		return nil, err
	}
	results, err := c.executeStep(statement, sql)
	if err != nil {
		if !c.x.isClosed {
			_ = c.session.Rollback() // if the session is lost, its next use reports that
		}
		return nil, err
	}
	results = cloneResults(results) // the session reuses them for the commit
	_, err = c.executeStep(commitStatement, commitStatement.Text)
	return results, err
}

func cloneResults(results []sqlscript.Result) []sqlscript.Result {
	results = slices.Clone(results)
	for i := range results {
		result := &results[i]
		result.Columns, result.Rows = slices.Clone(result.Columns), slices.Clone(result.Rows)
		for j, row := range result.Rows {
			result.Rows[j] = slices.Clone(row)
		}
	}
	return results
}
