package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"lockscope/engine/servers"
)

func newCleanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove the tables and keys that a killed run left on servers",
		Long: `Remove the tables and keys that a killed run left on remote servers.

It removes only what lockscope provably created, lists it, and leaves live runs alone.
It cleans the servers that are named; with none, those of docker-compose.yml.`,
		Example: "  lockscope clean\n  lockscope clean --mysql 'user:password@tcp(host:3306)/database' --redis redis://host:6379\n" +
			"  lockscope clean --postgres postgres://user:password@host:5432/database",
		Args: cobra.NoArgs,
	}
	flags := addBackendFlags(cmd)
	cmd.Flags().Lookup("backend").DefValue = servers.RemoteName
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if name, err := flags.resolveName(); err != nil || cmd.Flags().Changed("backend") && name != servers.RemoteName {
			return cmp.Or(err, markInputError(errors.New("only remote servers can be left with anything to clean")))
		}
		address, err := flags.resolveAddress()
		if err != nil {
			return err
		}
		results, err := servers.Clean(cmd.Context(), address)
		for _, cleaned := range results {
			printCleanResult(cmd.OutOrStdout(), cleaned)
		}
		return err
	}
	return cmd
}

func printCleanResult(out io.Writer, cleaned servers.CleanResult) {
	for _, name := range cleaned.Removed {
		fmt.Fprintln(out, "removed", name)
	}
	for _, name := range cleaned.Unproven {
		fmt.Fprintf(out, "kept %s: nothing proves that lockscope created it\n", name)
	}
	fmt.Fprintf(out, "%s removed: %d; live runs left alone: %d\n", cleaned.Kind, len(cleaned.Removed), len(cleaned.LiveRuns))
}
