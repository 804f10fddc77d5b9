package panel

import (
	"lockscope/ui/canvas"
	"lockscope/ui/controller"
	"lockscope/ui/widget"
)

var noticeStyles = [...]canvas.Style{
	controller.Info: widget.Accent, controller.Success: widget.Success, controller.Warning: widget.Warning, controller.Error: widget.Failure,
}

// Toast shows the current notice over the other panels.
type Toast struct{}

// Draw draws the notice, if there is one.
func (Toast) Draw(s *State, body canvas.Canvas) {
	if s.Notice.Text != "" {
		widget.DrawToast(body, noticeStyles[s.Notice.Level], canvas.Wrap(widget.Plain, s.Notice.Text, widget.GetToastWidth(body)))
	}
}
