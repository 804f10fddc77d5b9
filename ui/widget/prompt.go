package widget

import (
	"cmp"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"lockscope/ui/canvas"
)

const maxInputLength = 200

// Prompt is a dialog that reads a line of text. It stays open and shows the error if onSubmit returns one.
type Prompt struct {
	// Complete, if set, supplies the candidates that are listed below the text and that Tab cycles through.
	Complete func(text string) Completion
	// cycled is the completion that Tab is cycling through, and cycleIndex the candidate in the input.
	cycled     *Completion
	cycleIndex int

	label, help string
	input       textinput.Model
	onSubmit    func(text string) error
	err         error
}

// Completion lists the ways to finish a prompt's text: each is Prefix, a candidate and Suffix.
type Completion struct {
	Prefix, Suffix string
	Candidates     []string
	// Help, if set, replaces the prompt's.
	Help string
}

// NewPrompt returns a prompt whose input starts as text.
func NewPrompt(label, text, help string, onSubmit func(text string) error) *Prompt {
	p := &Prompt{label: label, help: help, input: textinput.New(), onSubmit: onSubmit}
	p.input.CharLimit = maxInputLength
	p.input.SetValue(text)
	p.input.Focus()
	return p
}

// Update implements Dialog.
func (p *Prompt) Update(msg tea.Msg) (closed bool) {
	key, isKey := msg.(tea.KeyPressMsg)
	_, isPaste := msg.(tea.PasteMsg)
	switch name, text := key.String(), strings.TrimSpace(p.input.Value()); {
	case name == "esc" || name == "enter" && text == "":
		return true
	case name == "enter":
		p.err = p.onSubmit(text)
		return p.err == nil
	case name == "tab" && p.Complete != nil:
		p.completeText()
	case isKey || isPaste:
		if p.cycled != nil && name != p.cycled.Suffix && name != "space" && key.Text != "" { // typing accepts the candidate
			p.setText(p.input.Value() + p.cycled.Suffix)
		}
		p.cycled = nil
		p.input, _ = p.input.Update(msg) // its commands only blink the cursor or read the clipboard
		p.err = nil
	}
	return false
}

func (p *Prompt) setText(text string) {
	p.input.SetValue(text)
	p.input.CursorEnd()
}

// completeText inserts the only candidate, or else the next of several.
func (p *Prompt) completeText() {
	p.err, p.cycleIndex = nil, p.cycleIndex+1
	if p.cycled == nil {
		switch completion := p.Complete(p.input.Value()); len(completion.Candidates) {
		case 0:
			return
		case 1:
			p.setText(completion.Prefix + completion.Candidates[0] + completion.Suffix)
			return
		default:
			p.cycled, p.cycleIndex = &completion, 0
		}
	}
	p.cycleIndex %= len(p.cycled.Candidates)
	p.setText(p.cycled.Prefix + p.cycled.Candidates[p.cycleIndex])
}

// formatHelp returns the help and, on one line, the candidates.
func (p *Prompt) formatHelp(width int) Page {
	if p.Complete == nil {
		return canvas.Wrap(Muted, p.help, width)
	}
	completion, selected := p.Complete(p.input.Value()), -1
	if p.cycled != nil {
		completion.Candidates, selected = p.cycled.Candidates, p.cycleIndex
	}
	first := 0
	for first < selected && canvas.MeasureWidth(strings.Join(completion.Candidates[first:selected+1], "  ")) >= width {
		first++
	}
	var candidates canvas.Line
	for i := first; i < len(completion.Candidates); i++ {
		style := Plain
		if i == selected {
			style = Selected
		}
		candidates = candidates.Add(style, completion.Candidates[i]).Add(Plain, "  ")
	}
	// The help always has two rows, so that the input stays in place while the user types.
	help := append(canvas.Wrap(Muted, cmp.Or(completion.Help, p.help), width), nil)
	return append(Page{candidates}, help[:2]...)
}

// Draw implements Dialog.
func (p *Prompt) Draw(body canvas.Canvas, regions *HitMap) {
	width := GetToastWidth(body)
	below := p.formatHelp(width)
	if p.err != nil {
		below = canvas.Wrap(Failure, "✗ "+p.err.Error(), width)
	}
	regions.AddButton(DrawToast(body, Accent, append(Page{p.formatInput(width).Pad(width)}, below...)), clickInsideMsg{})
}

// formatInput returns the label and the text, scrolled so that the cursor is visible.
func (p *Prompt) formatInput(width int) canvas.Line {
	label := canvas.StyleText(Accent, p.label+": ")
	if p.label == "" {
		label = canvas.StyleText(Accent, ":")
	}
	text := append([]rune(p.input.Value()), ' ')
	before, cursor, after := text[:p.input.Position()], text[p.input.Position()], text[p.input.Position()+1:]
	available := width - label.GetWidth() - 2
	for len(before) > 0 && canvas.MeasureWidth(string(before)) > available {
		before = before[1:]
	}
	for len(after) > 0 && canvas.MeasureWidth(string(before)+string(after)) > available {
		after = after[:len(after)-1]
	}
	return label.Add(Strong, string(before)).Add(Selected, string(cursor)).Add(Strong, string(after))
}

// GetHints implements Dialog.
func (p *Prompt) GetHints() []Hint {
	hints := []Hint{{Key: "enter", Label: "accept"}, {Key: "esc", Label: "cancel"}}
	if p.Complete != nil {
		hints = append(hints, Hint{Key: "tab", Label: "complete"})
	}
	return hints
}
