package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"lockscope/presets"
)

// installPresets gives the test its own working directory and preset directory.
func installPresets(t *testing.T, files map[string]string) {
	t.Helper()
	home := t.TempDir()
	t.Chdir(home)
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(variable, home)
	}
	directory, err := presets.GetUserDirectory()
	for name, text := range files {
		err = errors.Join(err, os.MkdirAll(directory, 0o755), os.WriteFile(filepath.Join(directory, name), []byte(text), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestPresetsListsAllThatCanBeUsedAndWarnsOfTheRest(t *testing.T) {
	installPresets(t, map[string]string{"세일.toml": "version = 1\ntitle = '" + strings.Repeat("플래시 세일 ", 10) + "'", "broken.toml": "version = 1\ntitel = ''"})
	r := runCommandLine(t, "presets")
	for _, expected := range []string{"tour             A tour of locks (9 steps, 2m0s)", "github.com/Tiketeer/LockTest", "\n세일             플래시"} {
		if !strings.Contains(r.stdout, expected) {
			t.Errorf("no %q in\n%s", expected, r.stdout)
		}
	}
	list, _, _ := strings.Cut(r.stdout, "Your own go in")
	for line := range strings.SplitSeq(list, "\n") {
		if ansi.StringWidth(line) > defaultWidth {
			t.Errorf("too wide: %s", line)
		}
	}
	if r.code != exitDone || !strings.Contains(r.stderr, "broken.toml:2:") {
		t.Errorf("exit %d: %s", r.code, r.stderr)
	}
}

func TestAPrintedPresetRunsLikeTheBuiltinOne(t *testing.T) {
	installPresets(t, map[string]string{"copy.toml": runCommandLine(t, "presets jitter").stdout})
	copied, builtin := runForReport(t, "run copy"), runForReport(t, "run jitter")
	if len(copied.Results) != len(builtin.Results) || copied.Results[1].Latency != builtin.Results[1].Latency {
		t.Errorf("the copy gave %+v", copied.Results)
	}
}

func TestExpectationsDecideTheExitCodeUnlessFlagsChangeThePreset(t *testing.T) {
	const start = "version = 1\nlanes = 'mutex'\nduration = '1s'\n"
	installPresets(t, map[string]string{
		"true.toml": start + "expect = 'verdict(mutex) = violated'", "false.toml": start + "expect = 'verdict(mutex) = exact'", "bad.toml": start + "expect = 1",
	})
	for line, expected := range map[string]commandResult{
		"run true":                           {code: exitDone},
		"run false":                          {code: exitUnmet, stderr: "expected verdict(mutex) = exact; measured violated"},
		"run false --seed 2":                 {code: exitUnmet},
		"run false --users 20 --format json": {code: exitDone, stderr: "skipped, because flags changed it: users"},
		"run bad":                            {code: exitBadInput, stderr: "bad.toml:4: expect must be text in quotes"},
		"presets bad":                        {code: exitBadInput, stderr: "bad.toml:4:"},
		"presets tuor":                       {code: exitBadInput, stderr: "did you mean tour?"},
		"run import-deadlock --backend sim":  {code: exitDone, stdout: "recording"},
		"run import-deadlock --backend sim --users 3": {code: exitBadInput, stderr: "can only play its recording"},
	} {
		if r := runCommandLine(t, line); r.code != expected.code || !strings.Contains(r.stderr, expected.stderr) || !strings.Contains(r.stdout, expected.stdout) {
			t.Errorf("%s: exit %d\n%s%s", line, r.code, r.stdout, r.stderr)
		}
	}
}
