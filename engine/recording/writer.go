package recording

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"lockscope/engine/backend"
	"lockscope/engine/result"
)

// queueCapacity is the number of samples that can wait for the disk before the run blocks.
const queueCapacity = 256

// Writer records one run: a session's snapshots, or a headless run's moments.
// Its methods are safe for concurrent use and only queue their work.
type Writer struct {
	mutex    sync.Mutex
	closed   bool
	queue    chan func(*recorder)
	stopped  atomic.Bool
	finished chan struct{}
	err      error // set once finished is closed
}

// Create starts a recording. It never replaces a file.
func Create(path string, header Header) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s: %w; record to another name, or remove it first", path, fs.ErrExist)
	}
	if err != nil {
		return nil, err
	}
	return newWriter(file, header), nil
}

func newWriter(file io.WriteCloser, header Header) *Writer {
	w := &Writer{queue: make(chan func(*recorder), queueCapacity), finished: make(chan struct{})}
	go func() {
		defer close(w.finished)
		r := newRecorder(newSink(file), header)
		r.sink.writeLine(json.Marshal(fileHeader{formatName, Version, header}))
		r.sink.flush()
		for work := range w.queue {
			r.sink.runUnlessFailed(func() error { return backend.RecoverPanic(func() error { work(r); return r.sink.err }) })
			w.stopped.Store(r.sink.err != nil || r.overflowErr != nil)
		}
		r.sink.runUnlessFailed(r.sink.member.Close)
		w.err = errors.Join(r.sink.err, r.overflowErr, file.Close())
	}()
	return w
}

func (w *Writer) enqueue(work func(*recorder)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !w.closed {
		w.queue <- work
	}
}

// WriteSnapshot has the signature of engine.SessionOptions.OnSample. It accepts consecutive sessions.
func (w *Writer) WriteSnapshot(snapshot result.Snapshot) {
	w.enqueue(func(r *recorder) { r.recordSnapshot(&snapshot) })
}

// WriteRunSample has the signature of the onSample of engine.RunWithSamples.
func (w *Writer) WriteRunSample(moment result.RunSample) {
	w.enqueue(func(r *recorder) { r.recordMoment(&moment) })
}

// WriteCaption records a caption from the next snapshot on; it may be called for every frame. After a headless run, the
// caption applies to its whole step.
func (w *Writer) WriteCaption(caption Caption) {
	w.enqueue(func(r *recorder) { r.recordCaption(caption) })
}

// WriteReport stores the run's results, which a replay returns unchanged.
func (w *Writer) WriteReport(report result.Report) {
	w.enqueue(func(r *recorder) { writeWithBody(r.sink, lineHeader{Kind: reportKind}, report) })
}

// HasStopped reports whether a write error or a size limit has ended the recording. Close returns the cause.
func (w *Writer) HasStopped() bool { return w.stopped.Load() }

// Close finishes the file, and returns an error if any of the run is missing from it. It is idempotent.
func (w *Writer) Close() error {
	w.mutex.Lock()
	if !w.closed {
		w.closed = true
		close(w.queue)
	}
	w.mutex.Unlock()
	<-w.finished
	if w.err != nil {
		return fmt.Errorf("recording: %w", w.err)
	}
	return nil
}
