package report

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"
)

//go:embed page.html
var pageSource string

// getTemplates are parsed at first use, so that they add nothing to the program's start.
var getTemplates = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pageSource)) })

var styleClasses = [styleCount]string{"", "strong", "muted", "good", "caution", "failure"}

// htmlRenderer produces one HTML file with no scripts or external resources.
type htmlRenderer struct {
	name string
	body strings.Builder
	err  error
}

// element is text with its CSS classes.
type element struct{ Text, Class string }

type htmlTable struct {
	Caption, Class string
	Head           []element
	Rows           [][]element
}

type htmlChart struct {
	Title  string
	SVG    template.HTML
	Legend []legendEntry
}

type legendEntry struct {
	element
	Colour string
}

func (s span) toElement(classes ...string) element {
	if s.heat > 0 {
		classes = append(classes, fmt.Sprint("heat", s.heat))
	}
	return element{sanitiseLine(s.text), strings.TrimSpace(strings.Join(append(classes, styleClasses[s.style]), " "))}
}

func (c column) getClass() string {
	if c.isCode {
		return "words code"
	}
	if c.isText {
		return "words"
	}
	return ""
}

func executeTemplate[T any](p *htmlRenderer, name string, data T) {
	p.err = errors.Join(p.err, getTemplates().ExecuteTemplate(&p.body, name, data))
}

func (p *htmlRenderer) writeTo(w io.Writer) error {
	if p.err != nil {
		return p.err
	}
	return getTemplates().ExecuteTemplate(w, "page", struct {
		Title string
		Body  template.HTML
	}{p.name, template.HTML(p.body.String())}) // the body came out of the same templates
}

func (p *htmlRenderer) writeTitle(text, subtitle string) {
	p.name = sanitiseLine(text)
	executeTemplate(p, "title", struct{ Text, Subtitle string }{p.name, sanitiseLine(subtitle)})
}

func (p *htmlRenderer) writeHeading(text string) { executeTemplate(p, "heading", sanitiseLine(text)) }
func (p *htmlRenderer) writeSubheading(text string) {
	executeTemplate(p, "subheading", sanitiseLine(text))
}
func (p *htmlRenderer) writeParagraph(s span) { executeTemplate(p, "paragraph", s.toElement()) }
func (p *htmlRenderer) writeCode(_, text string) {
	executeTemplate(p, "code", strings.Join(sanitiseLines(text), "\n"))
}

func (p *htmlRenderer) writeList(items []span) {
	var elements []element
	for _, item := range items {
		elements = append(elements, item.toElement())
	}
	executeTemplate(p, "list", elements)
}

func (p *htmlRenderer) writeDecision(verdict span, facts []fact) {
	type htmlFact struct {
		element
		Name string
	}
	decision := struct {
		element
		Facts []htmlFact
	}{element: verdict.toElement()}
	for _, f := range facts {
		decision.Facts = append(decision.Facts, htmlFact{f.toElement(), f.name})
	}
	executeTemplate(p, "decision", decision)
}

func (p *htmlRenderer) writeTables(tables ...table) {
	var all []htmlTable
	for _, t := range tables {
		converted := htmlTable{Caption: sanitiseLine(t.caption), Class: t.class}
		for _, column := range t.columns {
			converted.Head = append(converted.Head, element{sanitiseLine(column.title), column.getClass()})
		}
		for _, row := range t.rows {
			cells := make([]element, len(row))
			for i, cell := range row {
				cells[i] = cell.toElement(t.columns[i].getClass())
			}
			converted.Rows = append(converted.Rows, cells)
		}
		if len(converted.Rows) > 0 {
			all = append(all, converted)
		}
	}
	executeTemplate(p, "tables", all)
}

func (p *htmlRenderer) writeCharts(charts ...lineChart) {
	var all []htmlChart
	for _, c := range charts {
		converted := htmlChart{Title: sanitiseLine(c.title), SVG: template.HTML(c.renderSVG())} // renderSVG escapes its text
		for _, l := range c.lines {
			entry := legendEntry{element{Text: sanitiseLine(l.formatLegend())}, l.formatHexColour()}
			if l.isDashed() {
				entry.Class = "dashed"
			}
			converted.Legend = append(converted.Legend, entry)
		}
		all = append(all, converted)
	}
	executeTemplate(p, "charts", all)
}
