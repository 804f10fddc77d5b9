package ui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lockscope/engine/config"
	"lockscope/engine/servers/servertest"
	"lockscope/presets"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
)

func TestAScriptReloadsAndKeepsItsLastGoodVersion(t *testing.T) {
	const original = `-- @param step 1 1..9
-- @setup
CREATE TABLE counter (n INT);
INSERT INTO counter VALUES (0);
-- @invariant n is never negative
SELECT n FROM counter WHERE n < 0;
-- @lane adding
UPDATE counter SET n = n + :step;
\sleep 10 ms
`
	path := filepath.Join(t.TempDir(), "counter.sql")
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save(original)
	scenario := config.NewDefaultScenario(uitest.Must(presets.Load(path)).Script)
	scenario.Params.Users = 2
	d := newServerDriver(t, servertest.ConnectShared(t), controller.Options{Scenario: scenario})
	d.Init()
	d.waitForText("step", "adding", "✓")
	d.assertNoText("tickets")

	save(strings.Replace(original, "UPDATE", "UPDAET", 1))
	d.waitForText("not reloaded: counter.sql:8:", "adding", "✓")

	save(original + "-- @lane subtracting\nUPDATE counter SET n = n - :step;\n\\sleep 10 ms\n")
	d.waitForText("subtracting", "is never negative")
	d.assertNoText("not reloaded")
	d.views.ShowView(d.views.FindView("SQL"))
	d.pressKeys("]")
	d.waitForText("11 UPDATE counter SET n = n - :step", "✗ line 5:", "n=-")
}
