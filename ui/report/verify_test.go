package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"lockscope/engine/result"
	"lockscope/ui/internal/uitest"
)

func renderVerification(t *testing.T, outputFormat Format) string {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, outputFormat, Document{Verification: new(uitest.NewScriptVerification())}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryFormatHasTheVerificationAsText(t *testing.T) {
	for _, outputFormat := range ListFormats() {
		text := renderVerification(t, outputFormat)
		for _, expected := range []string{"the total balance is constant", "COMMIT", "retry on 40001", "the budget ran out"} {
			if !strings.Contains(strings.Join(strings.Fields(text), " "), expected) {
				t.Errorf("%s lacks %q:\n%s", outputFormat, expected, text)
			}
		}
		hasMarkup := strings.Contains(text, "<script>") && (outputFormat == HTML || outputFormat == Markdown)
		if hasMarkup || strings.ContainsAny(text, "\x1b\a") {
			t.Errorf("%s does not escape the user's text:\n%s", outputFormat, text)
		}
	}
	for line := range strings.Lines(renderVerification(t, Table)) {
		if ansi.StringWidth(line) > defaultWidth {
			t.Errorf("this line is wider than %d columns: %s", defaultWidth, line)
		}
	}
}

func TestAVerificationSurvivesJSON(t *testing.T) {
	var actual result.Verification
	if err := json.Unmarshal([]byte(renderVerification(t, JSON)), &actual); err != nil || !reflect.DeepEqual(actual, uitest.NewScriptVerification()) {
		t.Errorf("decoded %+v, %v", actual, err)
	}
}

func TestTheCSVHasARowForEachCell(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(renderVerification(t, CSV))).ReadAll()
	if err != nil || len(rows) != 7 || rows[1][slices.Index(rows[0], "verdict")] != "violated" || !strings.HasPrefix(rows[4][0], "'=") {
		t.Errorf("read %q, %v", rows, err)
	}
}
