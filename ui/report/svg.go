package report

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lockscope/ui/chart"
)

const (
	svgWidth, svgHeight = 300, 200
	// The plot area, in the same units. The labels are outside it.
	plotLeft, plotRight, plotTop, plotBottom = 36, svgWidth - 14, 16, svgHeight - 32
	// characterWidth is an upper estimate for the labels' font.
	characterWidth = 5
	// maxDots is the highest point count at which each point gets a dot.
	maxDots = 40

	axisColour, gridColour, failureColour = "#5d6878", "#e4e8ee", "#c0222c"
	dashes                                = ` stroke-dasharray="3 2"`
)

// laneColours start with the colour-blind-safe palette of Okabe and Ito. Red is reserved for failure.
var laneColours = []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#8c8214", "#6e46be", "#56b4e9", "#785032"}

func (l line) formatHexColour() string {
	if l.model {
		return axisColour
	}
	return laneColours[l.slot%len(laneColours)]
}

// isDashed also distinguishes a line from an earlier one of the same colour.
func (l line) isDashed() bool { return l.model || l.slot >= len(laneColours) }

// svgPlot writes one chart. projectX and projectY turn values into coordinates.
type svgPlot struct {
	strings.Builder
	projectX, projectY func(float64) float64
}

// renderSVG draws the chart as an element for an HTML page.
func (c lineChart) renderSVG() string {
	levels, scale := c.computeYTicks(), func(value float64) float64 { return value }
	if levels[0] > 0 {
		scale = math.Log
	}
	minX, maxX := c.computeXRange()
	minY, maxY := scale(levels[0]), scale(levels[len(levels)-1])
	p := &svgPlot{
		projectX: func(x float64) float64 { return plotLeft + (plotRight-plotLeft)*(x-minX)/(maxX-minX) },
		projectY: func(y float64) float64 {
			return plotBottom - (plotBottom-plotTop)*(scale(max(y, levels[0]))-minY)/(maxY-minY)
		},
	}
	fmt.Fprintf(p, `<svg viewBox="0 0 %d %d" font-size="9" fill="%s">`, svgWidth, svgHeight, axisColour)
	for _, level := range levels {
		y := p.projectY(level)
		fmt.Fprintf(p, `<path d="M%d %.1fH%d" stroke="%s" stroke-width=".6"/>`, plotLeft, y, plotRight, gridColour)
		p.writeText(plotLeft-5, y+3, "end", c.formatValue(level))
	}
	if len(c.ticks) == 0 {
		c.ticks = buildRoundTicks(minX, maxX)
	}
	p.writeXAxis(c.ticks, c.xLabel)
	p.writeRules(c.rules)
	for i, l := range c.lines {
		// Earlier lines are wider, so that one which lies under another still shows.
		p.writeLine(l, 1.3+1.2*float64(len(c.lines)-1-i)/float64(len(c.lines)))
	}
	return p.String() + "</svg>"
}

// computeYTicks returns the labelled values of the vertical axis: powers of ten, or even steps from 0.
func (c lineChart) computeYTicks() (levels []float64) {
	minimum, peak := c.computeYRange()
	if c.logarithmic && peak > 0 {
		upperBound := math.Ceil(math.Log10(peak))
		for power := min(math.Floor(math.Log10(minimum)), upperBound-1); power <= upperBound; power++ {
			levels = append(levels, math.Pow(10, power))
		}
		return levels
	}
	upperBound := cmp.Or(c.upperBound, peak, 1)
	step := chart.RoundUp(upperBound / 6)
	for i := range int(math.Ceil(upperBound/step-1e-9)) + 1 {
		levels = append(levels, float64(i)*step)
	}
	return levels
}

// computeYRange returns the minimum positive value and the maximum.
func (c lineChart) computeYRange() (minimum, peak float64) {
	minimum = math.Inf(1)
	for _, l := range c.lines {
		for _, p := range l.points {
			if p.y > 0 {
				minimum, peak = min(minimum, p.y), max(peak, p.y)
			}
		}
	}
	return minimum, peak
}

func (p *svgPlot) writeText(x, y float64, anchor, text string) {
	fmt.Fprintf(p, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`, x, y, anchor, html.EscapeString(sanitiseLine(text)))
}

// writeXAxis labels as many of the ticks as fit, at an even stride.
func (p *svgPlot) writeXAxis(ticks []tick, label string) {
	longest := 0
	for _, tick := range ticks {
		longest = max(longest, ansi.StringWidth(tick.text))
	}
	stride := (len(ticks)*(longest+1)-1)/((plotRight-plotLeft)/characterWidth) + 1
	for i := 0; i < len(ticks); i += stride {
		x := p.projectX(ticks[i].at)
		if x < plotLeft-1 || x > plotRight+1 {
			continue
		}
		fmt.Fprintf(p, `<path d="M%.1f %dv4" stroke="%s"/>`, x, plotBottom, gridColour)
		p.writeText(min(x, float64(svgWidth-characterWidth*longest/2)), plotBottom+14, "middle", ticks[i].text)
	}
	p.writeText((plotLeft+plotRight)/2, svgHeight-4, "middle", label)
}

// writeRules draws vertical lines, labelled above the plot. A label that would overlap the previous one is omitted.
func (p *svgPlot) writeRules(rules []tick) {
	var nextFreeX float64
	for _, rule := range rules {
		x, width := p.projectX(rule.at), float64(characterWidth*ansi.StringWidth(rule.text))
		fmt.Fprintf(p, `<path d="M%.1f %dV%d" stroke="%s" stroke-width=".6"%s/>`, x, plotTop, plotBottom, axisColour, dashes)
		if left := max(0, min(x-width/2, svgWidth-width)); left >= nextFreeX {
			p.writeText(left+width/2, plotTop-4, "middle", rule.text)
			nextFreeX = left + width + 3
		}
	}
}

func (p *svgPlot) writeLine(l line, width float64) {
	var path, marks strings.Builder
	command, stride, style := "M", (len(l.points)-1)/maxDots+1, ""
	for i, at := range l.points {
		if math.IsNaN(at.y) {
			command = "M"
			continue
		}
		x, y := p.projectX(at.x), p.projectY(at.y)
		fmt.Fprintf(&path, "%s%.1f %.1f", command, x, y)
		switch command = "L"; {
		case l.model:
		case at.disqualified && i%stride == 0:
			fmt.Fprintf(&marks, `<path d="M%.1f %.1fl6 6m0-6l-6 6" stroke="%s"/>`, x-3, y-3, failureColour)
		case stride == 1:
			fmt.Fprintf(&marks, `<circle cx="%.1f" cy="%.1f" r="%.1f" fill="%s"/>`, x, y, width+0.6, l.formatHexColour())
		}
	}
	if l.isDashed() {
		style = dashes
	}
	fmt.Fprintf(p, `<path d="%s" fill="none" stroke="%s" stroke-width="%.1f" stroke-linejoin="round"%s/>%s`, &path, l.formatHexColour(), width, style, &marks)
}
