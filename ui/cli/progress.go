package cli

import (
	"fmt"
	"io"
	"time"

	"charm.land/bubbles/v2/progress"
	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
)

// progressBar writes progress to standard error, after an initial delay.
// On a terminal it redraws one line; otherwise it appends a line every logPeriod.
type progressBar struct {
	out         io.Writer
	label       string
	width       int
	start, next time.Time
	drawn       bool
}

const (
	terminalDelay, terminalPeriod = 400 * time.Millisecond, 100 * time.Millisecond
	logDelay, logPeriod           = 3 * time.Second, 10 * time.Second
)

func newProgressBar(cmd *cobra.Command, label string) *progressBar {
	bar := &progressBar{out: cmd.ErrOrStderr(), label: label, width: getTerminalWidth(cmd.ErrOrStderr()), start: time.Now()}
	if bar.next = bar.start.Add(logDelay); bar.width > 0 {
		bar.next = bar.start.Add(terminalDelay)
	}
	return bar
}

// update is not safe for concurrent use.
func (b *progressBar) update(done float64) {
	now := time.Now()
	if now.Before(b.next) {
		return
	}
	gauge := progress.New(progress.WithWidth(30), progress.WithFillCharacters('#', '.'))
	line := b.label + " " + ansi.Strip(gauge.ViewAs(done))
	if done > 0 {
		left := time.Duration(float64(now.Sub(b.start)) * (1 - done) / done)
		line += fmt.Sprintf("  %s left", max(left, time.Second).Round(time.Second))
	}
	if b.width == 0 {
		b.next = now.Add(logPeriod)
		fmt.Fprintln(b.out, line)
		return
	}
	b.next, b.drawn = now.Add(terminalPeriod), true
	fmt.Fprint(b.out, "\r", ansi.Truncate(line, b.width-1, ""), ansi.EraseLineRight)
}

// clear erases the bar.
func (b *progressBar) clear() {
	if b.drawn {
		b.drawn = false
		fmt.Fprint(b.out, "\r", ansi.EraseLineRight)
	}
}
