package cli

import (
	"context"
	"errors"
	"sync/atomic"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers"
	"lockscope/ui/controller"
)

// selectBackendForScript selects throwaway servers for a script, unless a flag selects a backend.
func (f *backendFlags) selectBackendForScript(j *job) {
	if j.plan.Params.GetScript() != nil && !f.cmd.Flags().Changed("backend") {
		f.backend.text = servers.LocalName
	}
}

// checkScriptBeforeScreen opens the backend early, so that an error in a script ends the command and not the screen.
// The screen's first Open gets that backend. The returned function closes it if the screen has not taken it.
func checkScriptBeforeScreen(ctx context.Context, options *controller.Options) (closeUnused func() error, err error) {
	open, firstName := options.Open, options.Backend
	target, err := open(ctx, firstName, options.Scenario)
	if err != nil {
		return nil, err
	}
	if err := engine.CheckScenario(ctx, target, options.Scenario); err != nil {
		return nil, errors.Join(err, target.Close())
	}
	var isTaken atomic.Bool
	options.Open = func(ctx context.Context, name string, scenario config.Scenario) (backend.Backend, error) {
		if name == firstName && !isTaken.Swap(true) {
			return target, nil
		}
		return open(ctx, name, scenario)
	}
	return func() error {
		if isTaken.Swap(true) {
			return nil
		}
		return target.Close()
	}, nil
}
