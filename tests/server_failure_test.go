//go:build unix

package tests

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"lockscope/engine/result"
	"lockscope/engine/servers/servertest"
)

func TestASweepKeepsItsFinishedCellsWhenAServerDies(t *testing.T) {
	for name, kind := range map[string]string{"database": "mysql", "Redis": "redis"} {
		t.Run(name, func(t *testing.T) {
			dedicated := servertest.StartDedicated(t, servertest.Either)
			db := servertest.OpenDatabase(t, dedicated.Address)

			// The first cell ends at once. The second takes minutes, and only it has a third order.
			const sweep = "sweep --strategies redis-pubsub --work 100ms --load burst --format json --vary users=1,5000 --wait-time 5m --tickets 9000"
			cmd := newProgramCommand(t, appendAddressFlags(dedicated.Address, strings.Fields(sweep)...)...)
			var stdout, stderr bytes.Buffer
			cmd.Stdout, cmd.Stderr = &stdout, &stderr
			startProcess(t, cmd)
			waitUntil(t, "the second cell's orders", func() bool {
				var table string
				return db.QueryRow("SHOW TABLES LIKE '%_orders'").Scan(&table) == nil &&
					db.QueryRow("SELECT id FROM "+table+" LIMIT 2, 1").Scan(new(int64)) == nil
			})
			dedicated.Servers[kind].Kill()
			_ = cmd.Wait() // the exit code is checked below

			var report result.Report
			if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
				t.Fatalf("%v: %s", err, &stderr)
			}
			if code := cmd.ProcessState.ExitCode(); code != 1 || len(report.Results) != 1 || report.Results[0].Bought != 1 || report.Results[0].Audit.Verdict != result.Exact {
				t.Errorf("exit %d, with %+v: %s", code, report.Results, &stderr)
			}
			if namesRedis := strings.Contains(stderr.String(), "lockscope: Redis"); namesRedis != (name == "Redis") {
				t.Errorf("the wrong server is named: %s", &stderr)
			}
		})
	}
}
