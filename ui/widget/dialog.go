package widget

import (
	tea "charm.land/bubbletea/v2"

	"lockscope/ui/canvas"
)

const dialogWidth, dialogHeight = 100, 30

// Dialog is a modal overlay: it receives all input while it is open.
type Dialog interface {
	// Update handles a key, pasted text or a message from one of the dialog's regions.
	Update(tea.Msg) (closed bool)
	Draw(body canvas.Canvas, regions *HitMap)
	GetHints() []Hint
}

// clickInsideMsg keeps a click on a dialog's background from closing it.
type clickInsideMsg struct{}

// drawDialogFrame clears a box in the middle of body, and returns it and the area inside.
func drawDialogFrame(body canvas.Canvas, regions *HitMap, title string, height int) (box, inside canvas.Canvas) {
	box = centreArea(body, dialogWidth, min(height+2, dialogHeight))
	box.Fill("", Plain)
	inside = box.DrawBorder(Accent).Inset(1, 0)
	WriteOnBorder(box, 0, FormatHeading(title))
	regions.AddButton(box, clickInsideMsg{})
	regions.AddScrollArea(box)
	return box, inside
}

// scrollDeltas maps keys to the number of rows that they move in a list or a page.
var scrollDeltas = map[string]int{
	"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -10, "K": -10, "pgdown": 10, "J": 10, "home": -1 << 20, "end": 1 << 20,
}

// Pager is a dialog that shows a page.
type Pager struct {
	Title  string
	Format func(width int) Page
	scroll int
}

// Update implements Dialog. Any key that does not scroll closes the pager.
func (p *Pager) Update(msg tea.Msg) (closed bool) {
	switch msg := msg.(type) {
	case ScrollMsg:
		p.scroll = max(0, p.scroll+int(msg))
	case tea.KeyPressMsg:
		delta, scrolls := scrollDeltas[msg.String()]
		return !scrolls || p.Update(ScrollMsg(delta))
	}
	return false
}

// Draw implements Dialog.
func (p *Pager) Draw(body canvas.Canvas, regions *HitMap) {
	lines := p.Format(min(body.GetWidth(), dialogWidth) - 4)
	box, inside := drawDialogFrame(body, regions, p.Title, len(lines))
	lines.Draw(box, inside, &p.scroll)
}

// GetHints implements Dialog.
func (*Pager) GetHints() []Hint {
	return []Hint{{Key: "↑↓", Label: "scroll"}, {Key: "esc", Label: "close"}}
}
