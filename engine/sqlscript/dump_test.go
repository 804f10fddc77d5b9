package sqlscript

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func mustSplit(t *testing.T, text string, database Database) []*Statement {
	t.Helper()
	statements, err := SplitDump("dump.sql", strings.NewReader(text), database)
	if err != nil {
		t.Fatal(err)
	}
	return statements
}

// The files are the output of the tools after which they are named, for testdata/dumps/schema_*.sql.
func TestRealDumpsAreSplit(t *testing.T) {
	for name, test := range map[string]struct {
		database Database
		// expected has, for some statements, the kind and then the start and the end of the text.
		expected [][3]string
	}{
		"pg_dump_18.sql": {Postgres, [][3]string{
			{"database", "DROP DATABASE", "shop"}, {"connect", `\connect shop`, ""}, {"setting", "SELECT pg_catalog.set_config", "false)"},
			{"definition", "CREATE FUNCTION public.add_log", "END;\n$_$"}, {"definition", "CREATE FUNCTION public.get_sign", "END"},
			{"definition", "CREATE RULE", ")"}, {"definition", "COMMENT ON TABLE", "'OWNER TO nobody;'"},
			{"ownership", "ALTER TABLE public.log", "shop_owner"}, {"copy", `COPY public."odd;name"`, "stdin"},
			{"query", "SELECT pg_catalog.setval", "true)"}, {"privilege", "GRANT", "shop_owner"}, {"privilege", "ALTER DEFAULT", "shop_owner"},
		}},
		"mysqldump_9.sql": {MySQL, [][3]string{
			{"server-setting", "SET @@SESSION.SQL_LOG_BIN", "0"}, {"server-setting", "SET @@GLOBAL.GTID_PURGED", "'"},
			{"database", "CREATE DATABASE", "*/"}, {"connect", "USE", "`shop`"}, {"table-lock", "LOCK TABLES", "WRITE"},
			{"write", "INSERT INTO `odd;name`", "'')"}, {"definition", "/*!50003 CREATE*/ /*!50017 */ /*!50003 TRIGGER", "END */"},
			{"definition", "CREATE  PROCEDURE", "again;\nEND"}, {"definition", "/*!50001 CREATE ALGORITHM=UNDEFINED */\n/*!50013  SQL SECURITY", "*/"},
		}},
		"mariadb_dump_10.sql": {MySQL, [][3]string{
			{"setting", "/*!40101 SET NAMES", "*/"}, {"write", "INSERT INTO `odd;name`", "'')"},
			{"definition", "/*!50003 CREATE*/ /*!50017 */ /*!50003 TRIGGER", "*/"}, {"definition", "CREATE  PROCEDURE", "END"},
		}},
	} {
		text := readTestFile(t, "dumps/"+name)
		for _, variant := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			statements, lines := mustSplit(t, variant, test.database), strings.Split(text, "\n")
			for _, statement := range statements {
				firstLine, _, _ := strings.Cut(statement.Text, "\n")
				if statement.Kind == KindOther || !strings.HasPrefix(lines[statement.Line-1], firstLine) {
					t.Errorf("%s:%d: found the %s statement %q", name, statement.Line, statement.Kind, statement.Text)
				}
			}
			for _, expected := range test.expected {
				if !slices.ContainsFunc(statements, func(s *Statement) bool {
					text := s.GetTextWithoutDefiner()
					return string(s.Kind) == expected[0] && strings.HasPrefix(text, expected[1]) && strings.HasSuffix(text, expected[2])
				}) {
					t.Errorf("%s has no statement like %q", name, expected)
				}
			}
		}
		other := databases[1-slices.Index(databases[:], test.database)]
		_, err := SplitDump(name, strings.NewReader(text), other)
		checkEqual(t, "refused for the other database", strings.Contains(fmt.Sprint(err), "is a dump from "+string(test.database)), true)

		program := mustCompile(t, "-- @setup\n"+strings.ToValidUTF8(text, "")+"\n-- @lane a\n\\work", test.database)
		host := &recordingHost{}
		checkEqual(t, "pasted into @setup", program.RunSetup(program.Lanes[0], host, Options{}), nil)
		checkEqual(t, "statements in @setup", len(host.calls), len(mustSplit(t, text, test.database)))
	}
}

func TestStatementKinds(t *testing.T) {
	for text, expected := range map[string]Kind{
		"TRUNCATE role": KindDefinition, "DROP TABLE user": KindDefinition, "CREATE SCHEMA a": KindDefinition,
		"ALTER TABLE t RENAME owner TO holder": KindDefinition, "CREATE ROLE a": KindPrivilege, "COMMENT ON DATABASE a IS ''": KindDatabase,
		"SET ROLE a": KindOwnership, "ALTER SYSTEM SET a = 1": KindServerSetting, "SET a = global": KindSetting,
		"WITH a AS (SELECT 1) DELETE FROM t": KindWrite, "ROLLBACK WORK TO a": KindSavepoint, "VACUUM": KindOther,
	} {
		checkEqual(t, text, mustSplit(t, text, Postgres)[0].Kind, expected)
	}
}

func TestDumpDetails(t *testing.T) {
	statements := mustSplit(t, "-- @lane a\nSET standard_conforming_strings = off;\nSELECT :a, '\\';\r\n';\nCOPY t FROM stdin;\n\\N\t;'\n\\.", Postgres)
	checkEqual(t, "text", statements[1].Text, "SELECT :a, '\\';\r\n'")
	checkEqual(t, "data", statements[2].CopyData, "\\N\t;'\n")
	checkEqual(t, "routines without DELIMITER", len(mustSplit(t, readTestFile(t, "dumps/schema_mysql.sql"), MySQL)), 6)
	for text, expected := range map[string]string{
		"COPY t FROM stdin;\n1\n": `1:1: the data of COPY has no closing line`, "SELECT 1;\n\\! ls": `2:1: \! is not supported`,
		"PGDMP\x01\x00": "1:7: found a NUL byte: expected plain, uncompressed SQL", "SELECT $a$": "1:8: the dollar-quoted text has no closing $a$",
	} {
		_, err := SplitDump("dump.sql", strings.NewReader(text), Postgres)
		checkEqual(t, fmt.Sprint(err), strings.HasPrefix(fmt.Sprint(err), "dump.sql:"+expected), true)
	}
}
