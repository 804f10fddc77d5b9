package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lockscope/engine/servers/dialect"
	"lockscope/engine/sqlscript"
)

const (
	// obstaclesQuery finds what keeps rows from being copied back: an INSERT trigger, an event, a sequence or a versioned table.
	obstaclesQuery = `SELECT 1 FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND event_manipulation = 'INSERT'
		UNION ALL SELECT 1 FROM information_schema.events WHERE event_schema = DATABASE()
		UNION ALL SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type NOT IN ('BASE TABLE', 'VIEW')`
	tablesQuery     = `SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'`
	referencesQuery = `SELECT referenced_table_name, table_name FROM information_schema.referential_constraints
		WHERE constraint_schema = DATABASE() AND NOT (update_rule IN ('RESTRICT', 'NO ACTION') AND delete_rule IN ('RESTRICT', 'NO ACTION'))`
)

// proxyQueries are separate because their columns have different collations. A trigger counts as always mentioned.
var proxyQueries = []string{
	"SELECT table_name FROM information_schema.views WHERE table_schema = DATABASE()",
	"SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()",
	"SELECT '' FROM information_schema.triggers WHERE trigger_schema = DATABASE()",
}

var (
	autoIncrementPattern = regexp.MustCompile(`(?m)^\).*? AUTO_INCREMENT=(\d+)`)
	plainUpdatePattern   = regexp.MustCompile(`(?i)^update\s`)
	commentPattern       = regexp.MustCompile(`/\*|--|#`)
)

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// CopyTables restores with TRUNCATE, because a deleted row stays in an index until it is purged, and changes the gaps
// that are locked. Where the statements only update columns outside every index, updating them back leaves no such rows.
func (*sandbox) CopyTables(statements []*sqlscript.Statement, query dialect.QueryFunc) (restoreStatements []string, isRestorable bool) {
	if len(query(obstaclesQuery)) > 0 {
		return nil, false
	}
	query("SET SESSION foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO'")
	var proxies [][]string
	for _, proxyQuery := range proxyQueries {
		proxies = append(proxies, query(proxyQuery)...)
	}
	if !slices.ContainsFunc(proxies, func(proxy []string) bool { return dialect.IsMentioned(statements, proxy[0]) }) {
		proxies = nil
		statements = slices.DeleteFunc(slices.Clone(statements), func(statement *sqlscript.Statement) bool { return statement.Kind != sqlscript.KindWrite })
	}
	references := query(referencesQuery)
	for index, row := range dialect.SelectWrittenTables(statements, query(tablesQuery), references, proxies) {
		table, copyName := readTable(row[0], query), fmt.Sprint("lockscope_copy", index)
		columns := strings.Join(table.columns, ", ")
		query(fmt.Sprintf("CREATE TEMPORARY TABLE %s AS SELECT %s FROM %s", copyName, columns, table.quotedName))
		isCascadeTarget := slices.ContainsFunc(references, func(reference []string) bool { return reference[1] == row[0] })
		if len(proxies) == 0 && !isCascadeTarget && table.isUpdatedInPlace(statements) {
			restoreStatements = append(restoreStatements, table.formatUpdate(copyName))
			continue
		}
		restoreStatements = append(restoreStatements, "TRUNCATE "+table.quotedName, fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM %s", table.quotedName, columns, copyName))
		for _, definition := range query("SHOW CREATE TABLE " + table.quotedName) {
			if match := autoIncrementPattern.FindStringSubmatch(definition[1]); match != nil {
				restoreStatements = append(restoreStatements, "ALTER TABLE "+table.quotedName+" AUTO_INCREMENT = "+match[1])
			}
		}
	}
	return restoreStatements, true
}

// tableLayout has quoted names. Its columns are those that are not generated.
type tableLayout struct {
	name, quotedName                string
	columns, primaryKey, indexed    []string
	hasIndexOnAutomaticallySetValue bool
}

func readTable(name string, query dialect.QueryFunc) tableLayout {
	table := tableLayout{name: name, quotedName: quoteName(name)}
	const indexNameField, indexColumnField, extraField = 2, 4, 5
	for _, part := range query("SHOW INDEX FROM " + table.quotedName) {
		column := quoteName(part[indexColumnField])
		if table.indexed = append(table.indexed, column); part[indexNameField] == "PRIMARY" {
			table.primaryKey = append(table.primaryKey, column)
		}
	}
	var plainColumns []string
	for _, field := range query("SHOW COLUMNS FROM " + table.quotedName) {
		column, extra := quoteName(field[0]), strings.ToUpper(field[extraField])
		if strings.Contains(extra, "VIRTUAL GENERATED") || strings.Contains(extra, "STORED GENERATED") {
			continue
		}
		if table.columns = append(table.columns, column); !strings.Contains(extra, "ON UPDATE") {
			plainColumns = append(plainColumns, column)
		}
	}
	table.hasIndexOnAutomaticallySetValue = slices.ContainsFunc(table.indexed, func(column string) bool { return !slices.Contains(plainColumns, column) })
	return table
}

// isUpdatedInPlace reports whether no statement can add, move or remove an entry of one of the table's indexes.
func (t tableLayout) isUpdatedInPlace(writes []*sqlscript.Statement) bool {
	if len(t.primaryKey) == 0 || t.hasIndexOnAutomaticallySetValue || !slices.ContainsFunc(t.columns, func(column string) bool { return !slices.Contains(t.indexed, column) }) {
		return false
	}
	var names []string
	for _, column := range t.indexed {
		names = append(names, regexp.QuoteMeta(column[1:len(column)-1]))
	}
	assignsIndexed := regexp.MustCompile("(?i)(\\bset|[,.])[\\s`]*(" + strings.Join(names, "|") + ")[\\s`]*:?=")
	return !slices.ContainsFunc(writes, func(write *sqlscript.Statement) bool {
		_, isFixed := write.FormatSample("")
		return dialect.IsMentioned([]*sqlscript.Statement{write}, t.name) &&
			(!isFixed || !plainUpdatePattern.MatchString(write.Text) || commentPattern.MatchString(write.Text) || assignsIndexed.MatchString(write.Text))
	})
}

func (t tableLayout) formatUpdate(copyName string) string {
	var assignments []string
	for _, column := range t.columns {
		if !slices.Contains(t.indexed, column) {
			assignments = append(assignments, "live."+column+" = saved."+column)
		}
	}
	return fmt.Sprintf("UPDATE %s AS live JOIN %s AS saved USING (%s) SET %s", t.quotedName, copyName, strings.Join(t.primaryKey, ", "), strings.Join(assignments, ", "))
}
