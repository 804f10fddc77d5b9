package servers_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/servers"
	"lockscope/engine/servers/servertest"
	"lockscope/engine/sqlscript"
)

// sandboxFixture is a sandbox with one session, and direct access to its server.
type sandboxFixture struct {
	inspector
	backend.Sandbox
	database sqlscript.Database
	session  backend.Session
}

func openSandbox(t *testing.T, product servertest.Product, address servers.Address) sandboxFixture {
	f := sandboxFixture{inspector: newInspector(t, address), database: sqlscript.Database(product.GetDatabase())}
	var err error
	f.Sandbox, err = servertest.Connect(t, address).OpenSandbox(t.Context(), f.database)
	f.requireNoError(err)
	f.session = f.openSession()
	return f
}

func openSharedSandbox(t *testing.T, product servertest.Product) sandboxFixture {
	return openSandbox(t, product, servertest.GetSharedAddress(t, product))
}

func (f sandboxFixture) openSession() backend.Session {
	session, err := f.OpenSession(f.Context(), backend.SessionOptions{DeadlockTimeout: 200 * time.Millisecond})
	f.requireNoError(err)
	return session
}

// choose returns the text for the fixture's database.
func (f sandboxFixture) choose(mysql, postgres string) string {
	if f.database == sqlscript.MySQL {
		return mysql
	}
	return postgres
}

func (f sandboxFixture) splitStatements(text string) []*sqlscript.Statement {
	statements, err := sqlscript.SplitDump("test.sql", strings.NewReader(text), f.database)
	f.requireNoError(err)
	return statements
}

// runSQL returns the last statement's row count and rows.
func (f sandboxFixture) runSQL(session backend.Session, text string) (output string, err error) {
	for _, statement := range f.splitStatements(text) {
		statement.NeedsRows = statement.Kind == sqlscript.KindQuery
		results, err := session.Execute(statement, statement.Text)
		if err != nil {
			return "", err
		}
		output = fmt.Sprint(results[0].RowCount, results[0].Rows[:min(len(results[0].Rows), 5)])
	}
	return output, nil
}

func (f sandboxFixture) requireOutput(text, expected string) {
	f.Helper()
	if output, err := f.runSQL(f.session, text); err != nil || expected != "" && output != expected {
		f.Fatalf("%s: got %s, %v; expected %s", text, output, err, expected)
	}
}

func (f sandboxFixture) requireKind(err error, expected backend.ErrorKind) {
	f.Helper()
	if backend.GetErrorKind(err) != expected {
		f.Errorf("got %v (%s), expected %s", err, backend.GetErrorKind(err), expected)
	}
}

func (f sandboxFixture) startSQL(session backend.Session, text string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := f.runSQL(session, text)
		done <- err
	}()
	return done
}

func (f sandboxFixture) waitUntil(description string, isTrue func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !isTrue(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("timed out waiting for " + description)
		}
	}
}

// startEndlessStatement returns once the statement runs on the server.
func (f sandboxFixture) startEndlessStatement(session backend.Session) <-chan error {
	done := f.startSQL(session, f.choose("SELECT 1 FROM (SELECT 1 UNION SELECT 2) AS t WHERE SLEEP(1000) = 0", "SELECT pg_sleep(1000)"))
	f.waitUntil("the statement", func() bool { return f.isSleeping(session) })
	return done
}

func (f sandboxFixture) isSleeping(session backend.Session) bool {
	return len(f.queryColumn(fmt.Sprint(f.choose("SELECT id FROM information_schema.processlist WHERE state = 'User sleep' AND id = ",
		"SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND pid = "), session.GetID()))) > 0
}

func (f sandboxFixture) listDatabasesAndAccounts() []string {
	return f.queryColumn(f.choose(
		`SELECT schema_name FROM information_schema.schemata WHERE schema_name LIKE 'lockscope\_%' UNION ALL SELECT DISTINCT CONVERT(user USING utf8mb4) FROM mysql.user WHERE user LIKE 'lockscope\_%'`,
		`SELECT datname FROM pg_database WHERE datname LIKE 'lockscope\_%' UNION ALL SELECT rolname FROM pg_roles WHERE rolname LIKE 'lockscope\_%'`))
}

func TestSessionReturnsValuesAndClassifiesErrors(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		f := openSharedSandbox(t, product)
		f.requireOutput(`CREATE TABLE item (id BIGINT PRIMARY KEY, price DECIMAL(30, 2) CHECK (price > 0), note VARCHAR(9));
			INSERT INTO item VALUES (1, 123456789012345678901.10, '007'), (2, 1, NULL)`, "2 []")
		f.requireOutput("SELECT * FROM item ORDER BY id", "2 [[1 123456789012345678901.10 007] [2 1.00 NULL]]")
		f.requireOutput("UPDATE item SET price = price", "2 []")
		f.requireOutput("UPDATE item SET note = 'returning' WHERE id = 2", "1 []")
		other := f.openSession()
		f.requireOutput("BEGIN; SELECT id FROM item WHERE id = 1 FOR UPDATE", "1 [[1]]")
		for text, expected := range map[string]backend.ErrorKind{
			"INSERT INTO item VALUES (2, 1, '')": backend.ConstraintViolation, "INSERT INTO item VALUES (3, 0, '')": backend.ConstraintViolation,
			"SELEC 1": backend.InvalidStatement, "SELECT 1 FROM missing": backend.InvalidStatement,
			"SELECT id FROM item WHERE id = 1 FOR UPDATE NOWAIT": backend.LockTimeoutError, "SELECT (SELECT id FROM item)": backend.OtherError,
		} {
			_, err := f.runSQL(other, text)
			f.requireKind(err, expected)
		}
		f.requireNoError(errors.Join(f.session.Rollback(), f.session.BeginSnapshot()))
		f.requireOutput("SELECT COUNT(*) FROM item", "1 [[2]]")
		f.requireNoError(<-f.startSQL(other, "DELETE FROM item"))
		f.requireOutput("SELECT COUNT(*) FROM item", "1 [[2]]")
		f.requireNoError(errors.Join(f.session.Rollback(), f.Reset(t.Context())))
		f.requireOutput("CREATE TABLE item (id INT); CREATE TEMPORARY TABLE draft (id INT)", "")
		f.requireNoError(f.session.ResetState(t.Context()))
		f.requireOutput("CREATE TEMPORARY TABLE draft (id INT)", "")

		const endlessRows = "WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 900) SELECT /*+ NO_BNL() */ 7 FROM t a, t b, t c, t d"
		f.requireOutput(endlessRows, "100001 [[7] [7] [7] [7] [7]]")
		f.requireOutput("SELECT 1", "1 [[1]]")
	})
}

func TestSandboxReportsWaitsAndDeadlocks(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		// The server keeps only its latest deadlock, so this one is not shared.
		f := openSandbox(t, product, servertest.StartDedicated(t, product).Address)
		f.requireOutput("CREATE TABLE my_item (id INT PRIMARY KEY); INSERT INTO my_item VALUES (1), (2); BEGIN; DELETE FROM my_item WHERE id = 1", "")
		other := f.openSession()
		done := f.startSQL(other, "BEGIN; DELETE FROM my_item WHERE id = 2; DELETE FROM my_item\nWHERE id = 1")
		f.waitUntil("the wait", func() bool {
			waits, err := f.ListLockWaits(t.Context(), []int64{f.session.GetID(), other.GetID()}, 1)
			f.requireNoError(err)
			return len(waits) == 1 && waits[0].SessionID == other.GetID()
		})
		f.requireKind(errors.Join(<-f.startSQL(f.session, "DELETE FROM my_item\nWHERE id = 2"), <-done), backend.DeadlockError)
		var statements []string
		for _, transaction := range f.GetLatestDeadlock(t.Context()).Transactions {
			statements = append(statements, transaction.Statement)
		}
		if slices.Sort(statements); !slices.Equal(statements, []string{"DELETE FROM my_item WHERE id = 1", "DELETE FROM my_item WHERE id = 2"}) {
			t.Errorf("got %q", statements)
		}
	})
}

func TestEndlessStatementEndsOnTheServer(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		f := openSharedSandbox(t, product)
		done := f.startEndlessStatement(f.session)
		f.requireNoError(f.session.Cancel(t.Context()))
		f.requireKind(<-done, backend.Cancelled)
		for _, closeSession := range []func(backend.Session){backend.Session.Close, func(backend.Session) { f.requireNoError(f.Close()) }} {
			session := f.openSession()
			done = f.startEndlessStatement(session)
			closeSession(session)
			f.requireKind(<-done, backend.ConnectionLost)
			f.waitUntil("the statement's end", func() bool { return !f.isSleeping(session) })
		}
	})
}

func TestServerConfinesASandbox(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		address, file := servertest.StartDedicated(t, product).Address, filepath.Join(t.TempDir(), "private")
		statements := []string{
			"SELECT * FROM postgres.public.customer", "SELECT * FROM customer", "DROP TABLE customer", "DROP DATABASE postgres", "CREATE DATABASE other",
			"COPY own FROM PROGRAM 'true'", "COPY own FROM 'FILE'", "COPY own TO 'FILE.out'", "SELECT pg_read_file('FILE')", "SELECT lo_import('FILE')",
			"SET ROLE postgres", "ALTER ROLE CURRENT_USER SUPERUSER", "ALTER SYSTEM SET fsync = off", "CREATE EXTENSION dblink", "CREATE ROLE other",
		}
		if product != servertest.PostgreSQL {
			address.MySQL += "&allowAllFiles=true&multiStatements=true"
			statements = []string{
				"USE lockscope", "SELECT * FROM lockscope.customer", "DROP TABLE lockscope.customer", "DROP DATABASE lockscope", "CREATE DATABASE other",
				"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES lockscope.customer (id))", "SELECT user FROM mysql.user", "CREATE USER other",
				"CREATE DEFINER = root@localhost VIEW leak AS SELECT * FROM lockscope.customer", "SET GLOBAL max_connections = 10",
				"LOAD DATA INFILE 'FILE' INTO TABLE own", "LOAD DATA LOCAL INFILE 'FILE' INTO TABLE own", "SELECT 1 INTO OUTFILE 'FILE.out'",
			}
		}
		f := openSandbox(t, product, address)
		f.requireNoError(os.WriteFile(file, []byte("1\n"), 0o644))
		f.execStatements("CREATE TABLE customer (id INT PRIMARY KEY)", "INSERT INTO customer VALUES (7)", f.choose("SET GLOBAL local_infile = 1", "GRANT ALL ON customer TO PUBLIC"))
		f.requireOutput("CREATE TABLE own (id INT)", "")
		name := f.listDatabasesAndAccounts()[0]
		for _, text := range append(statements, "CREATE DATABASE "+strings.ReplaceAll(name, "_", "x")) {
			if _, err := f.runSQL(f.openSession(), strings.ReplaceAll(text, "'FILE", "'"+file)); err == nil {
				t.Errorf("%s was allowed", text)
			}
		}
		f.requireOutput("SELECT * FROM own", "0 []")
		// A script cannot keep its sandbox from being removed.
		f.requireOutput(f.choose(map[bool]string{true: "SET PASSWORD = 'new'", false: "SET PASSWORD = PASSWORD('new')"}[product == servertest.MySQL],
			"ALTER DATABASE "+name+" IS_TEMPLATE true"), "")
		f.requireNoError(f.Close())
		if names, ids := f.listDatabasesAndAccounts(), f.queryColumn("SELECT id FROM customer"); len(names) > 0 || !slices.Equal(ids, []string{"7"}) {
			t.Errorf("the server has %v, and the customers %v", names, ids)
		}
		if product != servertest.PostgreSQL {
			f.execStatements(map[bool]string{true: "CREATE ROLE reader; GRANT SELECT ON lockscope.* TO reader; SET GLOBAL mandatory_roles = 'reader'",
				false: "GRANT SELECT ON lockscope.* TO PUBLIC"}[product == servertest.MySQL])
			_, err := servertest.Connect(t, address).OpenSandbox(t.Context(), f.database)
			requireError(t, err, `every account on this server has rights on the database "lockscope"`)
		}
	})
}

func TestSandboxNamesTheMissingGrantsAndCleanRemovesAnOrphan(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		address := servertest.StartDedicated(t, product).Address
		f := sandboxFixture{inspector: newInspector(t, address), database: sqlscript.Database(product.GetDatabase())}
		if product == servertest.PostgreSQL {
			f.execStatements("CREATE ROLE the_account LOGIN", "GRANT ALL ON SCHEMA public TO the_account")
			address.Postgres += " user=the_account"
		} else {
			f.execStatements("CREATE USER the_account", "GRANT ALL ON lockscope.* TO the_account", "DROP USER IF EXISTS ''@localhost")
			address.MySQL = strings.Replace(address.MySQL, "root", "the_account", 1)
		}
		unprivileged, err := servers.Connect(t.Context(), address)
		f.requireNoError(err)
		_, err = unprivileged.OpenSandbox(t.Context(), f.database)
		requireError(t, err, "--backend local")
		f.requireNoError(unprivileged.Close())
		_, grants, _ := strings.Cut(strings.TrimSuffix(err.Error(), ", or use --backend local"), "; run ")
		f.execStatements(strings.Split(grants, "; ")...)

		f.Sandbox, err = servertest.Connect(t, address).OpenSandbox(t.Context(), f.database)
		f.requireNoError(err)
		f.session, err = f.OpenSession(t.Context(), backend.SessionOptions{})
		f.requireNoError(err)
		f.requireOutput("CREATE TABLE item (id INT)", "")
		f.requireNoError(f.Reset(t.Context()))
		live := f.listDatabasesAndAccounts()

		// A killed run leaves its stock table, its database and its account. Nothing records the second database.
		const orphan, foreign = "lockscope_aaaaaaaaaaaa_s1", "lockscope_aaaaaaaaaaaa_s2"
		inspector{T: t, db: servertest.OpenDatabase(t, address)}.execStatements(
			"CREATE TABLE lockscope_aaaaaaaaaaaa_stock AS SELECT 0 AS sale, 0 AS item, 0 AS remaining, 0 AS version, 0 AS token UNION SELECT 0, 1, 0, 0, 0",
			"CREATE USER "+orphan, "CREATE DATABASE "+orphan, "CREATE DATABASE "+foreign)
		results, err := servers.Clean(t.Context(), address)
		f.requireNoError(err)
		if remaining := f.listDatabasesAndAccounts(); !slices.Equal(results[0].Removed, []string{orphan}) || len(results[0].LiveRuns) != 1 ||
			!slices.Equal(slices.Sorted(slices.Values(remaining)), slices.Sorted(slices.Values(append(live, foreign)))) {
			t.Errorf("got %+v; the server has %v", results, remaining)
		}
	})
}

func TestSandboxLoadsRealDumps(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		f := openSharedSandbox(t, product)
		fileName := map[servertest.Product]string{servertest.MySQL: "mysqldump_9", servertest.MariaDB: "mariadb_dump_10", servertest.PostgreSQL: "pg_dump_18"}[product]
		text, err := os.ReadFile("../sqlscript/testdata/dumps/" + fileName + ".sql")
		f.requireNoError(err)
		for range 2 {
			f.requireNoError(f.Reset(t.Context()))
			f.requireNoError(f.LoadDump(t.Context(), f.splitStatements("DROP TABLE absent;\n"+string(text))))
			f.requireOutput("DELETE FROM log; UPDATE "+f.choose("`odd;name`", `"odd;name"`)+" SET note = 'x'", "3 []")
			f.requireOutput("SELECT COUNT(*) FROM log", f.choose("1 [[6]]", "1 [[3]]"))
		}
		requireError(t, f.LoadDump(t.Context(), f.splitStatements("SELECT 1;\nCREATE TABLE t (id INT,\n  name TEXT DEFAULT,\n x INT);")), "test.sql:3:")
	})
}

func TestCheckSyntaxLocatesErrorsAndRunsNothing(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		f := openSharedSandbox(t, product)
		f.requireOutput("CREATE TABLE item (id INT, note VARCHAR(9), created DATE)", "")
		checkScript := func(text string) (map[*sqlscript.Statement][]string, error) {
			script, err := sqlscript.Parse("test.sql", strings.NewReader("\\set n 1\n"+text))
			f.requireNoError(err)
			program, err := script.Compile(f.database, nil)
			f.requireNoError(err)
			return f.CheckSyntax(t.Context(), program.Lanes[0].Statements)
		}
		columns, err := checkScript(`BEGIN; INSERT INTO item VALUES (1, 'a', NULL); SELECT * FROM item WHERE note = :n AND created > :n LIMIT :n;
			SELECT 1 \; SELECT :n + :n; SAVEPOINT a; COMMIT;`)
		if f.requireNoError(err); product == servertest.PostgreSQL && !strings.Contains(fmt.Sprint(columns), "[id note created]") {
			t.Errorf("got the columns %v", columns)
		}
		_, err = checkScript("CREATE TEMPORARY TABLE draft (id INT); SELECT id FROM draft;")
		f.requireNoError(err)
		f.requireOutput("SELECT * FROM item", "0 []")
		for text, expected := range map[string]string{
			"SELECT 'é', :n\nFROM item WHERE id = = :n;": "test.sql:3:22: syntax error", "SELECT absent FROM item WHERE id = :n;": "absent", "DELETE FROM absent;": "test.sql:2:",
		} {
			_, err := checkScript(text)
			requireError(t, err, expected)
		}
	})
}

func TestSnapshotRestoresRowsAndSequences(t *testing.T) {
	forEachProduct(t, func(t *testing.T, product servertest.Product) {
		f := openSharedSandbox(t, product)
		f.requireOutput(`CREATE TABLE parent (id INT PRIMARY KEY, total INT, doubled INT GENERATED ALWAYS AS (2 * total) STORED);
			CREATE TABLE child (id SERIAL PRIMARY KEY, parent_id INT, FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
			CREATE VIEW offspring AS SELECT * FROM child; INSERT INTO parent (id, total) VALUES (1, 5), (2, 6);
			INSERT INTO child (parent_id) VALUES (1), (2); DELETE FROM child WHERE id = 2`, "")
		for _, change := range []string{"UPDATE parent SET total = 0", "UPDATE parent SET id = 3 WHERE id = 2", "DELETE FROM parent", "DELETE FROM offspring"} {
			snapshot, err := f.TakeSnapshot(t.Context(), f.splitStatements(change))
			f.requireNoError(err)
			f.requireOutput(change, "")
			f.requireNoError(snapshot.Restore(t.Context()))
			f.requireOutput("SELECT * FROM parent LEFT JOIN child ON parent_id = parent.id ORDER BY parent.id", "2 [[1 5 10 1 1] [2 6 12 NULL NULL]]")
		}
		const insert = "INSERT INTO child (parent_id) VALUES (2)"
		snapshot, err := f.TakeSnapshot(t.Context(), f.splitStatements(insert))
		f.requireNoError(err)
		for range 2 {
			f.requireOutput(insert+"; SELECT id FROM child ORDER BY id", "2 [[1] [3]]")
			f.requireNoError(snapshot.Restore(t.Context()))
		}
		if snapshot, err := f.TakeSnapshot(t.Context(), f.splitStatements("DROP TABLE child")); snapshot != nil || err != nil {
			t.Errorf("for DDL, got %v, %v", snapshot, err)
		}
	})
}
