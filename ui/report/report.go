// Package report writes results as terminal tables, Markdown, one self-contained HTML file, JSON or CSV.
// It computes no metric.
package report

import (
	"fmt"
	"io"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/engine/search"
)

// Format is a way to write a Document.
type Format string

// The formats.
const (
	Table    Format = "table"
	JSON     Format = "json"
	CSV      Format = "csv"
	Markdown Format = "markdown"
	HTML     Format = "html"
)

// ListFormats lists every format.
func ListFormats() []Format { return []Format{Table, JSON, CSV, Markdown, HTML} }

// IsDocument reports whether the format is for people who did not see the run.
func (f Format) IsDocument() bool { return f == Markdown || f == HTML }

// ParseFormat reads a format's name.
func ParseFormat(name string) (Format, error) {
	if format.IsSameName(name, "md") {
		return Markdown, nil
	}
	return format.Find("format", name, ListFormats(), func(f Format) string { return string(f) })
}

// Document is the input of a report. Only Report is required.
type Document struct {
	result.Report
	// Command repeats the run. It must hold no password.
	Title, Command string
	// Credit names the source of a preset's experiment. Captions are its lesson's text, by step, with this run's values.
	Credit   string
	Captions map[int]string
	// Lanes and Marks give charts over time, from the screen or a recording.
	Lanes []result.LaneState
	Marks []result.Mark
	// Unmet lists the requirements or expectations that were missed.
	Unmet   []string
	Notices []string

	// With Sweep or Tuning set, the results are theirs and the Report's are not used.
	Sweep  *search.Grid
	Tuning *search.Tuning
	// With Verification set, the Report is not used either. OmitTraces leaves out its counterexamples and deadlocks.
	Verification *result.Verification
	OmitTraces   bool

	// Width is the terminal's, for the table format; 0 is 80. Colour lets that format use colours.
	Width  int
	Colour bool
}

// Write writes the document. The same document gives the same bytes.
func Write(w io.Writer, outputFormat Format, doc Document) error {
	var out renderer
	switch outputFormat {
	case JSON:
		return writeJSON(w, &doc)
	case CSV:
		return writeCSV(w, &doc)
	case Table, "":
		out = newTerminalRenderer(doc.Width, doc.Colour)
	case Markdown:
		out = &markdownRenderer{}
	case HTML:
		out = &htmlRenderer{}
	default:
		return fmt.Errorf("unknown format %s", format.Quote(string(outputFormat)))
	}
	newReportBuilder(&doc, out, outputFormat.IsDocument()).writeReport()
	return out.writeTo(w)
}
