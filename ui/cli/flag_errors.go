package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lockscope/engine/config"
	"lockscope/engine/format"
)

// normaliseFlag accepts --waitTime as an alias of --wait-time.
func normaliseFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name != strings.ToLower(name) || strings.Contains(name, "_") {
		if param, err := config.FindParam(name); err == nil {
			name = param.Name
		}
	}
	return pflag.NormalizedName(name)
}

// explainFlagError never quotes what follows an unknown flag, which may be a password.
func explainFlagError(cmd *cobra.Command, err error) error {
	help := fmt.Sprintf("`%s --help` lists the flags", cmd.CommandPath())
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is {
		name, dashes := unknown.GetSpecifiedName(), "--"
		if shorthands := unknown.GetSpecifiedShortnames(); shorthands != "" {
			name, _, _ = strings.Cut(shorthands, "=")
			dashes = "-"
		}
		name, _, _ = strings.Cut(name, " ")
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if nearest := format.FindNearest(name, names); nearest != "" {
			help = fmt.Sprintf("did you mean --%s? %s", nearest, help)
		}
		return markInputError(fmt.Errorf("unknown flag %s; %s", format.Quote(dashes+name), help))
	}
	if invalid, is := errors.AsType[*pflag.InvalidValueError](err); is {
		flag := invalid.GetFlag()
		expected := "a whole number"
		if flag.Value.Type() == "bool" {
			expected = "true or false"
		}
		return markInputError(fmt.Errorf("%s: %s is not allowed; use %s", flag.Name, format.Quote(invalid.GetValue()), expected))
	}
	if _, is := errors.AsType[*pflag.InvalidSyntaxError](err); is {
		err = errors.New("a flag is malformed")
	}
	return markInputError(fmt.Errorf("%w; %s", err, help))
}

var serverAddress = regexp.MustCompile(`://|:.*@`)

// checkArgs rejects a server's address among the arguments before any message can quote it.
func checkArgs(cmd *cobra.Command, args []string, check cobra.PositionalArgs) error {
	if slices.ContainsFunc(args, serverAddress.MatchString) {
		return errors.New("an argument looks like a server's address; give it with --mysql, --postgres or --redis")
	}
	return check(cmd, args)
}
