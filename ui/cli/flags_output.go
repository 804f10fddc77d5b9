package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"lockscope/ui/report"
)

// formatFlag chooses how results are written.
type formatFlag struct {
	cmd   *cobra.Command
	value textValue
}

func addFormatFlag(cmd *cobra.Command) *formatFlag {
	f := &formatFlag{cmd, textValue{string(report.Table), "format"}}
	var names []string
	for _, outputFormat := range report.ListFormats() {
		names = append(names, string(outputFormat))
	}
	addChoiceFlag(cmd, "format", &f.value, "table, json, csv, markdown or html", names...)
	return f
}

// parse must be called before any work, so that an invalid format fails early.
func (f *formatFlag) parse() (report.Format, error) {
	outputFormat, err := report.ParseFormat(f.value.text)
	return outputFormat, markInputError(err)
}

// writeReport writes to standard output. For JSON and CSV it repeats notices and warnings on standard error.
func writeReport(cmd *cobra.Command, outputFormat report.Format, doc report.Document) error {
	if outputFormat == report.JSON || outputFormat == report.CSV {
		for _, notice := range doc.Notices {
			fmt.Fprintln(cmd.ErrOrStderr(), "notice:", notice)
		}
		for _, laneResult := range doc.Results {
			for _, warning := range laneResult.Warnings {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s: %s\n", laneResult.Label, warning)
			}
		}
	}
	out := cmd.OutOrStdout()
	if doc.Width = getTerminalWidth(out); doc.Width > 0 && outputFormat == report.Table {
		doc.Colour, out = os.Getenv("NO_COLOR") == "", colorprofile.NewWriter(out, os.Environ())
	}
	return report.Write(out, outputFormat, doc)
}

// getTerminalWidth is 0 if w is not a terminal.
func getTerminalWidth(w io.Writer) int {
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(file.Fd()) {
		return 0
	}
	if width, _, err := term.GetSize(file.Fd()); err == nil && width > 0 {
		return width
	}
	return defaultWidth
}

// defaultWidth is the width of output that does not go to a terminal.
const defaultWidth = 80
