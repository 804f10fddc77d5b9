package ui

import (
	"strings"
	"testing"

	"lockscope/engine/backend"
	"lockscope/engine/servers/local"
	"lockscope/engine/servers/servertest"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
)

func newServerDriver(t *testing.T, backend backend.Backend, options controller.Options) *driver {
	options.Backend = "local"
	d := newDriver(t, options)
	d.servers = backend
	return d
}

func TestRealServersCalibrateOnRequestAndScrollWhenStepped(t *testing.T) {
	d := newServerDriver(t, servertest.ConnectShared(t), controller.Options{Scenario: uitest.ParseScenario("pessimistic", "users=4")})
	d.Init()
	d.waitForText(" LOCAL ", "✓")
	d.pressKeys("+")
	d.waitForText("real servers have one speed")
	d.pressKeys("tab space ,")
	d.waitForText("10ms back", "█")
	d.pressKeys("space shift+tab shift+tab shift+tab")
	d.waitForText("Press c")
	d.pressKeys("c")
	d.waitForText("simulated for these servers", "▶")
}

func TestTheImportWorkloadUsesTheSamePanels(t *testing.T) {
	d := newServerDriver(t, servertest.ConnectShared(t), controller.Options{Scenario: uitest.ParseScenario("insert-ignore", "workload=import")})
	d.Init()
	d.waitForText("page-size", "rows/s", "feed ", "rows missing")
	d.pressKeys("shift+tab shift+tab")
	d.waitForText("not simulated")
	d.pressKeys("shift+tab")
	d.waitForText("Transaction 2", "holds", "wants")
}

func TestALostServerIsNamedAndTheScreenRecovers(t *testing.T) {
	dedicated := servertest.StartDedicated(t, servertest.Either)
	d := newServerDriver(t, servertest.Connect(t, dedicated.Address), controller.Options{Scenario: uitest.ParseScenario("redis-pubsub", "users=4")})
	d.Init()
	product, _, _ := strings.Cut(d.servers.GetInfo().Database, " ")
	for name, server := range map[string]*local.Server{"Redis": dedicated.Servers["redis"], product: dedicated.Servers["mysql"]} {
		d.waitForText("✓")
		server.Kill()
		d.waitForText("✗ server trouble: " + name)
		d.pressKeys("?")
		d.waitForText("Help")
		d.pressKeys("esc")
		assertEqual(t, "the error on restarting "+name, server.Restart(t.Context()), nil)
	}
	d.waitForText("✓")
	d.assertNoText("✗")
}
