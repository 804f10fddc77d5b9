// Package servertest gives tests real servers. Where one is not installed the test is skipped, or under CI=true fails.
package servertest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"lockscope/engine/config"

	mysqldriver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"

	"lockscope/engine/servers"
	"lockscope/engine/servers/local"
	"lockscope/engine/servers/mysql"
	"lockscope/engine/servers/postgres"
	"lockscope/engine/servers/redis"
)

// Product is a database product.
type Product string

// The products. Either is the first of MySQL and MariaDB that is on PATH.
const (
	Either     Product = ""
	MySQL      Product = "MySQL"
	MariaDB    Product = "MariaDB"
	PostgreSQL Product = "PostgreSQL"
)

// ListProducts returns every product.
func ListProducts() []Product { return []Product{MySQL, MariaDB, PostgreSQL} }

// GetDatabase returns the value of the parameter database for the product.
func (p Product) GetDatabase() config.Database {
	if p == PostgreSQL {
		return config.Postgres
	}
	return config.MySQL
}

// sharedServers maps a program to the function that starts it once. The reaper removes the servers when the test binary exits.
var sharedServers sync.Map

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// OpenDatabase lets a test query the address's first database directly, until the test ends.
func OpenDatabase(t testing.TB, address servers.Address) *sql.DB {
	db := sql.OpenDB(newConnector(t, address))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func newConnector(t testing.TB, address servers.Address) driver.Connector {
	if address.MySQL == "" {
		config, err := postgres.ParseAddress(address.Postgres)
		requireNoError(t, err)
		return stdlib.GetConnector(*config)
	}
	config, err := mysql.ParseAddress(address.MySQL)
	requireNoError(t, err)
	connector, err := mysqldriver.NewConnector(config)
	requireNoError(t, err)
	return connector
}

// Connect returns a backend that is closed when the test ends.
func Connect(t testing.TB, address servers.Address) *servers.Backend {
	backend, err := servers.Connect(t.Context(), address)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, backend.Close()) })
	return backend
}

// ConnectShared returns a backend on the servers that the package's tests share.
func ConnectShared(t testing.TB) *servers.Backend { return Connect(t, GetSharedAddress(t, Either)) }

// GetSharedAddress returns the address of servers that the package's tests share.
func GetSharedAddress(t testing.TB, product Product) servers.Address {
	program := FindProgram(t, product)
	start, _ := sharedServers.LoadOrStore(program, sync.OnceValues(func() (*servers.Local, error) { return startServers(product, program) }))
	started, err := start.(func() (*servers.Local, error))()
	requireNoError(t, err)
	return started.Address
}

// StartDedicated starts servers for this test alone, which it may kill or suspend.
func StartDedicated(t testing.TB, product Product) *servers.Local {
	started, err := startServers(product, FindProgram(t, product))
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, started.Close()) })
	return started
}

// startServers copies a MySQL data directory that all test binaries share through the user's cache, since initialising one takes seconds.
func startServers(product Product, program string) (*servers.Local, error) {
	if product == PostgreSQL {
		return servers.StartLocal(context.Background(), postgres.Installation, redis.Installation)
	}
	database := mysql.Installation
	database.Programs = []string{program}
	database.Configure = func(ctx context.Context, program, directory string) (local.Config, error) {
		config, configErr := mysql.Installation.Configure(ctx, program, directory)
		version, versionErr := exec.CommandContext(ctx, program, "--no-defaults", "--version").Output()
		cache, err := os.UserCacheDir()
		template := filepath.Join(cache, "lockscope-test", fmt.Sprintf("%x", sha256.Sum224(version)))
		// The rename is atomic, so test binaries may race to create the template.
		const script = `set -e; template=$1 data=$2; shift 2
			if [ -d "$template" ]; then exec cp -R "$template/data" "$data"; fi
			"$@"; mkdir -p "$template.$$"; cp -R "$data" "$template.$$/data"
			[ -d "$template" ] || mv "$template.$$" "$template"; rm -rf "$template.$$"`
		config.Initialise = append([]string{"sh", "-c", script, "sh", template, config.DataDirectory}, config.Initialise...)
		return config, errors.Join(configErr, versionErr, err)
	}
	return servers.StartLocal(context.Background(), database, redis.Installation)
}

// FindProgram returns the product's server. It also requires Redis.
func FindProgram(t testing.TB, product Product) string {
	_, err := redis.Installation.FindProgram()
	if program := findDatabaseProgram(t.Context(), product); err == nil && program != "" {
		return program
	}
	stop := t.Skipf
	if os.Getenv("CI") == "true" {
		stop = t.Fatalf
	}
	stop("this test needs Redis and %s on PATH", cmp.Or(product, "MySQL or MariaDB"))
	return ""
}

func findDatabaseProgram(ctx context.Context, product Product) string {
	if product == PostgreSQL {
		program, _ := postgres.Installation.FindProgram() // empty if it is not installed
		return program
	}
	for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
		for _, name := range mysql.Installation.Programs {
			program, err := exec.LookPath(filepath.Join(directory, name))
			if err == nil && (product == Either || mysql.IsMariaDB(ctx, program) == (product == MariaDB)) {
				return program
			}
		}
	}
	return ""
}
