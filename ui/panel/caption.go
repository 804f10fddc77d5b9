package panel

import (
	"fmt"

	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// reservedCaptionCells is the text length for which a caption always reserves rows.
const reservedCaptionCells = 220

// Caption shows the text of a lesson's step. Use a new one for each step.
type Caption struct {
	// rows is the maximum height so far, so that a longer number does not move the layout.
	rows int
}

func getCaptionWidth(s *State) int {
	const margins, maxTextWidth = 4, 120
	return min(s.Width-margins, maxTextWidth)
}

// MeasureHeight returns the rows that the caption needs, with its border; 0 if there is none.
func (c *Caption) MeasureHeight(s *State) int {
	const borders = 2
	if s.Slide.Text == "" {
		return 0
	}
	width := getCaptionWidth(s)
	c.rows = max(c.rows, len(canvas.Wrap(widget.Strong, s.Slide.Text, width)), (reservedCaptionCells+width-1)/width)
	return c.rows + borders
}

// Draw takes the caption's rows from the top of area, and returns the rest. A caption that would leave too few rows takes
// them all and scrolls with *viewScroll, unless the rest has sliders. With showAlert its border replaces the status lines.
func (c *Caption) Draw(s *State, area canvas.Canvas, viewScroll *int, showAlert bool) canvas.Canvas {
	const minViewRows = 6
	lines := widget.Page(canvas.Wrap(widget.Strong, s.Slide.Text, getCaptionWidth(s)))
	height, scroll := c.MeasureHeight(s), new(int)
	if area.GetHeight()-height < minViewRows {
		if height, scroll = area.GetHeight(), viewScroll; s.ShowMore {
			height -= minViewRows
		}
	}
	box, rest := area.CutTop(height)
	lines.Draw(box, box.DrawBorder(widget.Accent).Inset(1, 0), scroll)
	title := canvas.StyleText(widget.Accent, s.Slide.Title)
	if caption := s.Slide.Caption; caption.Steps > 1 {
		title = append(canvas.StyleText(widget.Muted, fmt.Sprintf("%d/%d ", caption.Step, caption.Steps)), title...)
	}
	widget.WriteOnBorderRight(box, 0, widget.WriteOnBorder(box, 0, title), formatLessonProgress(s))
	widget.WriteOnBorder(box, box.GetHeight()-1, formatCaptionFooter(s, showAlert))
	return rest
}

func formatLessonProgress(s *State) canvas.Line {
	const width = 10
	switch slide := s.Slide; {
	case !s.InLesson:
		return nil
	case slide.Finished:
		return canvas.StyleText(widget.Muted, "the end")
	case !slide.Auto:
		return canvas.StyleText(widget.Muted, "waits for ").Add(widget.Accent, "n")
	default:
		done := int(slide.Progress * width)
		return canvas.StyleText(widget.Accent, widget.RepeatGlyph("━", done)).Add(widget.Border, widget.RepeatGlyph("─", width-done))
	}
}

func formatCaptionFooter(s *State, showAlert bool) canvas.Line {
	if s.Slide.Altered && getServerError(s) == "" {
		return canvas.StyleText(widget.Warning, "Your settings now: the words may not fit. ").Add(widget.Accent, "P").Add(widget.Warning, " puts the lesson's back")
	}
	if showAlert {
		return formatAlert(s)
	}
	return nil
}
