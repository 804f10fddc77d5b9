//go:build linux

package tests

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/engine/servers/mysql"
	"lockscope/engine/servers/servertest"
	"lockscope/strategies"
)

func parseNumber(b testing.TB, text []byte) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// simulateOnOneCore runs the run command with GOMAXPROCS=1.
func simulateOnOneCore(b *testing.B, flags string) (_ result.Result, cpu time.Duration, megabytes float64) {
	cmd := newProgramCommand(b, strings.Fields("run "+flags)...)
	cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	results, cpu := runForResults(b, cmd)
	return results[0], cpu, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

const purchaseFlags = "--users 50 --servers 1 --pool 10 --work 5ms "

func BenchmarkSimulatorAgainstSimPy(b *testing.B) {
	if exec.Command("python3", "-c", "import simpy").Run() != nil {
		b.Skip("install SimPy 4 for the python3 on PATH")
	}
	var actual, reference float64
	for b.Loop() {
		laneResult, cpu, _ := simulateOnOneCore(b, purchaseFlags+"--strategies pessimistic --duration 4h")
		out, _ := runForOutput(b, exec.Command("python3", "testdata/purchase.py"))
		actual, reference = actual+float64(laneResult.Bought)/cpu.Seconds(), reference+parseNumber(b, out)
	}
	b.ReportMetric(actual/float64(b.N), "purchases/cpu-s")
	b.ReportMetric(reference/float64(b.N), "simpy/cpu-s")
	b.ReportMetric(actual/reference, "ratio")
}

func BenchmarkSimulatorByStrategy(b *testing.B) {
	for _, strategy := range strategies.ListByWorkload(strategies.Tickets) {
		b.Run(strategy.Name, func(b *testing.B) {
			flags := purchaseFlags + "--requests 300000 --strategies " + config.NewLane(strategy, config.NewDefaultParams(strategies.Tickets)).String()
			for b.Loop() {
				laneResult, cpu, _ := simulateOnOneCore(b, flags)
				_, _, megabytes := simulateOnOneCore(b, flags+" --users 10000 --requests 50000")
				b.ReportMetric(float64(laneResult.Bought)/cpu.Seconds(), "purchases/cpu-s")
				b.ReportMetric(megabytes, "MB-at-10000-users")
			}
		})
	}
}

var sysbenchCount = regexp.MustCompile(`transactions: +(\d+)`)

func BenchmarkLoadAgainstSysbench(b *testing.B) {
	if _, err := exec.LookPath("sysbench"); err != nil {
		b.Skip("install sysbench")
	}
	const seconds = 5
	for _, product := range []servertest.Product{servertest.MySQL, servertest.MariaDB} {
		b.Run(string(product), func(b *testing.B) {
			address := servertest.StartDedicated(b, product).Address
			dsn, err := mysql.ParseAddress(address.MySQL)
			if err != nil {
				b.Fatal(err)
			}
			sysbench := func(verb string) ([]byte, time.Duration) {
				return runForOutput(b, exec.Command("sysbench", "testdata/purchase.lua", "--mysql-socket="+dsn.Addr, "--mysql-user=root",
					"--mysql-db="+dsn.DBName, "--db-ps-mode=disable", "--threads=16", fmt.Sprint("--time=", seconds), verb))
			}
			var actual, reference, actualCPU, referenceCPU float64
			for b.Loop() {
				sysbench("prepare")
				out, cpu := sysbench("run")
				reference, referenceCPU = reference+parseNumber(b, sysbenchCount.FindSubmatch(out)[1]), referenceCPU+cpu.Seconds()
				sysbench("cleanup")

				flags := fmt.Sprintf("run --strategies pessimistic --work 0 --users 16 --pool 16 --servers 1 --tickets 1000000 --duration %ds", seconds)
				results, cpu := runForResults(b, newProgramCommand(b, appendAddressFlags(address, strings.Fields(flags)...)...))
				actual, actualCPU = actual+float64(results[0].Bought), actualCPU+cpu.Seconds()
			}
			reportLoadRatios(b, seconds, actual, actualCPU, reference, referenceCPU)
		})
	}
}

// The same seed gives the simulator the same arrivals, which removes Poisson variance from the comparison.
func BenchmarkOpenLoadHoldsItsRate(b *testing.B) {
	address := servertest.StartDedicated(b, servertest.Either).Address
	const flags = "run --strategies redis-counter --work 1ms --pool 20 --tickets 1000000 --load open --rate 2000 --duration 20s"
	for b.Loop() {
		sent, _ := runForResults(b, newProgramCommand(b, appendAddressFlags(address, strings.Fields(flags)...)...))
		due, _ := runForResults(b, newProgramCommand(b, strings.Fields(flags)...))
		b.ReportMetric(float64(sent[0].Queueing.ArrivalRate), "sent/s")
		b.ReportMetric(float64(sent[0].Throughput), "bought/s")
		b.ReportMetric(float64(sent[0].Requests)/float64(due[0].Requests), "sent/due")
	}
}

// reportLoadRatios compares the transaction counts and CPU seconds of lockscope and of another load generator.
func reportLoadRatios(b *testing.B, seconds, actual, actualCPU, reference, referenceCPU float64) {
	b.ReportMetric(actual/seconds/float64(b.N), "tx/s")
	b.ReportMetric(1e6*actualCPU/actual, "cpu-us/tx")
	b.ReportMetric(actual/reference, "tx-ratio")
	b.ReportMetric(actualCPU/actual/(referenceCPU/reference), "cpu-ratio")
}
