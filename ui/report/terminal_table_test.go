package report

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"lockscope/strategies"
)

// renderWideTable renders one row: a lane, numbers, and text in the last column.
func renderWideTable(numberCount int, text string, width int) string {
	wide := table{columns: []column{{title: "lane", isText: true}}, rows: [][]span{{newSpan(stylePlain, "atomic")}}}
	for range numberCount {
		wide.columns, wide.rows[0] = append(wide.columns, column{title: "requests"}), append(wide.rows[0], newSpan(stylePlain, "1"))
	}
	wide.columns, wide.rows[0] = append(wide.columns, column{title: "cause", isText: true}), append(wide.rows[0], newSpan(stylePlain, text))
	renderer := newTerminalRenderer(width, false)
	renderer.writeTables(wide)
	return renderer.out.String()
}

func TestATableKeepsEveryCauseWholeAndWithinItsWidth(t *testing.T) {
	for cause := range strategies.FailureCount {
		for width := minWidth; width <= 100; width++ {
			name := strategies.Failure(cause).Error()
			out := renderWideTable(6, name, width)
			for line := range strings.SplitSeq(out, "\n") {
				if !strings.Contains(out, name) || ansi.StringWidth(line) > width {
					t.Fatalf("%s at width %d:\n%s", name, width, out)
				}
			}
		}
	}
}

func TestAPartOfASplitTableUsesTheWholeWidth(t *testing.T) {
	const text = "a text that fits beside the lane"
	if out := renderWideTable(7, text, 80); !strings.Contains(out, text) {
		t.Errorf("%q is wrapped:\n%s", text, out)
	}
}
