package presets

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"lockscope/engine/sim"
)

// profileVersion1 was written by the first release. It must never change, and every release must read it.
const profileVersion1 = "testdata/profile-version1.toml"

func TestLoadVersion1Profile(t *testing.T) {
	p := must(LoadProfile(profileVersion1))
	if p.Database != "MySQL 9.6.0" || p.RoundTrip.Duration() != 49*time.Microsecond || p.MessageOrder != 0.88 || p.RowStep.Duration() != 410*time.Nanosecond ||
		p.LongStallProbability != 0.000138 || !p.WholeSecondWaits || !p.BlockersFirst {
		t.Errorf("got %+v", p)
	}
}

func TestProfileRoundTripsAndIsNeverOverwritten(t *testing.T) {
	path, profile := filepath.Join(t.TempDir(), "lab.toml"), sim.DefaultProfile()
	if err := SaveProfile(path, profile); err != nil {
		t.Fatal(err)
	}
	other := profile
	other.Commit++
	if err := SaveProfile(path, other); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the second save: %v", err)
	}
	if actual := must(LoadProfile(path)); actual != profile {
		t.Errorf("got %+v", actual)
	}
}

func TestParseProfileNormalisesEncodingCaseAndWhitespace(t *testing.T) {
	clean := string(must(os.ReadFile(profileVersion1)))
	messy := "\ufeff" + strings.NewReplacer("\n", " \r\n\r\n", "round-trip", "RoundTrip", "us'", " US'", "true", "'TRUE'").Replace(clean)
	if actual := must(parseProfile("lab.toml", []byte(messy))); actual != must(LoadProfile(profileVersion1)) {
		t.Errorf("got %+v", actual)
	}
}

func TestInvalidProfileErrorNamesCause(t *testing.T) {
	clean := string(must(os.ReadFile(profileVersion1)))
	for _, bad := range []struct{ key, line, expected string }{
		{"version", "version = 2", "a profile of version 2"},
		{"commit", "", "commit is missing"},
		{"commit", "comit = '1ms'", "did you mean commit?"},
		{"commit", "commit = 500", "needs a unit"},
		{"commit", "commit = '-1ms'", "use 0 to 1s"},
		{"round-trip", "round-trip = '0'", "at least 1us"},
		{"redis-script", "redis-script = '0'", "at least 1us"},
		{"commit-locked", "commit-locked = 1.5", "from 0 to 1"},
		{"commit-spread", "commit-spread = nan", "from 0 to 3"},
		{"whole-second-waits", "whole-second-waits = 'perhaps'", "true or false"},
		{"database", `database = "\u001b[2J"`, "control character"},
	} {
		text := regexp.MustCompile(`(?m)^`+bad.key+` = .*$`).ReplaceAllLiteralString(clean, bad.line)
		if _, err := parseProfile("lab.toml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "lab.toml:") || !strings.Contains(err.Error(), bad.expected) {
			t.Errorf("%q: got %v, expected %s", bad.line, err, bad.expected)
		}
	}
}
