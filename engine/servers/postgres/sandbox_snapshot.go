package postgres

import (
	"fmt"
	"strings"

	"lockscope/engine/servers/dialect"
	"lockscope/engine/sqlscript"
)

// Objects that initdb did not create have an identifier from 16384.
const (
	// obstaclesQuery finds what keeps rows from being copied back, and functions that may change more than rows.
	obstaclesQuery = `SELECT 1 FROM pg_inherits UNION ALL SELECT 1 FROM pg_class WHERE relforcerowsecurity
		UNION ALL SELECT 1 FROM pg_rewrite WHERE oid >= 16384 AND rulename <> '_RETURN'
		UNION ALL SELECT 1 FROM pg_proc WHERE oid >= 16384 AND prosrc ~* '\m(create|alter|drop|refresh|execute)\M'`
	// tablesQuery returns each table's name, its qualified name and its columns.
	tablesQuery = `SELECT relname, c.oid::regclass::text, string_agg(quote_ident(attname), ', ' ORDER BY attnum)
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		WHERE c.oid >= 16384 AND relkind = 'r' AND relpersistence <> 't' AND attnum > 0 AND NOT attisdropped AND attgenerated = '' GROUP BY c.oid, relname`
	referencesQuery = `SELECT parent.relname, child.relname FROM pg_constraint JOIN pg_class parent ON parent.oid = confrelid JOIN pg_class child ON child.oid = conrelid`
	// proxiesQuery counts a trigger, and a volatile function that a default or a constraint calls, as always mentioned.
	proxiesQuery = `SELECT relname FROM pg_class WHERE oid >= 16384 AND relkind = 'v' UNION ALL SELECT proname FROM pg_proc WHERE oid >= 16384
		UNION ALL SELECT '' FROM pg_trigger WHERE NOT tgisinternal
		UNION ALL SELECT '' FROM pg_depend JOIN pg_proc p ON p.oid = refobjid WHERE refclassid = 'pg_proc'::regclass AND p.oid >= 16384 AND provolatile = 'v'`
	triggersQuery = `SELECT tgrelid::regclass::text, quote_ident(tgname), CASE tgenabled WHEN 'A' THEN 'ALWAYS' ELSE '' END
		FROM pg_trigger WHERE NOT tgisinternal AND tgenabled IN ('O', 'A')`
	sequencesQuery = `SELECT oid, oid::regclass::text FROM pg_class WHERE relkind = 'S' AND relpersistence <> 't'`
)

// CopyTables restores with TRUNCATE, which leaves no dead rows to change the order of a scan or the plan.
// One statement inserts into every table, so that foreign keys are checked only at its end.
func (*sandbox) CopyTables(statements []*sqlscript.Statement, query dialect.QueryFunc) (restoreStatements []string, isRestorable bool) {
	if len(query(obstaclesQuery)) > 0 {
		return nil, false
	}
	var names, inserts, parts, enabling []string
	for index, table := range dialect.SelectWrittenTables(statements, query(tablesQuery), query(referencesQuery), query(proxiesQuery)) {
		query(fmt.Sprintf("CREATE TEMPORARY TABLE lockscope_copy%d AS SELECT %s FROM %s", index, table[2], table[1]))
		names = append(names, table[1])
		inserts = append(inserts, fmt.Sprintf("i%[1]d AS (INSERT INTO %[2]s (%[3]s) OVERRIDING SYSTEM VALUE TABLE lockscope_copy%[1]d)", index, table[1], table[2]))
	}
	for _, trigger := range query(triggersQuery) {
		parts = append(parts, fmt.Sprintf("ALTER TABLE %s DISABLE TRIGGER %s", trigger[0], trigger[1]))
		enabling = append(enabling, fmt.Sprintf("SET CONSTRAINTS ALL IMMEDIATE; ALTER TABLE %s ENABLE %s TRIGGER %s", trigger[0], trigger[2], trigger[1]))
	}
	if len(names) > 0 {
		parts = append(parts, "TRUNCATE "+strings.Join(names, ", "), "WITH "+strings.Join(inserts, ", ")+" SELECT")
	}
	for _, sequence := range query(sequencesQuery) {
		for _, state := range query("SELECT last_value, is_called FROM " + sequence[1]) {
			parts = append(parts, fmt.Sprintf("SELECT setval(%s, %s, %s)", sequence[0], state[0], state[1]))
		}
	}
	return []string{strings.Join(append(parts, enabling...), "; ")}, true
}
