//go:build unix

package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
)

// childVariable makes the test binary run the explorer instead. Its value names the failure mode.
const childVariable = "LOCKSCOPE_TEST_CHILD"

func TestMain(m *testing.M) {
	if failureMode, isChild := os.LookupEnv(childVariable); isChild {
		runChild(failureMode)
		return
	}
	os.Exit(m.Run())
}

// panickingBackend panics in a task.
type panickingBackend struct{ backend.Backend }

func (d panickingBackend) NewRuntime(seed uint64) backend.Runtime {
	runtime := d.Backend.NewRuntime(seed)
	runtime.Do(func() { runtime.Go(func(task backend.Task) { task.Wait(time.Second); panic("boom") }) })
	return runtime
}

func runChild(failureMode string) {
	target := &fakeBackend{Backend: uitest.NewSimulator(), name: "sim"}
	outcome, err := Explore(context.Background(), controller.Options{
		Backend: "sim", Scenario: config.NewDefaultScenario(config.GetWorkload(nil)),
		Command: func(string, config.Scenario) string { panic("boom") },
		Open: func(context.Context, string, config.Scenario) (backend.Backend, error) {
			switch failureMode {
			case "job":
				panic("boom")
			case "open":
				return nil, errors.New("no server")
			case "lane":
				return panickingBackend{target}, nil
			}
			return target, nil
		},
	})
	headline, _, _ := strings.Cut(fmt.Sprint(err), "\n")
	fmt.Printf("closed=%d results=%d users=%d error=%s\nfinished\n", target.closed.Load(), len(outcome.Report.Results), outcome.Scenario.Params.Users, headline)
}

// terminal is a program on a pseudo-terminal, with an emulator that shows what it writes.
type terminal struct {
	testing.TB
	cmd         *exec.Cmd
	master, tty *os.File
	cooked      *term.State

	mutex    sync.Mutex
	emulator *vt.Emulator
	written  chan struct{}
}

func newTerminal(t testing.TB, cmd *exec.Cmd, width, height int) *terminal {
	master, tty, err := pty.Open()
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	p := &terminal{TB: t, cmd: cmd, master: master, tty: tty, emulator: vt.NewEmulator(width, height), written: make(chan struct{}, 1)}
	p.cooked = uitest.Must(term.GetState(tty.Fd()))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	cmd.Env = append(cmd.Environ(), "TERM=xterm-256color", "TMUX=")
	if err := errors.Join(pty.Setsize(master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}), cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(p, master) })
	copying.Go(func() { _, _ = io.Copy(master, p.emulator) }) // its answers to queries
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		_, _, _ = tty.Close(), master.Close(), p.emulator.InputPipe().(io.Closer).Close()
		copying.Wait()
	})
	return p
}

func (p *terminal) Write(data []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	select {
	case p.written <- struct{}{}:
	default:
	}
	return p.emulator.Write(data)
}

func (p *terminal) getScreen() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.emulator.String()
}

func (p *terminal) waitForText(text string) {
	p.Helper()
	for timeout := time.After(waitTimeout); !strings.Contains(p.getScreen(), text); {
		select {
		case <-p.written:
		case <-timeout:
			p.Fatalf("timed out waiting for %q:\n%s", text, p.getScreen())
		}
	}
}

func (p *terminal) pressKeys(bytes string) { uitest.Must(p.master.WriteString(bytes)) }

func TestTheTerminalIsRestoredHoweverTheProgramEnds(t *testing.T) {
	const normalExit = "closed=1 results=4 users=70 error=<nil>"
	for name, end := range map[string]struct {
		failureMode string
		act         func(*terminal)
		expected    string
	}{
		"q":                   {act: func(p *terminal) { p.pressKeys("q") }, expected: normalExit},
		"Ctrl-C in a dialog":  {act: func(p *terminal) { p.pressKeys("\r\x03") }, expected: normalExit},
		"SIGTERM":             {act: func(p *terminal) { _ = p.cmd.Process.Signal(syscall.SIGTERM) }, expected: normalExit},
		"SIGINT":              {act: func(p *terminal) { _ = p.cmd.Process.Signal(syscall.SIGINT) }, expected: normalExit},
		"a panic in a key":    {act: func(p *terminal) { p.pressKeys("e") }, expected: "closed=1 results=4 users=70 error=program was killed"},
		"a panic in a lane":   {failureMode: "lane", expected: "closed=1 results=0 users=50 error=internal error"},
		"a panic in a job":    {failureMode: "job", expected: "closed=0 results=0 users=50 error=internal error: boom"},
		"a server is missing": {failureMode: "open", expected: "closed=0 results=0 users=50 error=no server"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(uitest.Must(os.Executable()))
			cmd.Env = append(os.Environ(), childVariable+"="+end.failureMode)
			p := newTerminal(t, cmd, 120, 40)
			if end.act != nil {
				p.waitForText("✓")
				p.pressKeys("\x1b[C")
				p.waitForText("users=70")
				end.act(p)
			}
			p.waitForText("finished")
			p.checkRestored()
			if !strings.Contains(p.getScreen(), end.expected) {
				t.Errorf("no %q in\n%s", end.expected, p.getScreen())
			}
		})
	}
}

func (p *terminal) checkRestored() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	assertEqual(p, "the alternate screen", p.emulator.IsAltScreen(), false)
	assertEqual(p, "the cursor being hidden", p.emulator.CursorHidden(), false)
	assertEqual(p, "the terminal's modes being as before", reflect.DeepEqual(uitest.Must(term.GetState(p.master.Fd())), p.cooked), true)
}
