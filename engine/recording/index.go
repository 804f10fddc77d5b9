package recording

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// index is the in-memory part of a recording: the graph points, and the location of every body.
type index struct {
	header         Header
	length         time.Duration
	configurations []entry
	historyResets  []entry
	captions       []entry
	marks          []result.Mark
	lanes          map[int]*laneIndex
	report         *location
	scripts        []location
}

type laneIndex struct {
	points  []result.Point
	details []entry
	traces  [result.TraceKindCount][]entry
}

// entry is a body's location, and the time from which it applies.
type entry struct {
	at time.Duration
	location
}

// findLatestIndex returns the index of the entry that applies at a time, or -1.
func findLatestIndex(entries []entry, at time.Duration) int {
	return countUpTo(entries, at, func(e entry) time.Duration { return e.at }) - 1
}

func countUpTo[T entry | result.Point | result.Mark](items []T, at time.Duration, timeOf func(T) time.Duration) int {
	count, _ := slices.BinarySearchFunc(items, at+1, func(item T, at time.Duration) int { return cmp.Compare(timeOf(item), at) })
	return count
}

var errNotRecording = errors.New("not a lockscope recording; make one with --record FILE")

// scanner builds an index for each part, because a part's start time depends on all earlier parts.
type scanner struct {
	header               Header
	parts                map[int]*index
	report               *location
	scripts              []location
	lineCount, markCount int
	laneCount            int
}

func buildIndex(s *source) (*index, error) {
	scanner := scanner{parts: map[int]*index{}}
	var text bytes.Buffer
	for offset, inflated := int64(0), int64(0); offset < s.file.Size(); {
		text.Reset()
		next, err := s.inflateMember(offset, &text)
		if errors.Is(err, io.ErrUnexpectedEOF) { // a killed run
			next, err = s.file.Size(), nil
		}
		if inflated += int64(text.Len()); err == nil && inflated > maxMemberSize+maxCompressionRatio*next {
			err = fmt.Errorf("it inflates over %d times, which no real recording does", maxCompressionRatio)
		}
		if err != nil && offset == 0 && text.Len() == 0 {
			return nil, errNotRecording
		}
		if err != nil {
			return nil, fmt.Errorf("damaged after line %d: %w", scanner.lineCount, err)
		}
		if err := scanner.scanMember(offset, text.Bytes()); err != nil {
			return nil, err
		}
		offset = next
	}
	if scanner.lineCount == 0 {
		return nil, errNotRecording
	}
	return scanner.joinParts()
}

// scanMember ignores an unterminated last line.
func (s *scanner) scanMember(offset int64, text []byte) error {
	for start := 0; ; {
		length := bytes.IndexByte(text[start:], '\n')
		if length < 0 {
			return nil
		}
		headerJSON, body, _ := bytes.Cut(text[start:start+length], []byte("\t"))
		start += length + 1
		if s.lineCount++; s.lineCount == 1 {
			if err := s.readFileHeader(headerJSON); err != nil {
				return err
			}
		} else if err := s.readLine(headerJSON, location{offset, int32(start - 1 - len(body)), int32(start - 1)}); err != nil {
			return fmt.Errorf("damaged at line %d: %s", s.lineCount, ReplaceControlCharacters(err.Error()))
		}
	}
}

func (s *scanner) readFileHeader(line []byte) error {
	first, err := decodeSanitised[fileHeader](line)
	switch {
	case first.Format == formatName && first.Version > Version:
		return fmt.Errorf("a recording of version %d, but this lockscope reads up to version %d; upgrade it", first.Version, Version)
	case err != nil || first.Format != formatName || first.Version < 1:
		return errNotRecording
	}
	s.header = first.Header
	return nil
}

func (s *scanner) readLine(headerJSON []byte, body location) error {
	if len(headerJSON) > maxHeaderSize {
		return errors.New("its header is too long")
	}
	var h lineHeader
	if err := json.Unmarshal(headerJSON, &h); err != nil {
		return err
	}
	switch {
	case h.At < 0 || h.At > maxTime.Milliseconds() || h.Part < 0 || h.Part >= maxParts:
		return errors.New("its time is out of range")
	case h.Kind != reportKind && h.Kind != scriptKind && body.end-body.start > maxBodySize:
		return errors.New("its body is too long")
	case s.lineCount > maxLines || s.markCount > maxMarks || s.laneCount > maxParts*config.MaxLanes:
		return errors.New("the recording exceeds its limit of lines, marks or lanes")
	}
	if s.parts[h.Part] == nil {
		s.parts[h.Part] = &index{lanes: map[int]*laneIndex{}}
	}
	s.addEntry(s.parts[h.Part], &h, entry{h.getTime(), body})
	return nil
}

func (s *scanner) addEntry(part *index, h *lineHeader, e entry) {
	part.length = max(part.length, e.at)
	switch {
	case h.Kind == configurationKind:
		if part.configurations = append(part.configurations, e); h.ClearsHistory {
			part.historyResets = append(part.historyResets, e)
		}
	case h.Kind == captionKind:
		part.captions = append(part.captions, e)
	case h.Kind == reportKind:
		s.report = &e.location
	case h.Kind == scriptKind:
		s.scripts = append(s.scripts, e.location)
	case h.Kind == markKind:
		s.markCount++
		part.marks = append(part.marks, result.Mark{At: e.at, Kind: result.MarkKind(ReplaceControlCharacters(string(h.Mark))), Text: ReplaceControlCharacters(h.Text)})
	case h.Kind == traceKind:
		s.getLane(part, h.Lane).addTrace(h.Text, e)
	case h.Kind == pointKind && h.Point != nil:
		lane := s.getLane(part, h.Lane)
		lane.points = append(lane.points, result.Point{At: e.at, Success: h.Point[0], P95: format.Millis(h.Point[1]), Throughput: h.Point[2]})
		if e.end > e.start {
			lane.details = append(lane.details, e)
		}
	}
}

func (s *scanner) getLane(part *index, id int) *laneIndex {
	if part.lanes[id] == nil {
		s.laneCount++
	}
	return part.getLane(id)
}

func (x *index) getLane(id int) *laneIndex {
	if x.lanes[id] == nil {
		x.lanes[id] = &laneIndex{}
	}
	return x.lanes[id]
}

// joinParts concatenates the parts' indexes.
func (s *scanner) joinParts() (*index, error) {
	combined := &index{header: s.header, report: s.report, scripts: s.scripts, lanes: map[int]*laneIndex{}}
	for _, id := range slices.Sorted(maps.Keys(s.parts)) {
		combined.appendPart(s.parts[id])
		if combined.length > maxTime {
			return nil, fmt.Errorf("it is over %.0f hours long", maxTime.Hours())
		}
	}
	if len(combined.configurations) == 0 {
		return nil, errors.New("the run ended before its first sample, so there is nothing to replay")
	}
	return combined, nil
}

func (x *index) appendPart(part *index) {
	start := x.length
	appendShifted := func(combined, entries []entry) []entry {
		for _, e := range entries {
			// At a part's time 0, the previous part's last entry still applies.
			combined = append(combined, entry{start + max(e.at, 1), e.location})
		}
		return combined
	}
	x.configurations, x.historyResets, x.captions = appendShifted(x.configurations, part.configurations), appendShifted(x.historyResets, part.historyResets), appendShifted(x.captions, part.captions)
	for _, mark := range part.marks {
		mark.At += start
		x.marks = append(x.marks, mark)
	}
	for id, partLane := range part.lanes {
		lane := x.getLane(id)
		lane.details = appendShifted(lane.details, partLane.details)
		for kind, entries := range partLane.traces {
			lane.traces[kind] = appendShifted(lane.traces[kind], entries)
		}
		for _, point := range partLane.points {
			point.At += start
			lane.points = append(lane.points, point)
		}
	}
	x.length += part.length
}
