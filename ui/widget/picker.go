package widget

import (
	"strconv"

	tea "charm.land/bubbletea/v2"

	"lockscope/ui/canvas"
)

// Picker is a dialog with a list on the left and a preview of the selected item on the right.
type Picker struct {
	Title string
	// Verb names what Enter does.
	Verb   string
	Items  []Item
	Index  int
	scroll int
}

// Item is an entry of a Picker.
type Item struct {
	Name     string
	InUse    bool
	Preview  func(width int) Page
	OnChoose func()
}

// itemClickMsg is a click on the item with this index.
type itemClickMsg int

// shortcutCount is the number of items that a digit key chooses directly.
const shortcutCount = 9

// Update implements Dialog.
func (p *Picker) Update(msg tea.Msg) (closed bool) {
	switch msg := msg.(type) {
	case ScrollMsg:
		p.Index = max(min(p.Index+int(msg), len(p.Items)-1), 0)
	case itemClickMsg:
		if p.Index == int(msg) {
			return p.handleKey("enter")
		}
		p.Index = int(msg)
	case tea.KeyPressMsg:
		return p.handleKey(msg.String())
	}
	return false
}

func (p *Picker) handleKey(name string) (closed bool) {
	if digit, err := strconv.Atoi(name); err == nil && digit >= 1 && digit <= min(shortcutCount, len(p.Items)) {
		p.Index, name = digit-1, "enter"
	}
	if name == "enter" && len(p.Items) > 0 {
		p.Items[p.Index].OnChoose()
	}
	return name == "enter" || name == "esc" || name == "q" || p.Update(ScrollMsg(scrollDeltas[name]))
}

// Draw implements Dialog.
func (p *Picker) Draw(body canvas.Canvas, regions *HitMap) {
	const maxNameWidth, margins, minRows, tallRows = 24, 7, 6, 16
	nameWidth := 0
	for _, item := range p.Items {
		nameWidth = max(nameWidth, min(canvas.MeasureWidth(item.Name), maxNameWidth))
	}
	rows := max(len(p.Items), minRows)
	if len(p.Items) > minRows {
		rows = max(rows, tallRows)
	}
	box, inside := drawDialogFrame(body, regions, p.Title, rows)
	list, preview := inside.CutLeft(nameWidth + margins)
	p.scroll = ScrollIntoView(p.scroll, p.Index, list.GetHeight(), len(p.Items))
	for y := range min(list.GetHeight(), len(p.Items)-p.scroll) {
		p.drawItem(regions, list.CropArea(0, y, list.GetWidth()-2, 1), p.scroll+y)
	}
	list.CropArea(list.GetWidth()-2, 0, 1, list.GetHeight()).Fill("│", Border)
	DrawScrollMarks(box.CropArea(0, 0, list.GetWidth()+1, box.GetHeight()), p.scroll, list.GetHeight(), len(p.Items))
	if len(p.Items) > 0 {
		preview.WriteLines(p.Items[p.Index].Preview(preview.GetWidth()))
	}
}

func (p *Picker) drawItem(regions *HitMap, row canvas.Canvas, index int) {
	item, marker, digit, style := p.Items[index], " ", " ", Plain
	if index < shortcutCount {
		digit = strconv.Itoa(index + 1)
	}
	if index == p.Index {
		marker, style = "▸", Accent
	}
	row.Write(0, 0, canvas.StyleText(style, marker).Add(Muted, digit+" ").Add(style, item.Name))
	if item.InUse {
		row.Set(row.GetWidth()-1, 0, "●", Muted)
	}
	regions.AddButton(row, itemClickMsg(index))
}

// GetHints implements Dialog.
func (p *Picker) GetHints() []Hint {
	return []Hint{{Key: "↑↓", Label: "choose"}, {Key: "enter", Label: p.Verb}, {Key: "1-9", Label: p.Verb + " at once"}, {Key: "esc", Label: "close"}}
}
