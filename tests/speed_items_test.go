//go:build linux

package tests

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
)

// One user meets no contention, so that both runs do the same steps for a purchase.
func BenchmarkSimulatorWithManyItems(b *testing.B) {
	for _, lane := range []string{"pessimistic", "pessimistic:database=postgres", "redis-pubsub", "atomic", "redis-counter"} {
		for _, users := range []int{1, 50} {
			b.Run(fmt.Sprintf("%s/%d", lane, users), func(b *testing.B) {
				flags := fmt.Sprintf("%s--tickets 1000000 --requests 300000 --strategies %s --users %d", purchaseFlags, lane, users)
				for b.Loop() {
					one, oneCPU, _ := simulateOnOneCore(b, flags)
					many, manyCPU, megabytes := simulateOnOneCore(b, flags+" --items 100000")
					b.ReportMetric(manyCPU.Seconds()/float64(many.Bought)/(oneCPU.Seconds()/float64(one.Bought)), "cpu-ratio")
					b.ReportMetric(megabytes, "MB")
				}
			})
		}
	}
}

func runOnEachServer(b *testing.B, measure func(b *testing.B, run func(flags string) []result.Result)) {
	for _, product := range servertest.ListProducts() {
		b.Run(string(product), func(b *testing.B) {
			address := servertest.StartDedicated(b, product).Address
			for b.Loop() {
				measure(b, func(flags string) []result.Result {
					results, _ := runForResults(b, newProgramCommand(b, appendAddressFlags(address, strings.Fields("run "+flags)...)...))
					return results
				})
			}
		})
	}
}

// The time covers the whole process: connecting, stocking, one purchase, the audit and the clean-up.
func BenchmarkStockingManyItems(b *testing.B) {
	runOnEachServer(b, func(b *testing.B, run func(string) []result.Result) {
		start := time.Now()
		run("--strategies atomic --items 100000 --requests 1")
		b.ReportMetric(time.Since(start).Seconds(), "s")
	})
}

func BenchmarkSortedCarts(b *testing.B) {
	runOnEachServer(b, func(b *testing.B, run func(string) []result.Result) {
		results := run("--strategies atomic:lock-order=unsorted,atomic --items 100 --skew 1.1 --cart 3 --users 20 --work 0 --retries 0")
		b.ReportMetric(float64(results[1].Throughput/results[0].Throughput), "gain")
		b.ReportMetric(float64(results[1].Cost.Deadlocks), "sorted-deadlocks")
	})
}
