package servers_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers"
	"lockscope/engine/servers/servertest"
	"lockscope/strategies"
)

// inspector queries the servers directly.
type inspector struct {
	*testing.T
	db    *sql.DB
	redis *redis.Client
}

func newInspector(t *testing.T, address servers.Address) inspector {
	admin := inspector{t, servertest.OpenDatabase(t, address), redis.NewClient(&redis.Options{Network: "unix", Addr: strings.TrimPrefix(address.Redis, "unix://")})}
	t.Cleanup(func() {
		admin.requireNoError(admin.redis.Close())
	})
	return admin
}

func (admin inspector) requireNoError(err error) {
	admin.Helper()
	if err != nil {
		admin.Fatal(err)
	}
}

func (admin inspector) execStatements(statements ...string) {
	admin.Helper()
	for _, statement := range statements {
		_, err := admin.db.Exec(statement)
		admin.requireNoError(err)
	}
}

func (admin inspector) queryColumn(query string) (values []string) {
	admin.Helper()
	rows, err := admin.db.Query(query)
	admin.requireNoError(err)
	for rows.Next() {
		var value string
		admin.requireNoError(rows.Scan(&value))
		values = append(values, value)
	}
	admin.requireNoError(rows.Err())
	return values
}

// listNames returns every table and key.
func (admin inspector) listNames() []string {
	keys, err := admin.redis.Keys(admin.Context(), "*").Result()
	admin.requireNoError(err)
	return append(admin.queryColumn("SELECT table_name FROM information_schema.tables WHERE table_schema IN ('lockscope', 'public')"), keys...)
}

func newScenario(t testing.TB, lanes string, change func(*config.Params)) config.Scenario {
	s := config.NewDefaultScenario(strategies.Tickets)
	s.Params.Users, s.Params.Pool, s.Params.Tickets = 6, 3, 40
	if change != nil {
		change(&s.Params)
	}
	var err error
	if s.Lanes, err = config.ParseLanes(lanes, s.Params.Workload); err != nil {
		t.Fatal(err)
	}
	return s
}

func requireError(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v, expected an error with %q", err, expected)
	}
}

// runRequests connects, runs 40 requests in each lane, and checks the audit.
func runRequests(t *testing.T, address servers.Address, lanes string, change func(*config.Params)) error {
	t.Helper()
	backend, err := servers.Connect(t.Context(), address)
	if err != nil {
		return err
	}
	report, runErr := engine.Run(t.Context(), backend, config.Plan{Scenario: newScenario(t, lanes, change), Length: config.Length{Requests: 40}})
	if err := backend.Close(); runErr != nil || err != nil {
		return errors.Join(runErr, err)
	}
	for _, laneResult := range report.Results {
		if laneResult.Bought == 0 || laneResult.Audit.Verdict != result.Exact {
			t.Errorf("%s: %d bought, audit %+v", laneResult.Label, laneResult.Bought, laneResult.Audit)
		}
	}
	return nil
}

// createAccount returns the address of a new account, which is dropped when the test ends.
func createAccount(t *testing.T, address servers.Address, name, options, privileges string) servers.Address {
	admin := newInspector(t, address)
	admin.execStatements("CREATE USER "+name+"@localhost IDENTIFIED BY 'sesame' "+options, "GRANT "+privileges+" ON lockscope.* TO "+name+"@localhost")
	t.Cleanup(func() { admin.execStatements("DROP USER " + name + "@localhost") })
	address.MySQL = strings.Replace(address.MySQL, "root", name+":sesame", 1)
	return address
}

func forEachProduct(t *testing.T, test func(*testing.T, servertest.Product)) {
	runOnProducts(t, servertest.ListProducts(), test)
}

func forEachInnoDBProduct(t *testing.T, test func(*testing.T, servertest.Product)) {
	runOnProducts(t, []servertest.Product{servertest.MySQL, servertest.MariaDB}, test)
}

// selectProduct returns a change of parameters that runs the lanes on the product.
func selectProduct(product servertest.Product) func(*config.Params) {
	return func(p *config.Params) { p.Apply(config.NewDatabaseSetting(product.GetDatabase())) }
}

func runOnProducts(t *testing.T, products []servertest.Product, test func(*testing.T, servertest.Product)) {
	t.Parallel()
	for _, product := range products {
		t.Run(string(product), func(t *testing.T) {
			t.Parallel()
			test(t, product)
		})
	}
}
