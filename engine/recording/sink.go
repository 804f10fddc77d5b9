package recording

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"lockscope/engine/result"
)

// compressionLevel is low because the default level takes a third as long as the simulation.
const compressionLevel = 2

// sink compresses lines into gzip members. After its first error it writes nothing.
type sink struct {
	file        countingWriter
	member      *gzip.Writer
	memberBytes int
	lineCount   int
	err         error
}

func newSink(file io.Writer) *sink {
	s := &sink{file: countingWriter{Writer: file}}
	s.member, _ = gzip.NewWriterLevel(&s.file, compressionLevel) // the level is valid
	return s
}

// isFull reserves space for the lines of one more sample, and for the report.
func (s *sink) isFull() bool {
	return s.lineCount > maxLines-1000 || s.file.count > MaxSize-maxMemberSize
}

func (s *sink) writeHeader(h lineHeader) { s.writeLine(json.Marshal(h)) }

func writeWithBody[T configuration | laneDetail | Caption | storedScript | result.Report | *result.Trace](s *sink, h lineHeader, body T) {
	headerJSON, headerErr := json.Marshal(h)
	bodyJSON, bodyErr := json.Marshal(body)
	s.writeLine(append(append(headerJSON, '\t'), bodyJSON...), errors.Join(headerErr, bodyErr))
}

func (s *sink) writeLine(line []byte, err error) {
	if err == nil && len(line) >= maxLineSize {
		err = fmt.Errorf("a line of %d bytes is too long to record", len(line))
	}
	s.runUnlessFailed(func() error { return err })
	if s.memberBytes >= memberSize {
		s.runUnlessFailed(s.member.Close)
		s.member.Reset(&s.file)
		s.memberBytes = 0
	}
	s.runUnlessFailed(func() error { _, err := s.member.Write(append(line, '\n')); return err })
	s.memberBytes += len(line) + 1
	s.lineCount++
}

func (s *sink) flush() { s.runUnlessFailed(s.member.Flush) }

func (s *sink) runUnlessFailed(step func() error) {
	if s.err == nil {
		s.err = step()
	}
}

type countingWriter struct {
	io.Writer
	count int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.count += int64(len(data))
	return w.Writer.Write(data)
}
