package cli

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestNoErrorShowsThePasswordOfAMisplacedAddress(t *testing.T) {
	t.Chdir(t.TempDir())
	addresses := []string{
		"app:hunter2@unix(/none)/lab", "app:hunter2" + strings.Repeat("x", 80) + "@unix(/none)/lab", "app@unix(/none)/lab?password=hunter2",
		"postgres://app:hunter2@/lab", "host=/none password=hunter2 dbname=lab", "password='hunter2,hunter2:hunter2' host=/none",
	}
	for _, command := range []*cobra.Command{newRunCommand(), newSweepCommand(), newTuneCommand(), newCalibrateCommand(), newReplayCommand()} {
		prefixes := []string{""}
		command.Flags().VisitAll(func(flag *pflag.Flag) { prefixes = append(prefixes, "--"+flag.Name+"=") })
		for _, prefix := range prefixes {
			if slices.Contains(addressFlagNames, strings.Trim(prefix, "-=")) {
				continue
			}
			for _, address := range addresses {
				var output bytes.Buffer
				code := Execute(t.Context(), []string{command.Name(), prefix + address}, &output, &output)
				if code != exitBadInput || strings.Contains(output.String(), "hunter2") {
					t.Errorf("%s %s%s: exit %d: %s", command.Name(), prefix, address, code, &output)
				}
			}
		}
	}
}
