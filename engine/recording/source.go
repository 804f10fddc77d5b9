package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"lockscope/engine/result"
)

// source inflates the members of a file.
type source struct {
	file *io.SectionReader
	// cache holds recently inflated members, by file offset.
	cache     map[int64][]byte
	cacheSize int
}

// maxCacheSize fits one member for each lane of a headless run with the maximum lane count.
const maxCacheSize = 24 * memberSize

// location is a body's position: the file offset of its member, and its byte range in that member.
type location struct {
	member     int64
	start, end int32
}

// inflateMember reads one member into text and returns the offset of the next. If the file is truncated, it returns
// io.ErrUnexpectedEOF and text holds the available bytes.
func (s *source) inflateMember(offset int64, text *bytes.Buffer) (next int64, err error) {
	section := io.NewSectionReader(s.file, offset, s.file.Size()-offset)
	buffered := bufio.NewReader(section)
	member, err := gzip.NewReader(buffered)
	if err != nil {
		return 0, err
	}
	member.Multistream(false)
	if _, err := text.ReadFrom(io.LimitReader(member, maxMemberSize+1)); err != nil {
		return 0, err
	}
	if text.Len() > maxMemberSize {
		return 0, fmt.Errorf("a block inflates to over %d MiB", maxMemberSize>>20)
	}
	read, err := section.Seek(0, io.SeekCurrent)
	return offset + read - int64(buffered.Buffered()), err
}

func (s *source) readBody(at location) ([]byte, error) {
	if s.cache[at.member] == nil {
		var text bytes.Buffer
		if _, err := s.inflateMember(at.member, &text); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		}
		if s.cacheSize += text.Len(); s.cache == nil || s.cacheSize > maxCacheSize {
			s.cache, s.cacheSize = map[int64][]byte{}, text.Len()
		}
		s.cache[at.member] = text.Bytes()
	}
	if text := s.cache[at.member]; int(at.end) <= len(text) {
		return text[at.start:at.end], nil
	}
	return nil, errors.New("the file has changed since it was opened")
}

func loadBody[T configuration | laneDetail | Caption | storedScript | storedReport | result.Trace](s *source, at location) (value T, err error) {
	body, err := s.readBody(at)
	if err != nil {
		return value, err
	}
	return decodeSanitised[T](body)
}
