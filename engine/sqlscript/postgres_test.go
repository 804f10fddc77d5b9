//go:build unix

package sqlscript_test

import (
	"encoding/hex"
	"regexp"
	"strings"
	"testing"

	"lockscope/engine/servers/servertest"
	"lockscope/engine/sqlscript"
	"lockscope/engine/sqlscript/expr"
)

func TestAgainstPostgres(t *testing.T) {
	runProgram := func(t *testing.T, input, name string, arguments ...string) string {
		command, stderr := servertest.NewPostgresCommand(t, name, arguments...), &strings.Builder{}
		command.Stdin, command.Stderr = strings.NewReader(input), stderr
		output, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, stderr)
		}
		return string(output)
	}

	// psql sends each -c to the server whole, so a statement that is split wrongly fails.
	restoreDump := func(t *testing.T, text, databaseName string) {
		runProgram(t, "", "createdb", databaseName)
		arguments, copyData := []string{"-X", "-v", "ON_ERROR_STOP=1", "-d", databaseName}, ""
		for _, statement := range sqlscript.MustSplit(t, text, sqlscript.Postgres) {
			if arguments = append(arguments, "-c", statement.Text); statement.Kind == sqlscript.KindCopy {
				copyData += statement.CopyData + "\\.\n"
			}
		}
		runProgram(t, copyData, "psql", arguments...)
	}
	t.Run("a split dump restores the same database", func(t *testing.T) {
		restoreDump(t, sqlscript.ReadTestFile(t, "dumps/schema_postgres.sql"), "original")
		restrictKey := regexp.MustCompile(`(?m)^\\(un)?restrict .*`)
		for _, format := range []string{"--clean", "--inserts"} {
			dump, copyName := runProgram(t, "", "pg_dump", "--clean", "--if-exists", format, "original"), "copy"+format
			restoreDump(t, dump, copyName)
			restored := runProgram(t, "", "pg_dump", "--clean", "--if-exists", format, copyName)
			sqlscript.CheckEqual(t, format, restrictKey.ReplaceAllString(restored, ""), restrictKey.ReplaceAllString(dump, ""))
		}
	})

	t.Run("quoted text arrives unchanged", func(t *testing.T) {
		for _, setting := range []string{"on", "off"} {
			for _, text := range []string{"", `'; SELECT 1; --`, `\`, `\'`, "é\n$$ :a \\x41"} {
				sql := "SELECT encode(convert_to(" + string(sqlscript.AppendLiteral(nil, expr.NewText(text), sqlscript.Postgres)) + ", 'UTF8'), 'hex')"
				output := runProgram(t, "", "psql", "-XAtq", "-c", "SET standard_conforming_strings = "+setting, "-c", sql)
				sqlscript.CheckEqual(t, sql, strings.TrimSpace(output), hex.EncodeToString([]byte(text)))
			}
		}
	})

	t.Run("pgbench's built-in scripts run", func(t *testing.T) {
		runProgram(t, "", "pgbench", "--initialize", "--init-steps=t")
		for _, name := range []string{"tpcb-like", "simple-update", "select-only"} {
			text, err := servertest.NewPostgresCommand(t, "pgbench", "--show-script="+name).CombinedOutput()
			if err != nil {
				t.Fatal(err)
			}
			runProgram(t, strings.Join(sqlscript.RecordRequest(t, string(text)), ";"), "psql", "-X", "-v", "ON_ERROR_STOP=1")
		}
	})
}
