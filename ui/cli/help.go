package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lockscope/engine/config"
	"lockscope/strategies"
)

const parametersTopic = "parameters"

// flagGroup is a heading of the parameters topic, with its flags.
type flagGroup struct {
	title string
	names []string
}

// listFlagGroups returns the flags that several commands share, which the parameters topic lists in place of each command's help.
func listFlagGroups() (groups []flagGroup) {
	for _, param := range config.SortByGroup(config.ListParams()) {
		if title := param.Group.String(); len(groups) == 0 || groups[len(groups)-1].title != title {
			groups = append(groups, flagGroup{title: title})
		}
		groups[len(groups)-1].names = append(groups[len(groups)-1].names, param.Name)
	}
	return append(groups,
		flagGroup{"Scenario", []string{"fault", "seed", "profile"}},
		flagGroup{"SQL scripts", []string{"setup", "define"}},
		flagGroup{"Remote servers", addressFlagNames},
		flagGroup{"Length of run, sweep and tune", []string{"requests", "warmup", "drain"}},
		flagGroup{"The explorer", []string{"ascii", "record", "require"}},
	)
}

// installHelp gives root and its commands a short help, and adds the topic that lists the shared flags.
func installHelp(root *cobra.Command) {
	topic := &cobra.Command{Use: parametersTopic, Short: "Every parameter and shared flag, by group"}
	topic.SetHelpFunc(func(cmd *cobra.Command, _ []string) { printParameters(cmd.OutOrStdout(), root) })
	root.AddCommand(topic)
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		printUsage(cmd.OutOrStderr(), cmd)
		return nil
	})
}

// isListedInTopic reports whether the help of cmd leaves flag to the parameters topic.
func isListedInTopic(cmd *cobra.Command, flag *pflag.Flag) bool {
	isMain := func(p *config.Param) bool { return p.Name == flag.Name }
	switch {
	case flag.Name == "help":
		return true
	case cmd.Flags().Lookup("users") == nil: // without the parameters, every flag fits
		return false
	case !cmd.HasParent():
		return !slices.ContainsFunc(config.ListMainParams(strategies.Tickets), isMain) && flag.Name != "backend" && flag.Name != "strategies"
	case cmd.Root().Flags().Lookup(flag.Name) != nil && cmd.Root().Flags().Lookup(flag.Name).Usage != flag.Usage: // its meaning is the command's own
		return false
	}
	return flag.Name != "record" && slices.ContainsFunc(listFlagGroups(), func(g flagGroup) bool { return slices.Contains(g.names, flag.Name) })
}

func printUsage(out io.Writer, cmd *cobra.Command) {
	fmt.Fprintf(out, "Usage: %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintln(out, "\nCommands, each with its own --help:")
		for _, command := range cmd.Commands() {
			if command.IsAvailableCommand() {
				fmt.Fprintf(out, "  %-10s  %s\n", command.Name(), command.Short)
			}
		}
	}
	var listed []*pflag.Flag
	hasMore := false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !isListedInTopic(cmd, flag) {
			listed = append(listed, flag)
		} else if flag.Name != "help" {
			hasMore = true
		}
	})
	printFlags(out, "Flags", listed)
	if hasMore {
		fmt.Fprintf(out, "\n`lockscope help %s` lists the other flags.\n", parametersTopic)
	}
}

func printParameters(out io.Writer, root *cobra.Command) {
	fmt.Fprintln(out, "A parameter is a flag (--pool 27), a slider (:pool 27 on screen), a preset's key\nand a lane's override (--strategies pessimistic:pool=27).")
	commands := append([]*cobra.Command{root}, root.Commands()...)
	for _, group := range listFlagGroups() {
		var flags []*pflag.Flag
		for _, name := range group.names {
			owner := commands[slices.IndexFunc(commands, func(c *cobra.Command) bool { return c.Flags().Lookup(name) != nil })]
			flags = append(flags, owner.Flags().Lookup(name))
		}
		printFlags(out, group.title, flags)
	}
}

func printFlags(out io.Writer, title string, flags []*pflag.Flag) {
	if len(flags) == 0 {
		return
	}
	set := pflag.NewFlagSet(title, pflag.ContinueOnError)
	set.SortFlags = false
	for _, flag := range flags {
		longForm := *flag
		longForm.Shorthand = ""
		set.AddFlag(&longForm)
	}
	// pflag reserves four columns for shorthands, which a flag's usage names instead.
	const shorthandWidth = 4
	fmt.Fprintf(out, "\n%s:\n", title)
	for line := range strings.Lines(set.FlagUsagesWrapped(defaultWidth + shorthandWidth)) {
		fmt.Fprint(out, strings.TrimPrefix(line, strings.Repeat(" ", shorthandWidth)))
	}
}
