//go:build linux

package ui

import (
	"lockscope/ui/internal/uitest"

	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// BenchmarkProgram times the built program from outside, on a 120×40 pseudo-terminal.
func BenchmarkProgram(b *testing.B) {
	program := filepath.Join(b.TempDir(), "lockscope")
	if output, err := exec.Command("go", "build", "-o", program, "lockscope").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	launch := func(b *testing.B, args ...string) *terminal {
		return newTerminal(b, exec.Command(program, args...), 120, 40)
	}

	b.Run("FirstFrame", func(b *testing.B) {
		for b.Loop() {
			p := launch(b)
			p.waitForText("q quit")
			b.StopTimer()
			p.quit()
			b.StartTimer()
		}
	})
	b.Run("Watching", func(b *testing.B) { measureIdle(b, launch(b)) })
	b.Run("KeyToScreen/defaults", func(b *testing.B) { timeKeys(b, launch(b)) })
	b.Run("KeyToScreen/heaviest", func(b *testing.B) {
		p := launch(b, "--strategies", "all", "--users", "10000", "--work", "0", "--backoff", "1ms", "--retries", "1000")
		p.waitForText("▶")
		p.pressKeys("++++++++")
		p.waitForText("slowed to")
		timeKeys(b, p)
	})
}

func (p *terminal) quit() {
	p.pressKeys("q")
	if err := p.cmd.Wait(); err != nil {
		p.Fatal(err)
	}
}

// measureIdle leaves the default screen alone for 30 seconds, and reports what that cost.
func measureIdle(b *testing.B, p *terminal) {
	start := time.Now()
	for b.Loop() {
		time.Sleep(30 * time.Second)
	}
	status := uitest.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))
	peak := uitest.Must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64))
	p.quit()
	used := p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
	b.ReportMetric(100*float64(used)/float64(time.Since(start)), "%core")
	b.ReportMetric(peak/1024, "peak-MB")
}

// timeKeys moves a slider back and forth, from the key's bytes to the new value on the emulated screen.
func timeKeys(b *testing.B, p *terminal) {
	const presses = 500
	p.waitForText("▶")
	p.pressKeys("kkk")
	p.waitForText("▸waitTime")
	random := rand.New(rand.NewPCG(1, 1))
	var delays []time.Duration
	for b.Loop() {
		for i := range presses {
			time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
			start := time.Now()
			p.pressKeys([]string{"l", "h"}[i%2])
			p.waitForText([]string{"─   1.5s │", "─     1s │"}[i%2])
			delays = append(delays, time.Since(start))
		}
	}
	p.quit()
	slices.Sort(delays)
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
}
