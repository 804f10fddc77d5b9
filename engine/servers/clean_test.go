package servers_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"lockscope/engine"
	"lockscope/engine/enginetest"
	"lockscope/engine/result"
	"lockscope/engine/servers"
	"lockscope/engine/servers/servertest"
)

func TestRunsAndCleanRemoveOnlyOwnedTablesAndKeys(t *testing.T) {
	runOnProducts(t, []servertest.Product{servertest.MySQL, servertest.PostgreSQL}, checkOnlyOwnedNamesAreRemoved)
}

func checkOnlyOwnedNamesAreRemoved(t *testing.T, product servertest.Product) {
	address := servertest.StartDedicated(t, product).Address
	admin := newInspector(t, address)
	const stockColumns, orderColumns = "0 AS sale, 0 AS item, 0 AS remaining, 6 AS version, 0 AS token", "1 AS sale, 1 AS id, 1 AS item"
	createAll := func(contents map[string]string) []string {
		for name, content := range contents {
			if strings.Contains(name, ":") {
				admin.requireNoError(admin.redis.Set(t.Context(), name, content, 0).Err())
			} else {
				admin.execStatements("CREATE TABLE " + name + " AS SELECT " + content)
			}
		}
		return slices.Sorted(maps.Keys(contents))
	}
	foreign := createAll(map[string]string{
		"orders": "7 AS n", "lockscope_notes": "7 AS n", "lockscope:mine": "7", "lockscope:aaaaaaaaaaaa:notes": "7",
		"lockscope_aaaaaaaaaaaa_stock_copy": stockColumns, "lockscope_aaaaaaaaaaaa_child": "7 AS n",
		"lockscope_experimental_orders": orderColumns, "lockscope_experimental_stock": "7 AS n",
		"lockscope:experimental:1:stock": "7", "lockscope:experimental:10000000001:stock": "7", "lockscope:experimental:owner": "me",
		"lockscope_illustration_stock": "1 AS sale, 0 AS item, 0 AS remaining, 0 AS version, 0 AS token",
	})
	// The first run is proven by its stock table alone, and the second by its marker key.
	orphans := createAll(map[string]string{
		"lockscope_aaaaaaaaaaaa_stock": stockColumns, "lockscope_aaaaaaaaaaaa_orders": orderColumns,
		"lockscope_aaaaaaaaaaaa_feed10000000007": "1 AS k, 1 AS seen", "lockscope:aaaaaaaaaaaa:10000000001:token": "7",
		"lockscope:bbbbbbbbbbbb:owner": "lockscope:bbbbbbbbbbbb:owner", "lockscope:bbbbbbbbbbbb:10000000001:stock": "7",
	})

	t.Run("two live runs", func(t *testing.T) {
		var sessions []*engine.Session
		for range 2 {
			sessions = append(sessions, enginetest.StartSession(t, servertest.Connect(t, address), newScenario(t, "redis-fenced,redis-counter,named", selectProduct(product))))
		}
		waitUntilExact := func(sale int) {
			for _, session := range sessions {
				enginetest.WaitUntil(t, session, "exact sales", func(s result.Snapshot) bool {
					return !slices.ContainsFunc(s.Lanes, func(l result.LaneState) bool {
						return l.Sale < sale || l.Recent.Audit.Verdict != result.Exact || l.Total.Failed.GetMainCause() == "error"
					})
				})
			}
		}
		waitUntilExact(2)
		results, err := servers.Clean(t.Context(), address)
		admin.requireNoError(err)
		tables, keys := results[0], results[1]
		if !slices.Equal(slices.Concat(keys.Removed, tables.Removed), orphans) || len(tables.LiveRuns) != 2 || len(keys.LiveRuns) != 2 || len(tables.Unproven) != 4 || len(keys.Unproven) != 2 {
			t.Errorf("got %+v", results)
		}
		waitUntilExact(6)
	})

	if remaining := admin.listNames(); !slices.Equal(slices.Sorted(slices.Values(remaining)), slices.Sorted(slices.Values(foreign))) {
		t.Errorf("the servers still hold %v", remaining)
	}
	if n := admin.queryColumn("SELECT n FROM orders"); !slices.Equal(n, []string{"7"}) {
		t.Errorf("the user's table holds %v", n)
	}
}
