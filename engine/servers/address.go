package servers

import (
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/servers/dialect"
	"lockscope/engine/servers/local"
	"lockscope/engine/servers/mysql"
	"lockscope/engine/servers/postgres"
	"lockscope/engine/servers/redis"
)

// databaseKind is a supported database.
type databaseKind struct {
	local.Installation
	statements *dialect.SQL
	newDialect func(address string) (dialect.Dialect, error)
}

func (k databaseKind) getName() config.Database { return config.Database(k.Kind) }

// databaseKinds has the default first. A new database needs an entry here and a field in Address.
var databaseKinds = []databaseKind{
	{mysql.Installation, &mysql.SQL, mysql.NewDialect},
	{postgres.Installation, &postgres.SQL, postgres.NewDialect},
}

func findDatabaseKind(name config.Database) databaseKind {
	return databaseKinds[slices.IndexFunc(databaseKinds, func(kind databaseKind) bool { return kind.getName() == name })]
}

// Address names the servers; an empty field means none. It may hold passwords, so it is never printed.
type Address struct {
	MySQL    string // a go-sql-driver DSN, or a mysql:// URL
	Postgres string // what psql accepts
	Redis    string // a redis://, rediss:// or unix:// URL
}

func (a *Address) getField(kind string) *string {
	return map[string]*string{mysql.Kind: &a.MySQL, postgres.Kind: &a.Postgres, redis.Kind: &a.Redis}[kind]
}

// ListDatabases lists the databases that the address names.
func (a Address) ListDatabases() []config.Database {
	return slices.DeleteFunc(config.ListDatabases(), func(name config.Database) bool { return *a.getField(string(name)) == "" })
}

// RequireDatabases refuses an address that lacks one of the databases.
func (a Address) RequireDatabases(names ...config.Database) error {
	for _, name := range names {
		if !slices.Contains(a.ListDatabases(), name) {
			return newUnnamedError(name)
		}
	}
	return nil
}

func newUnnamedError(name config.Database) error {
	return fmt.Errorf("a lane needs %s, and none is named; name one with --%s, or choose another with --database", name.GetProductName(), name)
}

// GetComposeAddress returns the servers of the project's docker-compose.yml.
func GetComposeAddress() Address {
	return Address{
		MySQL:    "root:lockscope@tcp(127.0.0.1:13306)/lockscope",
		Postgres: "postgres://postgres:lockscope@127.0.0.1:15432/lockscope?sslmode=disable",
		Redis:    "redis://127.0.0.1:16379",
	}
}

// Validate refuses an address that cannot be parsed.
func (a Address) Validate() (err error) {
	for _, kind := range databaseKinds {
		if address := *a.getField(kind.Kind); address != "" && err == nil {
			_, err = kind.newDialect(address)
		}
	}
	if a.Redis != "" && err == nil {
		_, err = redis.ParseAddress(a.Redis)
	}
	return err
}
