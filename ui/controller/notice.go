package controller

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"lockscope/engine/config"
	"lockscope/engine/redact"
)

// A notice lasts noticeDuration, plus noticeDurationPerByte for each byte of its text.
const noticeDuration, noticeDurationPerByte = 4 * time.Second, 40 * time.Millisecond

// Level is the severity of a notice.
type Level int

// The levels of a notice.
const (
	Info Level = iota
	Success
	Warning
	Error
)

// Notice is the feedback for the user's latest action. Its Text is empty if there is none.
type Notice struct {
	Level     Level
	Text      string
	expiresAt time.Time
}

// ShowNotice replaces the current notice.
func (c *Controller) ShowNotice(level Level, text string) {
	c.state.Notice = Notice{level, text, c.state.WallTime.Add(noticeDuration + time.Duration(len(text))*noticeDurationPerByte)}
}

// ShowError shows err as a notice, unless it is nil.
func (c *Controller) ShowError(err error) {
	if err != nil {
		c.ShowNotice(Error, "✗ "+redact.Passwords(err.Error()))
	}
}

// ClearNotice removes the current notice.
func (c *Controller) ClearNotice() { c.state.Notice = Notice{} }

func capitaliseFirst(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// FormatSentence gives phrase a capital letter and a full stop.
func FormatSentence(phrase string) string { return capitaliseFirst(phrase) + "." }

// FormatSettings joins settings as name=value pairs.
func FormatSettings(settings []config.Setting) string {
	pairs := make([]string, len(settings))
	for i, setting := range settings {
		pairs[i] = setting.String()
	}
	return strings.Join(pairs, " ")
}
