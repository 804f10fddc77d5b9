// Package recording streams a run to a file, and replays it without a server.
//
// A file is a sequence of gzip members that hold text lines. A line is a small JSON header and, for most
// kinds, a tab and a JSON body. Open parses only the headers; a seek inflates only the members that it needs.
package recording

import (
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// Version is the newest version of the format.
const Version = 1

const formatName = "lockscope recording"

// The limits of a file. The writer stays within them, and the reader rejects a file that exceeds them.
const (
	// MaxSize is the largest file in bytes: about a day at the defaults.
	MaxSize = 256 << 20
	// maxLines bounds the index that Open keeps in memory.
	maxLines = 2_000_000
	maxMarks = 100_000
	maxParts = 10_000
	maxLanes = 10_000
	// maxResults exceeds the maximum step count times the maximum lane count.
	maxResults = 2048

	maxHeaderSize = 1 << 10
	// maxBodySize applies to every line except the report and a script.
	maxBodySize = 256 << 10
	maxLineSize = 8 << 20
	// A member is closed once it holds memberSize, so one more line may follow.
	memberSize    = 1 << 20
	maxMemberSize = memberSize + maxLineSize
	// maxCompressionRatio is twice that of the most repetitive real recording.
	maxCompressionRatio = 250
	maxTime             = 1000 * time.Hour
)

// detailPeriod is the interval at which a lane's full metrics are stored. Every graph point is stored.
const detailPeriod = time.Second

// Header identifies the recorded run.
type Header struct {
	Title string `json:"title,omitempty"`
	// Backend and Seed are those of a headless run. A session's snapshots carry their own.
	Backend backend.Info `json:"backend"`
	Seed    uint64       `json:"seed"`
}

// Caption is the text that a lesson displays at one time. The zero value means no caption.
type Caption struct {
	// Step counts from 1, up to Steps.
	Step  int    `json:"step"`
	Steps int    `json:"steps"`
	Title string `json:"title"`
	Text  string `json:"text"`
	// View is the step's view, and Lane the label of the lane to display in it. Either may be empty.
	View string `json:"view,omitempty"`
	Lane string `json:"lane,omitempty"`
	Layout
}

// Layout is a preset's choice of main sliders and scoreboard columns: parameter and metric names,
// separated by commas. An empty list selects the screen's own.
type Layout struct {
	Sliders string `json:"sliders,omitempty"`
	Columns string `json:"columns,omitempty"`
}

// fileHeader is the first line.
type fileHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Header
}

type lineKind string

// The kinds of line. A reader skips any other.
const (
	configurationKind lineKind = "scene"
	pointKind         lineKind = "point"
	markKind          lineKind = "mark"
	captionKind       lineKind = "caption"
	traceKind         lineKind = "trace"
	reportKind        lineKind = "report"
	scriptKind        lineKind = "script"
)

// lineHeader gives a line's kind and position. A part is an interactive session, or a step of a headless run, whose lanes
// run sequentially. Parts are replayed in order, each for the duration of its longest lane.
type lineHeader struct {
	Kind lineKind `json:"is"`
	Part int      `json:"part,omitempty"`
	At   int64    `json:"at,omitempty"` // milliseconds into the part
	// Lane is the ID that a configuration assigns to a lane.
	Lane int `json:"lane,omitempty"`
	// Point is success, p95 and throughput.
	Point *[3]format.NullFloat `json:"point,omitempty"`
	// Mark and Text are those of a mark. For a trace, Text is its kind.
	Mark result.MarkKind `json:"mark,omitempty"`
	Text string          `json:"text,omitempty"`
	// ClearsHistory is true if a configuration starts with empty graphs.
	ClearsHistory bool `json:"clears,omitempty"`
}

func (h *lineHeader) getTime() time.Duration { return time.Duration(h.At) * time.Millisecond }

// configuration is the settings that apply from its time on.
type configuration struct {
	Backend  backend.Info        `json:"backend"`
	Seed     uint64              `json:"seed"`
	Params   config.Params       `json:"params"`
	Lanes    []laneConfiguration `json:"lanes"`
	Crowding string              `json:"crowding,omitempty"`
	// DefaultIsolation is true if isolation follows each lane's database.
	DefaultIsolation bool `json:"default_isolation,omitempty"`
	// Script counts the file's script lines from 1. It is 0 for a built-in workload.
	Script int `json:"script,omitempty"`
	// Headless is true if the configuration is a whole step, with its own results.
	Headless bool `json:"headless,omitempty"`
}

type laneConfiguration struct {
	ID     int    `json:"number"`
	Lane   string `json:"lane"`
	Pinned bool   `json:"pinned,omitempty"`
	Off    bool   `json:"off,omitempty"`
	Slot   int    `json:"slot"`
	Name   string `json:"name,omitempty"`
}

// laneDetail is the body of a point: a lane's full metrics.
type laneDetail struct {
	Ready       bool          `json:"ready"`
	Sale        int           `json:"sale"`
	Remaining   int           `json:"left"`
	Size        int           `json:"size"`
	ServerError string        `json:"trouble,omitempty"`
	Recent      *storedResult `json:"recent,omitempty"`
	Total       *storedResult `json:"total,omitempty"`
}

// storedReport is the body of the last line.
type storedReport struct {
	result.Report
	Results storedResults `json:"results"`
}
