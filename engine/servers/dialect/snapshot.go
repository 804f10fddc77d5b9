package dialect

import (
	"slices"
	"strings"

	"lockscope/engine/sqlscript"
)

// QueryFunc runs SQL as a sandbox's account, and returns the rows as text. After an error, which its creator reports, it returns none.
type QueryFunc func(sql string) [][]string

// IsMentioned reports whether a statement may refer to name. It errs towards true.
func IsMentioned(statements []*sqlscript.Statement, name string) bool {
	return strings.ContainsAny(name, "\"`") || slices.ContainsFunc(statements, func(statement *sqlscript.Statement) bool {
		// A variable may complete a name.
		_, isFixed := statement.FormatSample("")
		return !isFixed || strings.Contains(strings.ToLower(statement.Text), strings.ToLower(name))
	})
}

// SelectWrittenTables returns those of tables, each with its name first, that statements can change: the ones that they
// name, and those that refer to them. Each of references is a parent and a child. Each of proxies is a view or a routine;
// with one that is mentioned, or has an empty name, any table can change.
func SelectWrittenTables(statements []*sqlscript.Statement, tables, references, proxies [][]string) [][]string {
	if slices.ContainsFunc(proxies, func(proxy []string) bool { return IsMentioned(statements, proxy[0]) }) {
		return tables
	}
	isWritten := map[string]bool{}
	for _, table := range tables {
		isWritten[table[0]] = IsMentioned(statements, table[0])
	}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, reference := range references {
			if isWritten[reference[0]] && !isWritten[reference[1]] {
				isWritten[reference[1]], hasGrown = true, true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(tables), func(table []string) bool { return !isWritten[table[0]] })
}
