package tests

import (
	"strings"
	"testing"

	"lockscope/engine/servers/servertest"
)

// BenchmarkFindings makes the tables in docs/choosing.md. Run it with -v -benchtime 1x.
func BenchmarkFindings(b *testing.B) {
	const oneInstance = "--work 5ms --servers 1 --tickets 1000000 --retries 30 --jitter uniform --min-backoff 0 --backoff 50ms --wait-time 5s --duration 4s "
	for _, product := range servertest.ListProducts() {
		for _, finding := range [][2]string{
			{"defaults", "--strategies all --duration 5s"},
			{"one-instance", oneInstance + "--strategies none,mutex,optimistic,pessimistic,named,redis-spin,redis-pubsub,atomic"},
			{"import", "--workload import --duration 4s --strategies all,insert-ignore:isolation=read-committed,sorted:key=natural,single-writer:users=1"},
		} {
			b.Run(string(product)+"/"+finding[0], func(b *testing.B) {
				address := servertest.GetSharedAddress(b, product)
				for b.Loop() {
					results, _ := runForResults(b, newProgramCommand(b, appendAddressFlags(address, strings.Fields("run "+finding[1])...)...))
					for _, r := range results {
						b.Logf("| `%s` | %s | %s | %s | %s | %s |", r.Label, r.SuccessRate.FormatPercent(), r.Throughput, r.Latency.P95, r.Latency.P99, r.Audit.Verdict)
					}
				}
			})
		}
	}
}
