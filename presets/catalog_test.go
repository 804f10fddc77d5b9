package presets

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lockscope/engine/config"
	"lockscope/strategies"
	"lockscope/tests/proptest"
)

// setTempUserDirectory redirects the user's preset directory to a temporary one, on every platform.
func setTempUserDirectory(t *testing.T) string {
	home := t.TempDir()
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(variable, home)
	}
	return must(GetUserDirectory())
}

func writeTestFile(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func listNames(list []*Preset) (names []string) {
	for _, preset := range list {
		names = append(names, preset.Name)
	}
	return names
}

func TestListOrdersPresetsAndReportsInvalidFiles(t *testing.T) {
	directory := setTempUserDirectory(t)
	if list := must(List()); !slices.Equal(listNames(list), slices.Concat(builtinNames, builtinScriptNames)) {
		t.Errorf("with no directory: %v", listNames(list))
	}
	for file, text := range map[string]string{
		"Mine.TOML": "version = 1", "broken.toml": "version = 1\nx = 1", "tour.toml": "version = 1", "notes.txt": "", ".#mine.toml": "",
	} {
		writeTestFile(t, filepath.Join(directory, file), text)
	}
	list, err := List()
	if !slices.Equal(listNames(list), slices.Concat(builtinNames, builtinScriptNames, []string{"Mine"})) {
		t.Errorf("listed %v", listNames(list))
	}
	if lines := strings.Split(err.Error(), "\n"); len(lines) != 2 || !strings.Contains(lines[0], "broken.toml:2:") || !strings.Contains(lines[1], "tour.toml:1: another preset") {
		t.Error(err)
	}
}

func TestAStoredPresetIsNotHiddenByALaterBuiltin(t *testing.T) {
	directory := setTempUserDirectory(t)
	for _, name := range []string{"wallet", "isolation-levels"} {
		writeTestFile(t, filepath.Join(directory, name+extension), "version = 1\ntitle = 'own'")
		if title := mustLoad(t, name).Title; title != "own" {
			t.Errorf("%s is %q", name, title)
		}
	}
	if _, err := List(); err != nil {
		t.Error(err)
	}
}

func TestLoadByNameAndByPath(t *testing.T) {
	directory := setTempUserDirectory(t)
	t.Chdir(t.TempDir())
	for path, title := range map[string]string{filepath.Join(directory, "big-sale.toml"): "own", "tour.toml": "here", "bare": "no extension", "knee": "hidden"} {
		writeTestFile(t, path, "version = 1\ntitle = '"+title+"'")
	}
	for name, title := range map[string]string{"Big_Sale": "own", "tour.toml": "here", "TOUR": "A tour of locks", "bare": "no extension", "knee": "The knee", "./knee": "hidden"} {
		if actual := mustLoad(t, name).Title; actual != title {
			t.Errorf("%s is %q", name, actual)
		}
	}
	if _, err := Load("tuor"); err == nil || !strings.Contains(err.Error(), "did you mean tour?") {
		t.Error(err)
	}
	if _, err := Load("absent.toml"); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestSaveOverwritesOnlyWithReplace(t *testing.T) {
	directory := setTempUserDirectory(t)
	saved := SaveRequest{Title: "first", Scenario: config.NewDefaultScenario(strategies.Tickets)}
	path := must(Save("big-sale", saved))
	saved.Title = "second"
	for _, name := range []string{"big-sale", "Big Sale", path} {
		if at, err := Save(name, saved); !errors.Is(err, fs.ErrExist) || at != path || mustLoad(t, "big-sale").Title != "first" {
			t.Errorf("%s went to %s: %v", name, at, err)
		}
	}
	saved.Replace = true
	must(Save("big-sale", saved))
	for _, name := range []string{"tour", "", ".hidden", "a\x1bb"} {
		if _, err := Save(name, saved); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	if files := must(os.ReadDir(directory)); len(files) != 1 || mustLoad(t, "big-sale").Title != "second" {
		t.Errorf("the directory has %v", files)
	}
}

func drawScenario(t *rapid.T) config.Scenario {
	workload := rapid.SampledFrom([]strategies.Workload{strategies.Tickets, strategies.Import}).Draw(t, "workload")
	drawParams := func() config.Params {
		params := config.NewDefaultParams(workload)
		for _, param := range config.ListWorkloadParams(workload) {
			if !param.Shared {
				param.Set(&params, rapid.SampledFrom(param.ListStops()).Draw(t, param.Name))
			}
		}
		params.LockTimeout = params.LockTimeout.Truncate(params.Database.GetLockTimeoutUnit())
		if params.Stock == strategies.Seats {
			params.Items = 1
		}
		params.CartSize, params.WorkP99 = min(params.CartSize, params.Items), max(params.WorkP99, params.Work)
		return params
	}
	scenario := config.Scenario{Params: drawParams()}
	for i, strategy := range rapid.SliceOfNDistinct(rapid.SampledFrom(strategies.ListByWorkload(workload)), 1, 4, rapid.ID).Draw(t, "strategies") {
		lane := config.NewLane(strategy, config.Params{})
		if rapid.Bool().Draw(t, "pinned") {
			lane = lane.Pin(drawParams())
		}
		lane.Off = i > 0 && rapid.Bool().Draw(t, "off")
		scenario.Lanes = append(scenario.Lanes, lane)
	}
	if scenario.Validate() != nil {
		t.Skip("the combination is refused")
	}
	return scenario
}

func TestSavedScenarioRoundTrips(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		title := rapid.SampledFrom([]string{"plain", `it's "quoted" \ {braced}`, "플래시 세일"}).Draw(t, "title")
		saved := SaveRequest{Title: title, Scenario: drawScenario(t), Seed: rapid.Uint64().Draw(t, "seed")}
		text := must(saved.encode())
		p, err := Parse("saved.toml", text)
		if err != nil || !reflect.DeepEqual(p.BuildScenario(Layers{}), saved.Scenario) || p.Seed != saved.Seed || p.Title != title {
			t.Fatalf("%v in\n%s", err, text)
		}
	})
}
