package ui

import (
	"lockscope/ui/controller"

	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"go.uber.org/goleak"

	"lockscope/engine/servers/servertest"
)

const randomEventCount = 250

// BenchmarkRandomInput is the soak: each iteration has a new seed and four times the events of a test.
func BenchmarkRandomInput(b *testing.B) {
	for seed := uint64(0); b.Loop(); seed++ {
		sendRandomInput(newDriver(b, controller.Options{ASCII: seed%3 == 0}), seed, 4*randomEventCount)
	}
}

func TestRandomInputInTheSimulator(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			sendRandomInput(newDriver(t, controller.Options{ASCII: seed == 0}), seed, randomEventCount)
		})
	}
}

func TestRandomInputInAReplay(t *testing.T) {
	sendRandomInput(newDriver(t, controller.Options{Replay: recordLesson(t)}), 3, randomEventCount)
}

func TestRandomInputOnRealServers(t *testing.T) {
	d := newServerDriver(t, servertest.ConnectShared(t), controller.Options{})
	d.backendNames = []string{"local"}
	// The connections that the backend keeps for itself end with it, after the test.
	sendRandomInput(d, 4, randomEventCount, goleak.IgnoreAnyFunction("github.com/go-sql-driver/mysql.(*mysqlConn).startWatcher.func1"))
}

// sendRandomInput sends eventCount random events to a screen. Every frame must fit the terminal, and nothing may be left running.
func sendRandomInput(d *driver, seed uint64, eventCount int, ignored ...goleak.Option) {
	useTempDirectory(d)
	defer goleak.VerifyNone(d, append(ignored, goleak.IgnoreCurrent())...)
	random := rand.New(rand.NewPCG(seed, 0))
	keys := []string{"enter", "esc", "esc", "backspace", "0", "s", "tab", "tab"}
	for _, action := range d.actions {
		keys = append(keys, slices.DeleteFunc(action.Keys()[:min(4, len(action.Keys()))], func(key string) bool { return key == "q" })...)
	}
	d.Init()
	d.waitUntil("a start", func() bool { return d.state.Live || d.state.Replaying })
	for range eventCount {
		d.sendMessage(newRandomEvent(random, keys, d.state.Width, d.state.Height))
		d.checkFrame()
	}
	if _, err := d.getOutcome(); err != nil {
		d.Error(err)
	}
}

func newRandomEvent(random *rand.Rand, keys []string, width, height int) tea.Msg {
	at := tea.Mouse{X: random.IntN(width+2) - 1, Y: random.IntN(height+2) - 1, Button: tea.MouseLeft}
	switch draw := random.IntN(100); {
	case draw < 1:
		return tea.WindowSizeMsg{Width: 1 + random.IntN(3)*random.IntN(40), Height: 1 + random.IntN(3)*random.IntN(12)}
	case draw < 7:
		return tea.WindowSizeMsg{Width: minWidth + random.IntN(4)*random.IntN(45), Height: minHeight + random.IntN(4)*random.IntN(15)}
	case draw < 15:
		return tea.MouseClickMsg(at)
	case draw < 21:
		return tea.MouseMotionMsg(at)
	case draw < 23:
		return tea.MouseReleaseMsg(at)
	case draw < 27:
		at.Button = []tea.MouseButton{tea.MouseWheelUp, tea.MouseWheelDown}[random.IntN(2)]
		return tea.MouseWheelMsg(at)
	case draw < 28:
		return tea.PasteMsg{Content: "\x1b[2J" + strings.Repeat("x\n", random.IntN(200))}
	case draw < 42:
		time.Sleep(5 * time.Millisecond) // lets the lanes have figures now and then
		return tickMsg(time.Now())
	}
	return parseKey(keys[random.IntN(len(keys))])
}

func (d *driver) checkFrame() {
	rows := strings.Split(d.getScreen(), "\n")
	if len(rows) != d.state.Height {
		d.Fatalf("%d rows on a screen of %d", len(rows), d.state.Height)
	}
	for _, row := range rows {
		foreign := func(r rune) bool { return unicode.IsControl(r) || d.ascii && r > unicode.MaxASCII }
		if ansi.StringWidth(row) > d.state.Width || strings.ContainsFunc(row, foreign) {
			d.Fatalf("the row %q on a screen of %d columns", row, d.state.Width)
		}
	}
}
