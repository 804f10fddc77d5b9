package recording

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"lockscope/engine/result"
)

// tracePeriod is the shortest interval between two traces of one kind and lane. The first of a kind is stored at once.
const tracePeriod = 5 * time.Second

// traceCursor is the latest trace of one kind that was written.
type traceCursor struct {
	trace     *result.LazyTrace
	at        time.Duration
	isWritten bool
}

// writeTraces writes a line for each kind of trace that has changed. A line without a body says that there is none.
func (r *recorder) writeTraces(header lineHeader, cursor *laneCursor, traces result.LaneTraces) {
	header.Kind, header.Point = traceKind, nil
	for kind, trace := range traces {
		last := &cursor.traces[kind]
		if last.isWritten && (trace == last.trace || trace != nil && last.trace != nil && header.getTime() < last.at+tracePeriod) {
			continue
		}
		header.Text, *last = result.TraceKind(kind).String(), traceCursor{trace, header.getTime(), true}
		if trace != nil && isWithinBodyLimit(trace.Load()) {
			writeWithBody(r.sink, header, trace.Load())
		} else {
			r.sink.writeHeader(header)
		}
	}
}

func isWithinBodyLimit(trace *result.Trace) bool {
	body, err := json.Marshal(trace)
	return err == nil && len(body) <= maxBodySize
}

func (x *laneIndex) addTrace(kindName string, e entry) {
	for kind := range result.TraceKind(result.TraceKindCount) {
		if kind.String() == kindName {
			x.traces[kind] = append(x.traces[kind], e)
		}
	}
}

// findTraces returns the lane's traces at a time. Their bodies are read on demand.
func (r *Recording) findTraces(lane *laneIndex, at time.Duration) (traces result.LaneTraces) {
	for kind, entries := range lane.traces {
		if i := findLatestIndex(entries, at); i >= 0 && entries[i].end > entries[i].start {
			traces[kind] = &result.LazyTrace{Load: sync.OnceValue(func() *result.Trace { return r.loadTrace(entries[i].location) })}
		}
	}
	return traces
}

// loadTrace returns nil if the body is corrupt.
func (r *Recording) loadTrace(body location) *result.Trace {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	trace, err := loadBody[result.Trace](r.source, body)
	isBadClient := func(client int) bool { return client < 0 || client >= result.MaxTraceClients }
	isBadStep := func(s result.TraceStep) bool {
		return slices.ContainsFunc(slices.Concat([]int{s.Client}, s.Holders, s.Waiters), isBadClient) || s.Lease != nil && (*s.Lease < 0 || *s.Lease > 1)
	}
	if err != nil || !trace.HasSteps() || slices.ContainsFunc(trace.Steps, isBadStep) {
		return nil
	}
	return &trace
}
