package ui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/exp/golden"
	"pgregory.net/rapid"

	"lockscope/engine/result"
	"lockscope/tests/proptest"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
)

// renderVerifyScreen returns the text of the verify command's screen after the keys.
func renderVerifyScreen(verification result.Verification, width, height int, keys string) string {
	m := newVerifyModel("Wallet transfer", false)
	m.state = &controller.VerifyState{Verification: verification, Title: m.state.Title}
	m.Update(tea.WindowSizeMsg{Width: width, Height: height})
	for name := range strings.FieldsSeq(keys) {
		m.View()
		m.Update(parseKey(name))
	}
	return ansi.Strip(m.View().Content)
}

func TestVerifyFrames(t *testing.T) {
	for name, keys := range map[string]string{"matrix": "", "stepper": "enter right right right right right", "rows": "enter end", "deadlock": "d"} {
		for _, size := range [][2]int{{80, 24}, {120, 36}} {
			t.Run(fmt.Sprintf("%s-%dx%d", name, size[0], size[1]), func(t *testing.T) {
				golden.RequireEqual(t, renderVerifyScreen(uitest.NewScriptVerification(), size[0], size[1], keys)+"\n")
			})
		}
	}
}

func TestTheStepperFollowsItsKeys(t *testing.T) {
	for keys, expected := range map[string]string{
		"enter":                         "step 1 of 9",
		"enter right right left":        "step 2 of 9",
		"enter left":                    "step 1 of 9",
		"enter end right":               "step 9 of 9",
		"enter v":                       "step 8 of 9",
		"enter end":                     "2010",
		"enter l l l enter":             "AS amount, owner FROM",
		"enter l l l l l":               "A holds; B waits",
		"enter enter esc esc":           "what to do",
		"right enter":                   "holds in every schedule (1,200)",
		"down enter":                    "Each waits for the other",
		"down down right right right k": "unguarded, serializable",
	} {
		if screen := renderVerifyScreen(uitest.NewScriptVerification(), 80, 24, keys); !strings.Contains(screen, expected) {
			t.Errorf("after %q the screen lacks %q:\n%s", keys, expected, screen)
		}
	}
}

func TestAnyTraceFitsAndShowsItsCurrentStep(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", uitest.HostileText, strings.Repeat("가 x", 300), strings.Repeat("y", 500)}))
		trace := &result.Trace{
			Finding: text.Draw(t, "finding"), Explanation: text.Draw(t, "explanation"),
			Columns: rapid.SliceOfN(text, 0, 3).Draw(t, "columns"), Rows: rapid.SliceOfN(rapid.SliceOfN(text, 0, 3), 0, 25).Draw(t, "rows"),
			Steps: rapid.SliceOfN(rapid.Custom(func(t *rapid.T) result.TraceStep {
				client := rapid.IntRange(0, 5).Draw(t, "client")
				return result.TraceStep{
					Client: client, Statement: text.Draw(t, "statement"), Result: text.Draw(t, "result"), Holders: []int{client},
					Lease: rapid.Ptr(rapid.Float64Range(0, 1), true).Draw(t, "lease"), Values: []result.NamedValue{{Name: "stock", Value: text.Draw(t, "value")}},
				}
			}), 1, 30).Draw(t, "steps"),
		}
		verification := uitest.NewScriptVerification()
		verification.Results[0].Counterexample = trace
		width, height, backCount := rapid.IntRange(minWidth, 130).Draw(t, "width"), rapid.IntRange(minHeight, 40).Draw(t, "height"), rapid.IntRange(0, 2).Draw(t, "back")
		screen := renderVerifyScreen(verification, width, height, "enter end"+strings.Repeat(" left", backCount))

		cursor := fmt.Sprintf("│ ▸%*d", len(fmt.Sprint(len(trace.Steps))), max(1, len(trace.Steps)-backCount))
		rows := strings.Split(screen, "\n")
		hasControl := strings.ContainsFunc(strings.Join(rows, ""), unicode.IsControl)
		if isMisaligned := func(row string) bool { return ansi.StringWidthWc(row) > width }; len(rows) != height || hasControl || slices.ContainsFunc(rows, isMisaligned) || !strings.Contains(screen, cursor) {
			t.Fatalf("expected %d rows of %d columns, with %q:\n%s", height, width, cursor, screen)
		}
	})
}
