package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-sql-driver/mysql"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/sqlscript"
)

const sandboxGrants = "GRANT CREATE USER ON *.* TO the_account; GRANT ALL ON `lockscope\\_%`.* TO the_account WITH GRANT OPTION"

var globalGrantPattern = regexp.MustCompile(`^GRANT (.*) ON \*\.\* `)

// sandbox implements dialect.Sandbox.
type sandbox struct {
	dialect.SandboxConfig
	server *server
	// accounts has a second entry for localhost, where an anonymous account would take precedence over '%'.
	accounts [2]string
	// threadIDs maps a session's identifier to that in performance_schema.
	threadIDs sync.Map
}

func (s *server) NewSandbox(config dialect.SandboxConfig) dialect.Sandbox {
	return &sandbox{SandboxConfig: config, server: s, accounts: [2]string{"'" + config.Name + "'@'%'", "'" + config.Name + "'@'localhost'"}}
}

// newConnector omits the options of the address that would let a script read a file or change how its results are read.
func (s *sandbox) newConnector(dial dialect.DialFunc, isolation config.Isolation, settings string) connector {
	c := s.server.config.Clone()
	c.User, c.Passwd, c.DBName = s.Name, s.Password, s.Name
	c.AllowAllFiles, c.MultiStatements, c.ParseTime, c.ColumnsWithAlias, c.RejectReadOnly = false, false, false, false, false
	_ = c.Apply(mysql.TinyInt1IsBool(false)) // the option cannot fail
	return connector{c, dial, isolation, settings}
}

// openAccount connects with no default database, which a script may have dropped.
func (s *sandbox) openAccount() *sql.DB {
	c := s.newConnector(s.Dial, config.ReadCommitted, "")
	c.config.DBName = ""
	db := sql.OpenDB(c)
	db.SetMaxOpenConns(1)
	return db
}

func (s *sandbox) formatIdentifiedAccounts() string {
	return fmt.Sprintf("%[1]s IDENTIFIED BY '%[3]s', %[2]s IDENTIFIED BY '%[3]s'", s.accounts[0], s.accounts[1], s.Password)
}

func (s *sandbox) Create(ctx context.Context) error {
	// In a grant, _ is a wildcard unless partial_revokes is on.
	pattern, isLiteral := s.Name, false
	if _ = s.Admin.QueryRowContext(ctx, "SELECT @@partial_revokes").Scan(&isLiteral); !isLiteral { // MariaDB has no such variable
		pattern = strings.ReplaceAll(s.Name, "_", `\_`)
	}
	err := dialect.ExecStatements(ctx, s.Admin, "CREATE DATABASE "+s.Name+" CHARACTER SET utf8mb4", "CREATE USER "+s.formatIdentifiedAccounts(),
		fmt.Sprintf("GRANT ALL ON `%s`.* TO %s, %s", pattern, s.accounts[0], s.accounts[1]))
	if s.server.ClassifyError(err) == dialect.Rejected {
		return dialect.NewGrantError(err, sandboxGrants)
	} else if err != nil {
		return err
	}
	return s.checkConfinement(ctx)
}

// checkConfinement refuses a server that gives rights to every account, through PUBLIC, anonymous grants or mandatory roles.
func (s *sandbox) checkConfinement(ctx context.Context) error {
	account := s.openAccount()
	defer account.Close() //nolint:errcheck // no data is pending
	if _, err := account.ExecContext(ctx, "DO 0"); err != nil {
		return fmt.Errorf("a script's temporary account cannot connect: %w; use --backend local", err)
	}
	_, _ = account.ExecContext(ctx, "SET ROLE ALL") // MariaDB has no mandatory roles, and rejects it
	databases, listErr := queryStrings(ctx, account, "SHOW DATABASES")
	grants, err := queryStrings(ctx, account, "SHOW GRANTS")
	rights := slices.DeleteFunc(databases, func(name string) bool {
		return name == s.Name || name == "information_schema" || name == "performance_schema"
	})
	for index, name := range rights {
		rights[index] = fmt.Sprintf("rights on the database %q", name)
	}
	for _, grant := range grants {
		if match := globalGrantPattern.FindStringSubmatch(grant); match != nil && match[1] != "USAGE" {
			rights = append(rights, "the global privilege "+match[1])
		}
	}
	if len(rights) > 0 {
		return fmt.Errorf("every account on this server has %s, so a script cannot be confined; revoke that, or use --backend local", rights[0])
	}
	return errors.Join(listErr, err)
}

func queryStrings(ctx context.Context, db *sql.DB, query string) (values []string, err error) {
	var value string
	err = dialect.ForEachRow(ctx, db, query, func() { values = append(values, value) }, &value)
	return values, err
}

// Drop logs in as the account, which may end its own sessions without any privilege.
func (s *sandbox) Drop(ctx context.Context) error {
	_, accountErr := s.Admin.ExecContext(ctx, "ALTER USER IF EXISTS "+s.formatIdentifiedAccounts())
	account := s.openAccount()
	ids, _ := queryStrings(ctx, account, "SELECT id FROM information_schema.processlist WHERE user = '"+s.Name+"' AND id <> CONNECTION_ID()")
	for _, id := range ids {
		_, _ = account.ExecContext(ctx, "KILL "+id) // it may have ended
	}
	_ = account.Close()
	if _, err := s.Admin.ExecContext(ctx, "DROP DATABASE IF EXISTS "+s.Name); err != nil {
		return err
	}
	if accountErr != nil {
		return accountErr
	}
	_, err := s.Admin.ExecContext(ctx, "DROP USER IF EXISTS "+s.accounts[0]+", "+s.accounts[1])
	return err
}

func (s *sandbox) FormatCancel(sessionID int64) string { return fmt.Sprint("KILL QUERY ", sessionID) }

func (s *sandbox) ListResetStatements() []string {
	return []string{"DROP DATABASE IF EXISTS " + s.Name, "CREATE DATABASE " + s.Name + " CHARACTER SET utf8mb4", "USE " + s.Name}
}

// CanIgnoreInDump accepts a DROP of a table or routine that does not exist.
func (*sandbox) CanIgnoreInDump(statement *sqlscript.Statement, err *backend.StatementError) bool {
	return statement.Kind == sqlscript.KindDefinition && (err.Code == "1051" || err.Code == "1305" && strings.EqualFold(statement.Text[:4], "DROP"))
}

func (s *sandbox) ReadDeadlock(ctx context.Context, sessionIDs []int64) (*backend.Deadlock, error) {
	return s.server.ReadDeadlock(ctx, s.Admin, "", sessionIDs)
}
