package presets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lockscope/engine/format"
	"lockscope/engine/recording"
)

// node is a TOML value with its byte offset, so that an error can report its line.
type node struct {
	document *document
	offset   uint32
	key      string
	kind     unstable.Kind
	text     string  // of a scalar
	children []*node // of an array or table
}

type document struct {
	name string
	text []byte
}

// getPrintableText returns the text with LF line endings, and without the control characters that TOML allows in a comment.
func (d *document) getPrintableText() string {
	lines := strings.Split(strings.ReplaceAll(string(d.text), "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = recording.ReplaceControlCharacters(line)
	}
	return strings.Join(lines, "\n")
}

// Error is an error at a line of a file.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	return recording.ReplaceControlCharacters(fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err))
}

func (e *Error) Unwrap() error { return e.Err }

// wrapError adds the node's file and line to err, unless err already has them.
func (n *node) wrapError(err error) error {
	if _, hasPosition := errors.AsType[*Error](err); hasPosition || err == nil {
		return err
	}
	return &Error{n.document.name, 1 + bytes.Count(n.document.text[:n.offset], []byte("\n")), err}
}

func readFile(path string) ([]byte, error) { return readFileUpTo(path, MaxSize) }

// readFileUpTo reads at most maxSize+1 bytes, so that a parser can reject a file of any size.
func readFileUpTo(path string, maxSize int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	return data, errors.Join(err, file.Close())
}

func parseDocument(name string, data []byte) (*node, error) {
	if len(data) > MaxSize {
		return nil, &Error{name, 1, fmt.Errorf("the file is too large; the limit is %d KiB", MaxSize>>10)}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, &Error{name, 1, err}
	}
	// The decoder validates all of TOML's rules but has no positions of values; the parser has positions but does not validate.
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		return nil, newSyntaxError(name, text, err)
	}
	root := &node{document: &document{name, text}, key: "the file", kind: unstable.Table}
	var parser unstable.Parser
	parser.Reset(text)
	for table := root; parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table:
			table = root.resolveKey(expression.Key(), false)
		case unstable.ArrayTable:
			table = root.resolveKey(expression.Key(), true)
		case unstable.KeyValue:
			table.resolveKey(expression.Key(), false).setValue(expression.Value())
		}
	}
	return root, root.wrapError(parser.Error())
}

func newSyntaxError(name string, text []byte, err error) error {
	cause, hasPosition := errors.AsType[*toml.DecodeError](err)
	if !hasPosition {
		return &Error{name, 1, err}
	}
	line, _ := cause.Position()
	lines := bytes.Split(text, []byte("\n"))
	found := bytes.TrimSpace(lines[min(max(line, 1), len(lines))-1])
	return &Error{name, line, fmt.Errorf(`%.200s, in %s; the file is TOML in UTF-8, with text and durations in quotes: work = "10ms"`, cause.Error(), format.Quote(string(found)))}
}

// resolveKey follows a dotted key and creates the intermediate tables. In an array of tables it selects the last element,
// or a new one if newElement is set.
func (n *node) resolveKey(key unstable.Iterator, newElement bool) *node {
	for key.Next() {
		name, offset := string(key.Node().Data), key.Node().Raw.Offset
		child, appends := n.findLastChild(name), newElement && key.IsLast()
		// [[Steps]] continues [[steps]]. Any other repeated key becomes a separate node, which readTable rejects.
		if child == nil || key.IsLast() && child.key != name && (!appends || child.kind != unstable.Array) {
			child = n.addChild(name, offset)
		}
		if appends {
			child.kind = unstable.Array
			child.addChild(name, offset)
		}
		if n = child; n.kind == unstable.Array && len(n.children) > 0 {
			n = n.children[len(n.children)-1]
		}
	}
	return n
}

func (n *node) findLastChild(key string) *node {
	for _, child := range slices.Backward(n.children) {
		if strings.EqualFold(child.key, key) {
			return child
		}
	}
	return nil
}

func (n *node) addChild(key string, offset uint32) *node {
	child := &node{document: n.document, offset: offset, key: key, kind: unstable.Table}
	n.children = append(n.children, child)
	return child
}

func (n *node) setValue(value *unstable.Node) {
	for children := value.Children(); children.Next(); {
		if child := children.Node(); value.Kind == unstable.InlineTable {
			n.resolveKey(child.Key(), false).setValue(child.Value())
		} else {
			n.addChild(n.key, max(n.offset, child.Raw.Offset)).setValue(child)
		}
	}
	if value.Kind != unstable.InlineTable {
		n.kind, n.text = value.Kind, string(value.Data)
	}
}
