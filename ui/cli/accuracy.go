package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"lockscope/engine/calibrate"
	"lockscope/engine/format"
	"lockscope/ui/report"
)

func newJSONEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder
}

// writeAccuracy writes two lines for each scenario: its lane, then the measured metrics with the simulator's errors.
func writeAccuracy(out io.Writer, outputFormat report.Format, accuracy calibrate.Accuracy) error {
	if outputFormat == report.JSON {
		return newJSONEncoder(out).Encode(accuracy)
	}
	servers := strings.TrimSuffix(accuracy.Servers.Database+", "+accuracy.Servers.Redis, ", ")
	fmt.Fprintf(out, "Measured on %s, with the simulator's error beside each figure\n\n", servers)

	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\tper second\t\tsuccess\t\tp95\t\taudit\t\t")
	for _, c := range accuracy.Cells {
		verdict, mark := string(c.Real.Audit.Verdict), "ok"
		if !c.SameVerdict {
			verdict += ", not " + string(c.Simulated.Audit.Verdict)
		}
		if !c.Good || !c.SameVerdict {
			mark = "MISS"
		}
		fmt.Fprintf(table, "\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n",
			c.Real.Throughput, formatSignedPercent(c.ThroughputError, "%+.0f%%"), c.Real.SuccessRate.FormatPercent(), formatSignedPercent(c.SuccessError, "%+.1f pt"),
			c.Real.Latency.P95, formatSignedPercent(c.LatencyError, "%+.0f%%"), verdict, mark)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	lines := strings.Split(rows.String(), "\n")
	fmt.Fprintln(out, lines[0])
	for i, c := range accuracy.Cells {
		fmt.Fprintf(out, "%s\n%s\n", c.Lane, lines[i+1])
	}
	fmt.Fprintf(out, "\n%d of %d within tolerance; %d with the same verdict.\n", accuracy.Good, len(accuracy.Cells), accuracy.SameVerdict)
	if later := accuracy.Interleaved; later != nil {
		fmt.Fprintf(out, "With timings taken between the runs, %d are. A purchase's statements took\n%s then, and %s in the profile.\n",
			later.Good, format.Duration(later.Profile.GetPurchaseLatency()), format.Duration(accuracy.Profile.GetPurchaseLatency()))
	}
	_, err := fmt.Fprintf(out, "Tolerance: throughput %.0f%%, success %.0f points, p95 %.0f%% or the real runs' spread.\n",
		100*calibrate.ThroughputTolerance, 100*calibrate.SuccessTolerance, 100*calibrate.LatencyTolerance)
	return err
}

func formatSignedPercent(share format.NullFloat, layout string) string {
	if !share.IsKnown() {
		return share.String()
	}
	return fmt.Sprintf(layout, 100*float64(share))
}
