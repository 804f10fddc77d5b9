package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lockscope/engine"
	"lockscope/engine/backend"
	"lockscope/engine/calibrate"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/redact"
	"lockscope/engine/servers"
	"lockscope/engine/sim"
)

func listBackendNames() []string { return []string{sim.Name, servers.LocalName, servers.RemoteName} }

// addressFlagNames are the flags that name remote servers. Their values may hold passwords.
var addressFlagNames = []string{"mysql", "postgres", "redis"}

func formatAddressVariable(flagName string) string { return "LOCKSCOPE_" + strings.ToUpper(flagName) }

// addressFlags name remote servers. The environment is read late, so that no help text can show a password.
type addressFlags struct{ cmd *cobra.Command }

func addAddressFlags(cmd *cobra.Command) *addressFlags {
	for i, usage := range []string{
		"remote MySQL or MariaDB, as a `DSN`: user:password@tcp(host:3306)/database",
		"remote PostgreSQL, as a `URL` or whatever else psql accepts: postgres://user:password@host:5432/database",
		"remote Redis, as a `URL`: redis://:password@host:6379",
	} {
		cmd.Flags().String(addressFlagNames[i], "", usage+" (or $"+formatAddressVariable(addressFlagNames[i])+")")
	}
	return &addressFlags{cmd}
}

func (f *addressFlags) hasAddress() bool {
	return slices.ContainsFunc(addressFlagNames, f.cmd.Flags().Changed)
}

// getAddress returns the value of an address flag, or else of its variable.
func getAddress(cmd *cobra.Command, flagName string) string {
	return cmp.Or(cmd.Flags().Lookup(flagName).Value.String(), os.Getenv(formatAddressVariable(flagName)))
}

// resolveAddress returns the named servers or, if none is named, those of docker-compose.yml.
func (f *addressFlags) resolveAddress() (servers.Address, error) {
	for _, name := range addressFlagNames {
		if flag := f.cmd.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return servers.Address{}, markInputError(fmt.Errorf("--%s is empty", name))
		}
	}
	named := servers.Address{MySQL: getAddress(f.cmd, "mysql"), Postgres: getAddress(f.cmd, "postgres"), Redis: getAddress(f.cmd, "redis")}
	return cmp.Or(named, servers.GetComposeAddress()), markInputError(named.Validate())
}

// impliesPostgres reports whether PostgreSQL is the only remote database that the flags name or, if they name none, the variables.
func impliesPostgres(cmd *cobra.Command) bool {
	flags := cmd.Flags()
	if flags.Lookup("postgres") == nil || flags.Changed("database") || flags.Changed("mysql") {
		return false
	}
	isRemote := flags.Changed("redis") || strings.EqualFold(flags.Lookup("backend").Value.String(), servers.RemoteName)
	return flags.Changed("postgres") || isRemote && getAddress(cmd, "postgres") != "" && getAddress(cmd, "mysql") == ""
}

// checkMisplacedPasswords rejects a password outside the address flags. Other values are split into
// fragments, used as file names and stored in reports, where redaction could not recognise it.
func checkMisplacedPasswords(cmd *cobra.Command, args []string) (err error) {
	check := func(source, value string) {
		if redact.Passwords(value) != value {
			err = fmt.Errorf("%s looks like a server's address; give it with --mysql, --postgres or --redis", source)
		}
	}
	for _, argument := range args {
		check("an argument", argument)
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(addressFlagNames, flag.Name) {
			check("the value of --"+flag.Name, strings.Join(listFlagValues(flag), "\n"))
		}
	})
	return err
}

// backendFlags select the backend.
type backendFlags struct {
	*addressFlags
	backend textValue
}

func addBackendFlags(cmd *cobra.Command) *backendFlags {
	f := &backendFlags{backend: textValue{sim.Name, "name"}}
	addChoiceFlag(cmd, "backend", &f.backend, "sim: built in; local: throwaway servers from PATH; remote: --mysql, --postgres and --redis, or docker-compose.yml's", listBackendNames()...)
	f.addressFlags = addAddressFlags(cmd)
	return f
}

// resolveName returns the name of the backend that the flags select.
func (f *backendFlags) resolveName() (string, error) {
	if f.hasAddress() && !f.cmd.Flags().Changed("backend") {
		return servers.RemoteName, nil
	}
	name, err := format.Find("backend", f.backend.text, listBackendNames(), func(name string) string { return name })
	if err == nil && f.hasAddress() && name != servers.RemoteName {
		err = fmt.Errorf("--mysql, --postgres and --redis name remote servers, which --backend %s does not use", name)
	}
	return name, markInputError(err)
}

// open connects to the given databases at once, and to any other when a lane needs it.
func (f *backendFlags) open(ctx context.Context, name string, profile sim.Profile, databases []config.Database) (backend.Backend, error) {
	switch name {
	case sim.Name:
		return sim.New(profile), nil
	case servers.LocalName:
		return servers.StartAndConnect(ctx, databases...)
	}
	address, err := f.resolveAddress()
	if err != nil {
		return nil, err
	}
	if len(address.ListDatabases()) == 0 {
		return nil, markInputError(errors.New("only Redis is named, but every strategy needs a database; name one with --mysql or --postgres"))
	}
	if err := address.RequireDatabases(databases...); err != nil {
		return nil, markInputError(err)
	}
	return servers.Connect(ctx, address, databases...)
}

// runWithBackend opens the job's backend, calls work, and always closes the backend.
// Write results only after it has returned, so that nothing is left on a server if writing fails.
func (f *backendFlags) runWithBackend(ctx context.Context, j *job, work func(backend.Backend) error) error {
	return f.runWithUncheckedBackend(ctx, j, func(target backend.Backend) error {
		if j.plan.Params.GetScript() != nil {
			if err := engine.CheckScenario(ctx, target, j.plan.Scenario); err != nil {
				return err
			}
		}
		return work(target)
	})
}

// runWithUncheckedBackend is runWithBackend without the trial of a script's set-up.
func (f *backendFlags) runWithUncheckedBackend(ctx context.Context, j *job, work func(backend.Backend) error) (err error) {
	f.selectBackendForScript(j)
	name, err := f.resolveName()
	if err != nil {
		return err
	}
	if err := j.checkBackend(name); err != nil {
		return err
	}
	target, err := f.open(ctx, name, j.profile, j.listDatabases())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	return work(target)
}

// listDatabases lists the databases that the job's lanes use in any step.
func (j *job) listDatabases() (databases []config.Database) {
	for _, stage := range j.plan.ListStages() {
		databases = append(databases, stage.Scenario.ListDatabases()...)
	}
	slices.Sort(databases)
	return slices.Compact(databases)
}

// checkBackend rejects a job that the backend cannot run, and adds a notice for each flag that it ignores.
func (j *job) checkBackend(backendName string) error {
	if backendName == sim.Name {
		return markInputError(sim.New(j.profile).CheckResources(engine.ComputeRequirements(j.plan.Params, j.plan.Lanes...)))
	}
	for _, setting := range j.layers.Flags {
		if setting.Param.SimulatorOnly {
			j.notices = append(j.notices, fmt.Sprintf("--%s acts only in the simulator; real servers have their own", setting.Param.Name))
		}
	}
	return nil
}

// buildSimulator returns a simulator of target. For real servers it uses --profile, or else calibrates now.
// Its GetProfile().GetSettings() are the matching rtt and commit.
func (j *job) buildSimulator(ctx context.Context, target backend.Backend, progress func(float64)) (*sim.Backend, error) {
	if target.GetInfo().Simulated || j.calibrated {
		return sim.New(j.profile), nil
	}
	profile, err := calibrate.Measure(ctx, target, calibrate.QuickDuration, progress)
	return sim.New(profile), err
}
