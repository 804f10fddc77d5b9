package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/sim"
	"lockscope/presets"
	"lockscope/strategies"
)

const (
	defaultSeed    = 1
	openLoadNotice = "rate acts only under open load, so this uses --load open"
)

// scenarioFlags choose what to run: every parameter, the lanes, the faults, the seed and the profile.
type scenarioFlags struct {
	cmd         *cobra.Command
	strategies  []string
	faults      []string
	seed        uint64
	profile     string
	setup       string
	definitions []string
}

// job is the parsed arguments and flags.
type job struct {
	// preset is the zero Preset if none was named.
	preset  *presets.Preset
	layers  presets.Layers
	plan    config.Plan
	profile sim.Profile
	// calibrated is whether the profile came from --profile.
	calibrated bool
	notices    []string
}

// noteUnusedFlags names the flags that change no lane, and the overrides in --strategies that do not change theirs.
func (j *job) noteUnusedFlags(unused []config.Setting) {
	for _, setting := range unused {
		j.notices = append(j.notices, formatFlagName(setting.Param)+" changes none of these lanes: they ignore it or override it")
	}
	for _, lane := range j.layers.Lanes {
		params := lane.ResolveParams(j.plan.Params)
		for _, setting := range lane.Overrides {
			if len(j.plan.Steps) == 0 && !setting.Param.Affects(lane.Strategy, &params) {
				j.notices = append(j.notices, fmt.Sprintf("%s does not change the lane %s", setting, lane))
			}
		}
	}
}

// addScenarioFlags also lets the command take a preset as its argument.
func addScenarioFlags(cmd *cobra.Command) *scenarioFlags {
	f, flags := &scenarioFlags{cmd: cmd}, cmd.Flags()
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), completePresets
	flags.StringArrayVar(&f.strategies, "strategies", nil, "`lanes`, with any overrides: optimistic:retries=30,pessimistic; or all")
	flags.StringArrayVar(&f.faults, "fault", nil, "a `fault` and its time, such as crash@2s: stall, crash, lose-key, drop-message, slow")
	flags.StringVar(&f.setup, "setup", "", "a `file` of SQL to run before the script, such as the output of pg_dump or mysqldump")
	flags.StringArrayVarP(&f.definitions, "define", "D", nil, "or -D: set a script's @param or another variable, as `NAME=VALUE`")
	flags.Uint64Var(&f.seed, "seed", defaultSeed, "the simulator gives the same result for the same `number`")
	flags.StringVar(&f.profile, "profile", "", "calibrate the simulator with this `file` from lockscope calibrate")
	for _, param := range config.ListParams() {
		kind := map[config.Kind]string{config.DurationKind: "duration", config.PercentKind: "percent", config.ChoiceKind: "choice"}[param.Kind]
		usage := param.Help
		if param.Kind == config.ChoiceKind {
			usage += " (" + param.DescribeRange() + ")"
			addChoiceFlag(cmd, param.Name, &textValue{param.Default, kind}, usage, param.Choices...)
			continue
		}
		if kind == "" {
			kind = "number"
		}
		flags.Var(&textValue{param.Default, kind}, param.Name, usage)
	}
	var names []string
	for _, strategy := range strategies.ListAll() {
		names = append(names, strategy.Name)
	}
	_ = cmd.RegisterFlagCompletionFunc("strategies", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return f
}

// textValue is a flag that the engine parses later, so that its error is the same as on screen and in a preset.
type textValue struct{ text, kind string }

func (v *textValue) String() string        { return v.text }
func (v *textValue) Type() string          { return v.kind }
func (v *textValue) Set(text string) error { v.text = text; return nil }

// addChoiceFlag adds a flag with shell completion of its values.
func addChoiceFlag(cmd *cobra.Command, name string, value *textValue, usage string, choices ...string) {
	cmd.Flags().Var(value, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func completePresets(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		list, _ := presets.List() // one that cannot be read is not offered
		for _, preset := range list {
			names = append(names, cobra.CompletionWithDesc(preset.Name, preset.Title))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

// buildJob reads the preset and the flags. Every error is an input error.
func (f *scenarioFlags) buildJob(args []string) (*job, error) {
	j := &job{preset: &presets.Preset{Seed: defaultSeed}, profile: sim.DefaultProfile()}
	for _, read := range []func(*job) error{
		func(j *job) error { return f.readPreset(j, args) }, f.readProfile, f.readScriptOptions, f.readSettings, f.readPlan,
	} {
		if err := read(j); err != nil {
			return nil, markInputError(err)
		}
	}
	return j, nil
}

func (f *scenarioFlags) readPreset(j *job, args []string) (err error) {
	if len(args) == 0 {
		return nil
	}
	if j.preset, err = presets.Load(args[0]); err != nil && !f.cmd.HasParent() && !errors.Is(err, fs.ErrNotExist) {
		var commands []string
		for _, command := range f.cmd.Commands() {
			commands = append(commands, command.Name())
		}
		if nearest := format.FindNearest(args[0], commands); nearest != "" {
			return fmt.Errorf("unknown command %s (did you mean %s?); `lockscope --help` lists the commands", format.Quote(args[0]), nearest)
		}
	}
	return err
}

func (f *scenarioFlags) readProfile(j *job) (err error) {
	if j.calibrated = f.cmd.Flags().Changed("profile"); j.calibrated {
		if j.profile, err = presets.LoadProfile(f.profile); err == nil {
			j.layers.Profile = append(j.profile.GetSettings(), config.NewDatabaseSetting(j.profile.GetKind()))
		}
	}
	return err
}

func (f *scenarioFlags) readScriptOptions(j *job) (err error) {
	switch hasSetup := f.cmd.Flags().Changed("setup"); {
	case !hasSetup && len(f.definitions) == 0:
		return nil
	case j.preset.Script == nil:
		return errors.New("--setup and -D need an SQL script as the argument; `lockscope new NAME.sql` writes one")
	case hasSetup && f.setup == "":
		return errors.New("--setup is empty")
	}
	j.layers.Flags, err = j.preset.ConfigureScript(f.setup, f.definitions)
	return err
}

// formatFlagName returns what sets the parameter on a command line.
func formatFlagName(param *config.Param) string {
	if _, err := config.FindParam(param.Name); err != nil {
		return "-D " + param.Name
	}
	return "--" + param.Name
}

func (f *scenarioFlags) readSettings(j *job) error {
	if impliesPostgres(f.cmd) {
		j.layers.Flags = append(j.layers.Flags, config.NewDatabaseSetting(config.Postgres))
	} else if isSet := f.cmd.Flags().Changed; j.preset.Script != nil && isSet("mysql") && !isSet("postgres") && !isSet("database") {
		j.layers.Flags = append(j.layers.Flags, config.NewDatabaseSetting(config.MySQL)) // it overrides @database
	}
	for _, param := range config.ListParams() {
		if flag := f.cmd.Flags().Lookup(param.Name); flag.Changed {
			value, err := param.Parse(flag.Value.String())
			if err != nil {
				return err
			}
			j.layers.Flags = append(j.layers.Flags, config.Setting{Param: param, Value: value})
		}
	}
	selectedWorkload := j.preset.BuildScenario(j.layers).Params.Workload
	for _, setting := range j.layers.Flags {
		switch param := setting.Param; {
		case param.BelongsTo(selectedWorkload):
		case j.preset.Script != nil && param.IsForScripts():
			j.notices = append(j.notices, fmt.Sprintf("--%s changes nothing: the script has no command that uses it", param.Name))
		case j.preset.Script != nil:
			return fmt.Errorf("--%s does not apply to a script; -D sets the script's own parameters", param.Name)
		default:
			return fmt.Errorf("--%s belongs to --workload %s, not %s", param.Name, param.Workload, selectedWorkload)
		}
	}
	j.layers.Flags = slices.DeleteFunc(j.layers.Flags, func(s config.Setting) bool { return !s.Param.BelongsTo(selectedWorkload) })
	if len(f.strategies) == 0 {
		return nil
	}
	var err error
	if j.layers.Lanes, err = config.ParseLanes(strings.Join(f.strategies, ","), selectedWorkload); err == nil && len(j.layers.Lanes) == 0 {
		err = errors.New("strategies: name at least one; `lockscope strategies` lists them")
	}
	if format.IsSameName(strings.Join(f.strategies, ","), config.AllLanes) {
		j.layers.Lanes = j.removeInvalidLanes(j.layers.Lanes, j.preset.BuildScenario(j.layers).Params)
	}
	openLoad := config.NewOpenLoadSetting()
	for i, lane := range j.layers.Lanes {
		if config.ContainsParam(lane.Overrides, config.MustFindParam("rate")) && !config.ContainsParam(lane.Overrides, openLoad.Param) &&
			!j.preset.SetsLoad(j.layers) && !j.preset.ImpliesOpenLoad(j.layers) {
			j.layers.Lanes[i] = lane.WithOverrides(openLoad)
		}
	}
	return err
}

// removeInvalidLanes drops, with a notice, the lanes that cannot run under params. It is for lanes that the user did not name.
// If no lane is valid it returns them all, so that validation reports the cause as an error.
func (j *job) removeInvalidLanes(lanes []config.Lane, params config.Params) []config.Lane {
	var validLanes []config.Lane
	var notices []string
	for _, lane := range lanes {
		if err := (config.Scenario{Params: params, Lanes: []config.Lane{lane}}).Validate(); err != nil {
			notices = append(notices, "a lane is left out: "+err.Error())
		} else {
			validLanes = append(validLanes, lane)
		}
	}
	if len(validLanes) == 0 {
		return lanes
	}
	j.notices = append(j.notices, notices...)
	return validLanes
}

func (f *scenarioFlags) readPlan(j *job) error {
	if j.plan = j.preset.BuildPlan(j.layers); j.preset.ImpliesOpenLoad(j.layers) {
		j.notices = append(j.notices, openLoadNotice)
	}
	if f.cmd.Flags().Changed("seed") {
		j.plan.Seed = f.seed
	}
	for text := range strings.FieldsFuncSeq(strings.Join(f.faults, ","), func(r rune) bool { return r == ',' }) {
		fault, err := config.ParseFault(text)
		if err != nil {
			return err
		}
		j.plan.Faults = append(j.plan.Faults, fault)
	}
	if len(j.plan.Steps) == 0 {
		return j.plan.CheckMistake()
	}
	return nil
}
