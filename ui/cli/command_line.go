package cli

import (
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lockscope/engine/config"
	"lockscope/engine/servers"
	"lockscope/engine/sim"
	"lockscope/presets"
)

// formatCommandLine returns the command line without its output flags. Server addresses become environment variables.
func formatCommandLine(cmd *cobra.Command, args []string) string {
	tokens := slices.Concat(strings.Fields(cmd.CommandPath()), args)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name == "format" || flag.Name == "record" || slices.Contains(addressFlagNames, flag.Name) {
			return
		}
		for _, value := range listFlagValues(flag) {
			if flag.Value.Type() == "bool" {
				tokens = append(tokens, "--"+flag.Name+"="+value)
			} else {
				tokens = append(tokens, "--"+flag.Name, value)
			}
		}
	})
	return shellescape.QuoteCommand(tokens) + formatAddressVariables(cmd)
}

func listFlagValues(flag *pflag.Flag) []string {
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

func formatAddressVariables(cmd *cobra.Command) (text string) {
	for _, name := range addressFlagNames {
		if cmd.Flags().Changed(name) {
			text += " --" + name + ` "$` + formatAddressVariable(name) + `"`
		}
	}
	return text
}

func listScriptTokens(script *config.Script) []string {
	tokens := []string{presets.GetScriptArgument(script)}
	if script.Source.SetupPath != "" {
		tokens = append(tokens, "--setup", script.Source.SetupPath)
	}
	for _, definition := range presets.FormatDefinitions(script) {
		tokens = append(tokens, "-D", definition)
	}
	return tokens
}

// formatExploreCommand returns the command that opens the explorer with this backend and scenario.
func (f *scenarioFlags) formatExploreCommand(j *job, backendName string, scenario config.Scenario) string {
	tokens := []string{"lockscope"}
	script := scenario.Params.GetScript()
	if script != nil {
		tokens = append(tokens, listScriptTokens(script)...)
	}
	if backendName != sim.Name {
		tokens = append(tokens, "--backend", backendName)
	}
	base := config.NewDefaultScenario(scenario.Params.Workload)
	base.Params.Workload = config.GetWorkload(nil) // so that another built-in workload is a difference
	if j.calibrated {
		tokens = append(tokens, "--profile", f.profile)
		base.Params.Apply(j.layers.Profile...)
	}
	if active := scenario.ListActiveLanes(); !slices.EqualFunc(active, base.Lanes, config.Lane.Equal) {
		var lanes []string
		for _, lane := range active {
			if lane.Pinned { // its whole list of overrides would fill the screen
				lane.Overrides = lane.ResolveParams(scenario.Params).Diff(scenario.Params)
			}
			if !slices.Contains(lanes, lane.String()) {
				lanes = append(lanes, lane.String())
			}
		}
		tokens = append(tokens, "--strategies", strings.Join(lanes, ","))
	}
	settings, isolation := scenario.Params.Diff(base.Params), config.MustFindParam("isolation")
	if !isolation.IsUnset(&scenario.Params) && !config.ContainsParam(settings, isolation) { // it also holds for lanes on another database
		settings = append(settings, config.Setting{Param: isolation, Value: isolation.Get(&scenario.Params)})
	}
	for _, setting := range settings {
		param := setting.Param
		if script != nil && script.FindParam(param.Name) != nil {
			tokens = append(tokens, "-D", setting.String())
			continue
		}
		if inapplicable := param.Name == "mistake" && (config.Scenario{Params: scenario.Params, Lanes: scenario.ListActiveLanes()}).CheckMistake() != nil; !inapplicable && param.BelongsTo(scenario.Params.Workload) {
			tokens = append(tokens, "--"+param.Name, param.Format(setting.Value))
		}
	}
	for _, fault := range f.faults {
		tokens = append(tokens, "--fault", fault)
	}
	if j.plan.Seed != defaultSeed {
		tokens = append(tokens, "--seed", strconv.FormatUint(j.plan.Seed, 10))
	}
	if backendName == servers.RemoteName {
		return shellescape.QuoteCommand(tokens) + formatAddressVariables(f.cmd)
	}
	return shellescape.QuoteCommand(tokens)
}
