package canvas

import (
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"lockscope/tests/proptest"
)

var noStyles = []string{""}

func generateText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{"a", " ", "한", "é", "e\u0301", "\x1b[2J", "\x1b]0;x\a", "\u009b", "\u202e", "\n", "\t", "\xff", "👍", "─"})
	return rapid.Map(rapid.SliceOf(pieces), func(parts []string) string { return strings.Join(parts, "") })
}

func TestNoTextLeavesItsRowOrCommandsTheTerminal(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		width, height := rapid.IntRange(1, 12).Draw(t, "width"), rapid.IntRange(1, 3).Draw(t, "height")
		c, coordinate := New(width, height), rapid.IntRange(-3, 14)
		for range rapid.IntRange(1, 8).Draw(t, "writes") {
			part := c.CropArea(coordinate.Draw(t, "left"), coordinate.Draw(t, "top")%3, coordinate.Draw(t, "columns"), height)
			part.Write(coordinate.Draw(t, "x"), 0, StyleText(0, generateText().Draw(t, "text")))
		}
		rows := strings.Split(c.Render(noStyles, nil), "\n")
		if len(rows) != height {
			t.Fatalf("%d rows, expected %d", len(rows), height)
		}
		for _, row := range rows {
			if ansi.StringWidthWc(row) > width || strings.ContainsFunc(row, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
				t.Fatalf("row %q in %d columns", row, width)
			}
		}
	})
}

func TestWrapKeepsEveryCharacterWithinTheWidth(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("ab- 한글,"))).Draw(t, "text")
		width := rapid.IntRange(2, 30).Draw(t, "width")
		var kept strings.Builder
		for _, line := range Wrap(0, text, width) {
			if line.GetWidth() > width {
				t.Fatalf("%q is wider than %d", line[0].Text, width)
			}
			kept.WriteString(line[0].Text)
		}
		if actual, expected := strings.ReplaceAll(kept.String(), " ", ""), strings.ReplaceAll(text, " ", ""); actual != expected {
			t.Fatalf("kept %q of %q", actual, expected)
		}
	})
}

func TestCutTextEndsInAnEllipsis(t *testing.T) {
	for text, expected := range map[string]string{"abcde": "abcde", "abcdef": "abcd…", "한글한": "한글…", "a한글한": "a한 …"} {
		c := New(5, 1)
		c.Write(0, 0, StyleText(0, text))
		if actual := c.Render(noStyles, nil); actual != expected {
			t.Errorf("%q became %q, expected %q", text, actual, expected)
		}
	}
}

func TestRenderAppliesStylesAndSubstitutes(t *testing.T) {
	c := New(6, 1)
	c.Write(0, 0, StyleText(1, "a─").Add(0, "b"))
	if actual, expected := c.Render([]string{"", "<1>"}, map[string]string{"─": "-"}), "<1>a-"+ansi.ResetStyle+"b"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
