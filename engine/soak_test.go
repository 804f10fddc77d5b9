package engine_test

import (
	"runtime"
	"testing"
	"time"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/enginetest"
	"lockscope/engine/servers/servertest"
)

// runSoak runs a long session, and logs its resource usage at each fifth of length.
func runSoak(b *testing.B, target backend.Backend, length time.Duration, describeServers func() string) {
	for b.Loop() {
		session := enginetest.StartSession(b, target, parseScenario(b, "optimistic,pessimistic,redis-spin,redis-pubsub,redis-fair,named", "tickets=200"))
		session.SetSpeed(engine.MaxSpeed)
		for at := length / 5; at <= length; at += length / 5 {
			for session.GetSnapshot().Now < at {
				time.Sleep(100 * time.Millisecond)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.Logf("%s: heap %.1f MB, %d goroutines%s", at, float64(memory.HeapAlloc)/1e6, runtime.NumGoroutine(), describeServers())
		}
	}
}

func BenchmarkSoakSimulated(b *testing.B) {
	runSoak(b, newSimulator(), 8*time.Hour, func() string { return "" })
}

func BenchmarkSoakReal(b *testing.B) {
	address := servertest.StartDedicated(b, servertest.Either).Address
	db := servertest.OpenDatabase(b, address)
	queryValue := func(query string) (value string) {
		if err := db.QueryRow(query).Scan(&value); err != nil {
			b.Fatal(err)
		}
		return value
	}
	runSoak(b, servertest.Connect(b, address), 10*time.Minute, func() string {
		return ", " + queryValue("SELECT COUNT(*) FROM information_schema.processlist") + " connections, " +
			queryValue("SELECT COUNT(*) FROM "+queryValue("SHOW TABLES LIKE '%_stock'")) + " stock rows, " +
			queryValue("SELECT COUNT(*) FROM "+queryValue("SHOW TABLES LIKE '%_orders'")) + " orders"
	})
}
