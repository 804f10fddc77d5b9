package result

import (
	"testing"

	"lockscope/engine/config"
)

func TestALimitIsNotIdleWhileARequestOutlastsTheWindow(t *testing.T) {
	for _, name := range []string{"retries", "wait-time", "pool-timeout", "admit-timeout", "lock-timeout"} {
		param := &config.Param{Name: name}
		settled := Result{Requests: 80, Bought: 80, Measured: 1000, OldestWait: 200}
		if settled.ExplainIdleParam(param) == "" {
			t.Errorf("%s: expected an explanation when every request ends within the window", name)
		}
		unsettled := Result{Requests: 80, Bought: 80, Measured: 1000, OldestWait: 1900}
		if explanation := unsettled.ExplainIdleParam(param); explanation != "" {
			t.Errorf("%s: got %q with a request in flight since before the window", name, explanation)
		}
	}
}
