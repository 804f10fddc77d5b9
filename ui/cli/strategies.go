package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"lockscope/engine/config"
	"lockscope/strategies"
)

func newStrategiesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "strategies [NAME...]",
		Short:   "Say what each strategy guarantees and assumes, and when it breaks",
		Example: "  lockscope strategies\n  lockscope strategies redis-pubsub redis-fenced",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			chosen := strategies.ListAll()
			if len(names) > 0 {
				chosen = nil
			}
			for _, name := range names {
				strategy, err := config.FindStrategy(name)
				if err != nil {
					return markInputError(err)
				}
				chosen = append(chosen, strategy)
			}
			out := cmd.OutOrStdout()
			for i, strategy := range chosen {
				if i > 0 {
					fmt.Fprintln(out)
				}
				describeStrategy(out, strategy, max(getTerminalWidth(out), defaultWidth))
			}
			return nil
		},
	}
}

func describeStrategy(out io.Writer, strategy *strategies.Strategy, width int) {
	const indent = 14
	line := func(heading, text string) {
		wrapped := strings.ReplaceAll(ansi.Wordwrap(text, width-indent, ""), "\n", "\n"+strings.Repeat(" ", indent))
		fmt.Fprintf(out, "%-*s%s\n", indent, heading, wrapped)
	}
	line(strategy.Name, strategy.Summary)
	line("  guarantees", strategy.Guarantees)
	line("  assumes", strategy.Assumes)
	line("  breaks", strategy.Breaks)
	if strategy.Workload != config.GetWorkload(nil) {
		line("  needs", "--workload "+strategy.Workload.String())
	}
	if strategy.OnlyStock != "" {
		line("  needs", fmt.Sprintf("--stock %s, because %s", strategy.OnlyStock, strategy.OnlyStockReason))
	}
	var mistakes []string
	for _, mistake := range strategy.Mistakes {
		mistakes = append(mistakes, string(mistake))
	}
	if len(mistakes) > 0 {
		line("  mistakes", strings.Join(mistakes, ", "))
	}
}
