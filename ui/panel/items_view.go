package panel

import (
	"fmt"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/ui/canvas"
	"lockscope/ui/widget"
)

// itemsView lists the focused lane's most popular items. Few requests reach each, so it covers the time since the last change.
type itemsView struct{}

func (itemsView) GetTitle() string { return "Items" }

func (itemsView) Draw(s *State, area canvas.Canvas, scroll *int) {
	drawLanePage(s, area, scroll, "Hottest items", s.GetLane().Total.Measured.String()+" at these settings", formatItemsPage)
}

// adaptToItems lists the items view after the queueing view while a lane has several items.
func (v *Views) adaptToItems(s *State) {
	isNeeded := slices.ContainsFunc(s.Scenario.Lanes, func(lane config.Lane) bool { return lane.ResolveParams(s.Scenario.Params).Items > 1 })
	switch index := slices.Index(v.All, View(itemsView{})); {
	case isNeeded && index < 0:
		v.All = slices.Insert(v.All, slices.Index(v.All, View(queueingView{}))+1, View(itemsView{}))
	case !isNeeded && index >= 0:
		if v.All = slices.Delete(v.All, index, index+1); v.Current == View(itemsView{}) {
			v.ShowView(&v.Graphs)
		}
	}
}

func formatItemsPage(s *State, width int) widget.Page {
	const nameWidth, figuresWidth = 11, 34
	r := &s.GetLane().Total
	switch {
	case !r.Params.HasSeveralItems():
		return canvas.Wrap(widget.Plain, "This lane sells one item.", width)
	case len(r.Items) == 0:
		return canvas.Wrap(widget.Plain, "No request has ended yet.", width)
	}
	formatFigures := func(wait, waitShare, failures string) string {
		return fmt.Sprintf("%11s%13s%10s", wait, waitShare, failures)
	}
	gaugeWidth := min(width-figuresWidth, 72)
	rows := widget.Page{canvas.StyleText(widget.Muted, "item").Pad(nameWidth).Add(widget.Muted, "share of requests").Pad(gaugeWidth).
		Add(widget.Muted, formatFigures("mean wait", "wait share", "failed"))}
	largestShare := slices.MaxFunc(r.Items, result.CompareItemShares).Share
	for _, use := range r.Items {
		row := widget.FormatGauge(use.FormatItems(), nameWidth, float64(use.Share/largestShare), widget.GetLaneStyle(s.GetLane().Slot), use.FormatShare(), gaugeWidth)
		rows = append(rows, row.Add(widget.Plain, formatFigures(use.MeanWait.String(), use.WaitShare.FormatPercent(), formatCallCount(use.Failures))))
	}
	return widget.JoinPages(rows, canvas.Wrap(widget.Plain, r.Queueing.Description, width), canvas.Wrap(widget.Muted, result.ItemUseLegend, width))
}
