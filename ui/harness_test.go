package ui

import (
	"cmp"
	"context"
	"errors"
	"image"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"lockscope/strategies"
)

// waitTimeout only ends a test that hangs. No test measures time.
const waitTimeout = time.Minute

// fakeBackend wraps a backend with another name and an injectable health error, and counts calls of Close.
type fakeBackend struct {
	backend.Backend
	name    string
	trouble atomic.Pointer[error]
	closed  atomic.Int32
}

func (r *fakeBackend) GetInfo() backend.Info {
	info := r.Backend.GetInfo()
	info.Name = r.name
	return info
}

func (r *fakeBackend) CheckHealth(database config.Database) error {
	if trouble := r.trouble.Load(); trouble != nil {
		return *trouble
	}
	return r.Backend.CheckHealth(database)
}

func (r *fakeBackend) Close() error {
	r.closed.Add(1)
	return nil
}

// driver sends input to a model and reads its frames.
type driver struct {
	testing.TB
	*model
	// servers, if set, implements the backend "local".
	servers backend.Backend
	ascii   bool

	mutex      sync.Mutex
	opened     []*fakeBackend
	getOutcome func() (controller.Outcome, error)
}

func (d *driver) openBackend(_ context.Context, name string, _ config.Scenario) (backend.Backend, error) {
	if name == "remote" {
		return nil, errors.New("nothing answers")
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	r := &fakeBackend{Backend: uitest.NewSimulator(), name: name}
	if name == "local" && d.servers != nil {
		r.Backend = d.servers
	}
	d.opened = append(d.opened, r)
	return r, nil
}

// useTempDirectory redirects the working directory and the presets directory.
func useTempDirectory(t testing.TB) {
	home := t.TempDir()
	t.Chdir(home)
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(variable, home)
	}
}

// newDriver returns an 80×24 screen that has not started.
func newDriver(t testing.TB, options controller.Options) *driver {
	d := &driver{TB: t, ascii: options.ASCII}
	options.Backend, options.Backends, options.Seed = cmp.Or(options.Backend, "sim"), []string{"sim", "local", "remote"}, 1
	if options.Open == nil {
		options.Open = d.openBackend
	}
	options.Simulator = func(context.Context, backend.Backend) (backend.Backend, error) { return uitest.NewSimulator(), nil }
	options.Command = func(backend string, _ config.Scenario) string { return "lockscope --backend " + backend }
	if options.Scenario.Lanes == nil {
		options.Scenario = config.NewDefaultScenario(strategies.Tickets)
	}
	d.model = newModel(context.Background(), options)
	d.theme.Monochrome, d.getOutcome = false, sync.OnceValues(d.controller.Close)
	d.resize(80, 24)
	t.Cleanup(func() {
		_, _ = d.getOutcome() // the tests that care have looked at it
		for _, r := range d.opened {
			if closed := r.closed.Load(); closed != 1 {
				t.Errorf("the backend %s was closed %d times", r.name, closed)
			}
		}
	})
	return d
}

// startDriver returns a screen whose session runs at 32× speed.
func startDriver(t testing.TB, options controller.Options) *driver {
	d := newDriver(t, options)
	d.Init()
	d.waitUntil("a session", func() bool { return d.state.Live })
	d.controller.ScaleSpeed(32)
	d.syncState()
	return d
}

func (d *driver) sendMessage(msg tea.Msg) {
	d.Update(msg)
	d.View()
}

func (d *driver) resize(width, height int) {
	d.sendMessage(tea.WindowSizeMsg{Width: width, Height: height})
}

var namedKeys = map[string]rune{
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "enter": tea.KeyEnter, "esc": tea.KeyEscape,
	"tab": tea.KeyTab, "space": tea.KeySpace, "home": tea.KeyHome, "end": tea.KeyEnd, "pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown,
	"backspace": tea.KeyBackspace,
}

func parseKey(name string) tea.KeyPressMsg {
	for prefix, mod := range map[string]tea.KeyMod{"shift+": tea.ModShift, "ctrl+": tea.ModCtrl} {
		if rest, found := strings.CutPrefix(name, prefix); found {
			return tea.KeyPressMsg{Code: parseKey(rest).Code, Mod: mod}
		}
	}
	if code, named := namedKeys[name]; named {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

// pressKeys sends the keys in names, separated by spaces.
func (d *driver) pressKeys(names string) {
	for name := range strings.FieldsSeq(names) {
		d.sendMessage(parseKey(name))
	}
}

func (d *driver) submitText(text string) {
	d.sendMessage(tea.PasteMsg{Content: text})
	d.pressKeys("enter")
}

func (d *driver) getScreen() string { return ansi.Strip(d.View().Content) }

func (d *driver) waitUntil(what string, done func() bool) {
	d.Helper()
	for deadline := time.Now().Add(waitTimeout); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("timed out waiting for %s:\n%s", what, d.getScreen())
		}
		d.sendMessage(tickMsg(time.Now()))
	}
}

// waitForText waits until the screen contains all the texts.
func (d *driver) waitForText(texts ...string) {
	d.Helper()
	d.waitUntil(strings.Join(texts, " and "), func() bool {
		screen := d.getScreen()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

func (d *driver) assertText(text string) {
	d.Helper()
	if !strings.Contains(d.getScreen(), text) {
		d.Errorf("the screen lacks %q:\n%s", text, d.getScreen())
	}
}

func (d *driver) assertNoText(text string) {
	d.Helper()
	if strings.Contains(d.getScreen(), text) {
		d.Errorf("the screen has %q:\n%s", text, d.getScreen())
	}
}

// findText returns the cell at which text starts.
func (d *driver) findText(text string) image.Point {
	d.Helper()
	d.waitForText(text)
	before, _, _ := strings.Cut(d.getScreen(), text)
	return image.Pt(ansi.StringWidth(before[strings.LastIndex(before, "\n")+1:]), strings.Count(before, "\n"))
}

func (d *driver) clickAt(at image.Point) {
	d.sendMessage(tea.MouseClickMsg{X: at.X, Y: at.Y, Button: tea.MouseLeft})
}

func (d *driver) getActiveLabels() string {
	var labels []string
	for _, lane := range d.state.Scenario.ListActiveLanes() {
		labels = append(labels, lane.FormatLabel(d.state.Scenario.Params))
	}
	return strings.Join(labels, ",")
}

func assertEqual[T comparable](t testing.TB, what string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s is %v, expected %v", what, actual, expected)
	}
}

// newStaticDriver returns a screen that shows snapshot as live. A key or a tick would replace it.
func newStaticDriver(t testing.TB, snapshot result.Snapshot, options controller.Options) *driver {
	d := newDriver(t, options)
	d.state.Snapshot, d.state.Live, d.state.TourHintUntil, d.frame = snapshot, true, time.Time{}, ""
	return d
}
