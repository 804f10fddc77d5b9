// Package widget has the building blocks of a screen: theme, frames, pages, modal overlays and hit testing. It does not depend on the engine.
package widget

import (
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"

	"lockscope/ui/canvas"
)

// Styles are named by role. Red is only for Failure, and always comes with a word or a glyph.
const (
	Plain canvas.Style = iota
	Strong
	Muted
	Border
	Accent
	Selected
	Success
	Warning
	Failure
	firstLaneStyle
)

// laneColours holds each slot's colour on a dark and on a light background. The first six follow Okabe and Ito's colour-blind-safe palette.
var laneColours = [][2]string{
	{"39", "25"}, {"214", "166"}, {"42", "29"}, {"212", "162"}, {"227", "100"}, {"141", "92"}, {"123", "31"}, {"180", "94"},
	{"69", "19"}, {"154", "64"}, {"225", "133"}, {"30", "23"}, {"136", "136"}, {"103", "60"}, {"151", "65"}, {"165", "53"},
}

// GetLaneStyle returns the colour of the lane in slot.
func GetLaneStyle(slot int) canvas.Style {
	return firstLaneStyle + 2*canvas.Style(slot%len(laneColours))
}

// GetKeyStyle returns a lane's colour in reverse video, so that its key beside a line is not read as a value.
func GetKeyStyle(slot int) canvas.Style { return GetLaneStyle(slot) + 1 }

// asciiGlyphs has a substitute for every non-ASCII character that the screen draws.
var asciiGlyphs = map[string]string{
	"─": "-", "│": "|", "╭": "+", "╮": "+", "╰": "+", "╯": "+", "├": "+", "┤": "+", "╴": "-", "╶": "-", "┊": ":", "┄": ".",
	"━": "=", "●": "O", "○": "o", "▸": ">", "‹": "<", "›": ">", "▲": "^", "▼": "v", "◆": "*", "▶": ">", "‖": "|",
	"█": "#", "▓": "%", "╸": "-", "░": ":", "▬": "=", "·": ".", "✓": "+", "✗": "X", "×": "x", "λ": "r",
	"┃": "#", "↑": "^", "↓": "v", "←": "<", "→": ">", canvas.Ellipsis: "~",
}

// Theme maps styles to the terminal's escape sequences.
type Theme struct {
	Monochrome, light bool
	palette           []string
	substitutes       map[string]string
}

// NewTheme returns the theme for a dark background. With ascii it renders ASCII characters only.
func NewTheme(ascii bool) Theme {
	// Bubble Tea honours this variable only if it parses as true; the convention is any value.
	t := Theme{Monochrome: os.Getenv("NO_COLOR") != ""}
	if ascii {
		t.substitutes = asciiGlyphs
	}
	t.buildPalette()
	return t
}

// AdaptToTerminal applies the terminal's report of its background or its colour support, and ignores other messages.
func (t *Theme) AdaptToTerminal(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.BackgroundColorMsg:
		t.light = !msg.IsDark()
	case tea.ColorProfileMsg:
		t.Monochrome = t.Monochrome || msg.Profile <= colorprofile.ASCII
	default:
		return
	}
	t.buildPalette()
}

func (t *Theme) buildPalette() {
	styles := []lipgloss.Style{
		Plain:    lipgloss.NewStyle(),
		Strong:   lipgloss.NewStyle().Bold(true),
		Muted:    t.newStyle("246", "242"),
		Border:   t.newStyle("240", "248"),
		Accent:   t.newStyle("117", "24").Bold(true),
		Selected: t.newStyle("117", "24").Bold(true).Reverse(true),
		Success:  t.newStyle("78", "28"),
		Warning:  t.newStyle("221", "130"),
		Failure:  t.newStyle("203", "160").Bold(true),
	}
	for _, colours := range laneColours {
		style := t.newStyle(colours[0], colours[1])
		styles = append(styles, style, style.Reverse(true))
	}
	t.palette = nil
	for _, style := range styles {
		sequence, _, _ := strings.Cut(style.Render("x"), "x")
		t.palette = append(t.palette, sequence)
	}
}

func (t *Theme) newStyle(onDark, onLight string) lipgloss.Style {
	if t.Monochrome {
		return lipgloss.NewStyle()
	}
	return lipgloss.NewStyle().Foreground(lipgloss.LightDark(!t.light)(lipgloss.Color(onLight), lipgloss.Color(onDark)))
}

// Render returns the screen as text with escape sequences.
func (t *Theme) Render(screen canvas.Canvas) string { return screen.Render(t.palette, t.substitutes) }
