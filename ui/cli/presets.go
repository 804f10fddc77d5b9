package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"lockscope/engine/recording"
	"lockscope/engine/redact"
	"lockscope/presets"
)

func newPresetsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "presets [PRESET]",
		Short: "List the presets, or check one and print its file",
		Example: `  lockscope presets
  lockscope presets tour > my-tour.toml    a copy to change`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completePresets,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return printPreset(cmd.OutOrStdout(), args[0])
			}
			list, err := presets.List()
			listPresets(cmd.OutOrStdout(), list)
			if err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: not listed:\n%s\n", redact.Passwords(err.Error()))
			}
			return nil
		},
	}
}

func printPreset(out io.Writer, nameOrPath string) error {
	preset, err := presets.Load(nameOrPath)
	if err != nil {
		return markInputError(err)
	}
	_, err = io.WriteString(out, preset.Source)
	return err
}

func listPresets(out io.Writer, list []*presets.Preset) {
	const indent = 17
	width, margin := max(getTerminalWidth(out), defaultWidth)-indent, "\n"+strings.Repeat(" ", indent)
	for _, preset := range list {
		var paragraphs []string
		for _, text := range []string{preset.Title + formatLessonLength(preset), preset.Summary, preset.Credit, recording.ReplaceControlCharacters(preset.Path)} {
			if text != "" {
				paragraphs = append(paragraphs, ansi.Wrap(text, width, ""))
			}
		}
		gap := margin
		if padding := indent - ansi.StringWidth(preset.Name); padding > 0 {
			gap = strings.Repeat(" ", padding)
		}
		fmt.Fprintf(out, "%s%s%s\n\n", preset.Name, gap, strings.ReplaceAll(strings.Join(paragraphs, "\n"), "\n", margin))
	}
	fmt.Fprintln(out, "`lockscope NAME` plays one; `lockscope run NAME` measures it and checks it.")
	if directory, err := presets.GetUserDirectory(); err == nil {
		fmt.Fprintln(out, "Your own go in", directory)
	}
}

func formatLessonLength(preset *presets.Preset) string {
	if len(preset.Steps) < 2 {
		return ""
	}
	return fmt.Sprintf(" (%d steps, %s)", len(preset.Steps), preset.GetTotalDuration().Round(time.Second))
}
