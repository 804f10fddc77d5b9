package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// markdownRenderer produces GitHub's dialect of Markdown, for a pull request.
type markdownRenderer struct{ out strings.Builder }

var (
	// markup is what could start emphasis, code, a link, a tag, an entity, a formula, a mention or a new cell.
	// An underscore between two letters starts nothing.
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~#$@]|\\b_+|_+\\b|://|www\\.")
	// blockStart is what would make a list or a rule at the start of a line.
	blockStart  = regexp.MustCompile(`^(\d*)([-+=.)])( |$|[-=])`)
	punctuation = regexp.MustCompile(`[[:punct:]]`)
)

func escapeMarkdown(text string) string {
	return markup.ReplaceAllStringFunc(strings.TrimSpace(sanitiseLine(text)), func(found string) string {
		return punctuation.ReplaceAllString(found, `\$0`)
	})
}

func (s span) toMarkdown() string {
	text := escapeMarkdown(s.appendHeatGlyph())
	if text != "" && (s.style == styleStrong || s.style == styleError) {
		return "**" + text + "**"
	}
	return text
}

func (s span) toMarkdownBlock() string { return blockStart.ReplaceAllString(s.toMarkdown(), `$1\$2$3`) }

func (m *markdownRenderer) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.TrimSuffix(m.out.String(), "\n"))
	return err
}

func (m *markdownRenderer) writeBlock(lines ...string) {
	if len(lines) > 0 {
		m.out.WriteString(strings.Join(lines, "\n") + "\n\n")
	}
}

func (m *markdownRenderer) writeTitle(text, subtitle string) {
	m.writeBlock("# " + escapeMarkdown(text))
	m.writeParagraph(newSpan(styleStrong, subtitle))
}

func (m *markdownRenderer) writeHeading(text string)    { m.writeBlock("## " + escapeMarkdown(text)) }
func (m *markdownRenderer) writeSubheading(text string) { m.writeBlock("### " + escapeMarkdown(text)) }

func (m *markdownRenderer) writeParagraph(s span) {
	if s.text != "" {
		m.writeBlock(s.toMarkdownBlock())
	}
}

func (m *markdownRenderer) writeList(items []span) {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + item.toMarkdownBlock()
	}
	m.writeBlock(lines...)
}

func (m *markdownRenderer) writeTables(tables ...table) {
	for _, t := range tables {
		if len(t.rows) == 0 {
			continue
		}
		if t.caption != "" {
			m.writeParagraph(newSpan(styleStrong, t.caption))
		}
		titles, rule := make([]span, len(t.columns)), "|"
		for i, column := range t.columns {
			titles[i] = newSpan(stylePlain, column.title)
			if column.isText {
				rule += "---|"
			} else {
				rule += "--:|"
			}
		}
		lines := []string{formatMarkdownRow(titles), rule}
		for _, row := range t.rows {
			lines = append(lines, formatMarkdownRow(row))
		}
		m.writeBlock(lines...)
	}
}

func formatMarkdownRow(row []span) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = cell.toMarkdown()
	}
	return fmt.Sprintf("| %s |", strings.Join(cells, " | "))
}

// writeCharts draws in text, because a pull request cannot embed an inline image.
func (m *markdownRenderer) writeCharts(charts ...lineChart) {
	if len(charts) > 0 {
		text := newTerminalRenderer(defaultWidth, false)
		text.writeCharts(charts...)
		m.writeCode("text", text.out.String())
	}
}

func (m *markdownRenderer) writeCode(language, text string) {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	m.writeBlock(fence+language, strings.Join(sanitiseLines(text), "\n"), fence)
}

func (m *markdownRenderer) writeDecision(verdict span, facts []fact) {
	m.writeParagraph(newSpan(styleStrong, verdict.text))
	var lines []string
	for _, f := range facts {
		lines = append(lines, "- **"+f.name+":** "+newSpan(stylePlain, f.text).toMarkdown())
	}
	if len(lines) > 0 {
		m.writeBlock(lines...)
	}
}
