package cli

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestSearchErrorsNameTheInvalidInput(t *testing.T) {
	for line, expected := range map[string]string{
		"sweep":                               "nothing to sweep",
		"sweep --vary users=9..1":             `"9..1"`,
		"sweep --vary users=1 --vary users=2": "twice",
		"sweep --vary users=1..999:1 --vary pool=1..99:1": "too large",
		"tune":                    "success>=99%",
		"tune --require 'p96<1s'": "p96",
		"tune --require 'p95<1s' --maximize pool": "users or rate",
	} {
		if r := runCommandLine(t, line); r.code != exitBadInput || !strings.Contains(r.stderr, expected) || strings.Count(r.stderr, "\n") != 1 {
			t.Errorf("%s: exit %d: %s", line, r.code, r.stderr)
		}
	}
}

func TestSweepsMarkViolationsInEveryFormatAndFitEightyColumns(t *testing.T) {
	for _, axes := range []string{"--vary rate=50..150:50", "--vary users=5,9 --vary work=1ms..20ms"} {
		for _, outputFormat := range []string{"table", "json", "csv", "markdown", "html"} {
			r := runCommandLine(t, "sweep --requests 60 --strategies none,optimistic:retries=3:backoff=20ms "+axes+" --format "+outputFormat)
			if r.code != exitDone || !strings.Contains(r.stdout, "violated") {
				t.Errorf("%s as %s: exit %d: %s", axes, outputFormat, r.code, r.stderr)
			}
			for line := range strings.Lines(r.stdout) {
				if outputFormat == "table" && ansi.StringWidth(line) > 80 {
					t.Errorf("too wide: %s", line)
				}
			}
		}
	}
}

func TestSoldOutResponsesDoNotCountAsSustainedLoad(t *testing.T) {
	r := runForReport(t, "tune --require success>=99%,p95<500ms --maximize rate --strategies skip-locked:stock=seats --duration 3s").Results[0]
	if float64(r.Throughput) < 0.9*r.Params.Rate {
		t.Errorf("it is said to carry %v a second, and sells %s", r.Params.Rate, r.Throughput)
	}
}
