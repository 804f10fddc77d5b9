package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"lockscope/presets"
)

func newScriptCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "new NAME.sql",
		Short:   "Write a short SQL script to start from",
		Example: "  lockscope new likes.sql\n  lockscope likes.sql",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := args[0]
			if !strings.EqualFold(filepath.Ext(path), ".sql") {
				path += ".sql"
			}
			if err := checkNewFile(path); err != nil {
				return err
			}
			if err := presets.CreateScript(path); err != nil {
				return markInputError(err)
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. `lockscope %s` runs it, and reloads it when you save.\n", path, shellescape.Quote(path))
			return err
		},
	}
}
