package servers_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers"
	"lockscope/engine/servers/redis"
	"lockscope/engine/servers/servertest"
	"lockscope/strategies"
)

func holdConnections(t *testing.T, address servers.Address, count int) {
	db := servertest.OpenDatabase(t, address)
	for range count {
		conn, err := db.Conn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
}

func TestAccountAndServerConnectionLimitsAreSeparate(t *testing.T) {
	forEachInnoDBProduct(t, func(t *testing.T, product servertest.Product) {
		root := servertest.GetSharedAddress(t, product)
		account := createAccount(t, root, "limited", "WITH MAX_USER_CONNECTIONS 30", "ALL")
		holdConnections(t, root, 15)
		holdConnections(t, account, 4)
		target := servertest.Connect(t, account)
		if err := target.CheckResources(requireConnections(config.MySQL, 25)); err != nil {
			t.Error(err)
		}
		requireError(t, target.CheckResources(requireConnections(config.MySQL, 26)), "25 available (the account's max_user_connections is 30)")
		requireError(t, servertest.Connect(t, root).CheckResources(requireConnections(config.MySQL, 990)), "the server's max_connections is 1000")
	})
}

func TestSessionDefaultsDoNotAffectARun(t *testing.T) {
	forEachInnoDBProduct(t, func(t *testing.T, product servertest.Product) {
		// Variables in the address apply when a session starts, as the server's defaults do.
		address := servertest.GetSharedAddress(t, product)
		address.MySQL += "&wait_timeout=1&sql_select_limit=0&max_join_size=1&autocommit=0"
		if product == servertest.MariaDB {
			address.MySQL += "&idle_transaction_timeout=1"
		}
		if err := runRequests(t, address, "pessimistic", func(p *config.Params) {
			p.Load, p.Users, p.Think, p.Work = config.Burst, 20, 2*time.Second, 0
		}); err != nil {
			t.Error(err)
		}
	})
}

func TestRedisPoolFollowsTheScenarioAndTheURL(t *testing.T) {
	t.Parallel()
	address := servertest.GetSharedAddress(t, servertest.Either)
	dedicated, err := servers.StartLocal(t.Context(), redis.Installation)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dedicated.Close() })
	address.Redis = dedicated.Address.Redis
	admin := newInspector(t, address)
	admin.requireNoError(admin.redis.ConfigSet(t.Context(), "maxclients", "30").Err())
	countConnections := func() int {
		count, err := strconv.Atoi(admin.redis.InfoMap(t.Context(), "stats").Item("Stats", "total_connections_received"))
		admin.requireNoError(err)
		return count
	}
	for _, test := range []struct {
		options string
		users   int
	}{{"", 4}, {"?pool_size=4", 4}, {"?pool_size=4", 40}} {
		before := countConnections()
		admin.requireNoError(runRequests(t, servers.Address{MySQL: address.MySQL, Redis: address.Redis + test.options}, "redis-pubsub", func(p *config.Params) { p.Users = test.users }))
		// The pool, a subscriber for each of two instances, the heartbeat, and perhaps one for the clean-up.
		if opened := countConnections() - before; opened < 7 || opened > 8 {
			t.Errorf("%+v: %d connections were opened", test, opened)
		}
	}
	requireError(t, runRequests(t, address, "redis-pubsub", func(p *config.Params) { p.Users = 40 }), "maxclients is 30")
	// With 2 only the heartbeat or a subscriber is refused, and with 1 the first connection.
	for _, limit := range []string{"4", "2", "1"} {
		admin.requireNoError(admin.redis.ConfigSet(t.Context(), "maxclients", limit).Err())
		requireError(t, runRequests(t, servers.Address{MySQL: address.MySQL, Redis: address.Redis + "?pool_size=1"}, "redis-pubsub", nil), "maxclients")
	}
}

func TestRedisPermissionErrorsNameSufficientRights(t *testing.T) {
	t.Parallel()
	address := servertest.GetSharedAddress(t, servertest.Either)
	admin := newInspector(t, address)
	address.Redis = strings.Replace(address.Redis, "//", "//restricted:sesame@", 1)
	setRights := func(rights string) {
		admin.requireNoError(admin.redis.ACLSetUser(t.Context(), "restricted", strings.Fields("reset on >sesame "+rights)...).Err())
	}
	var namedRights string
	for _, rights := range []string{"~lockscope:* +@all", "~lockscope:* &lockscope:*:alive +@all", "~lockscope:* &lockscope:* +@all -pexpire"} {
		setRights(rights)
		match := regexp.MustCompile(`the account needs (.*)`).FindStringSubmatch(fmt.Sprint(runRequests(t, address, "redis-spin,redis-pubsub", nil)))
		if match == nil {
			t.Fatalf("with %s, no error names the rights", rights)
		}
		namedRights = match[1]
	}
	setRights(namedRights)
	admin.requireNoError(runRequests(t, address, "redis-spin,redis-pubsub,redis-fair,redis-fenced,redis-counter", nil))
	_, err := servers.Clean(t.Context(), servers.Address{Redis: address.Redis})
	admin.requireNoError(err)
}

func TestMissingPrivilegesAreNamed(t *testing.T) {
	forEachInnoDBProduct(t, func(t *testing.T, product servertest.Product) {
		address := servertest.GetSharedAddress(t, product)
		admin := newInspector(t, address)
		admin.execStatements("CREATE USER few@localhost IDENTIFIED BY 'sesame'", "GRANT SELECT ON lockscope.* TO few@localhost")
		t.Cleanup(func() { admin.execStatements("DROP USER few@localhost") })
		address.MySQL = strings.Replace(address.MySQL, "root", "few:sesame", 1)

		_, err := servers.Connect(t.Context(), address)
		if err == nil || !strings.Contains(err.Error(), "the account needs CREATE") || strings.Contains(err.Error(), "sesame") {
			t.Errorf("without CREATE: %v", err)
		}

		admin.execStatements("GRANT CREATE, DROP, REFERENCES, INSERT, UPDATE, DELETE ON lockscope.* TO few@localhost")
		report, err := engine.Run(t.Context(), servertest.Connect(t, address), config.Plan{
			Scenario: newScenario(t, "optimistic", func(p *config.Params) { p.Mistake = strategies.InsertBeforeUpdate }),
			Length:   config.Length{Requests: 30},
		})
		admin.requireNoError(err)
		if r := report.Results[0]; r.Audit.Verdict != result.Exact || r.Deadlock == nil || !strings.Contains(r.Deadlock.Unavailable, "PROCESS") {
			t.Errorf("got %+v and %+v", r.Audit, r.Deadlock)
		}
	})
}
