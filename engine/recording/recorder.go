package recording

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// recorder converts a run's samples to lines. Only the writer's goroutine uses it.
type recorder struct {
	sink        *sink
	header      Header
	laneIDs     map[string]int // by Lane.String
	cursors     map[cursorKey]*laneCursor
	markCount   int
	overflowErr error
	script      *config.Script // the last that was written
	scriptCount int

	// Of a session.
	part                           int
	previous                       *result.Snapshot
	config                         configuration
	pendingCaption, writtenCaption Caption

	// Of a headless run: the ID of the lane that ran each step first, and the latest sample.
	firstLanes map[int]int
	latest     *result.RunSample
}

type cursorKey struct{ part, lane int }

// laneCursor is the write position of one lane in one part.
type laneCursor struct {
	at         time.Duration
	nextDetail time.Duration
	state      laneState
	traces     [result.TraceKindCount]traceCursor
}

// laneState holds the fields whose change forces a detail before detailPeriod has elapsed.
type laneState struct {
	ready       bool
	serverError string
	params      config.Params
	verdict     result.Verdict
}

func newRecorder(sink *sink, header Header) *recorder {
	return &recorder{sink: sink, header: header, laneIDs: map[string]int{}, cursors: map[cursorKey]*laneCursor{}, firstLanes: map[int]int{}}
}

func (r *recorder) hasCapacity() bool {
	if r.sink.isFull() || r.part >= maxParts-1 || r.scriptCount >= maxScripts || len(r.laneIDs) > maxLanes-config.MaxLanes {
		r.overflowErr = errors.New("the file is full, so it ends before the run did")
	}
	return r.overflowErr == nil
}

func (r *recorder) recordSnapshot(s *result.Snapshot) {
	if !r.hasCapacity() {
		return
	}
	if r.previous != nil && (s.Now <= r.previous.Now || !reflect.DeepEqual(s.Backend, r.previous.Backend)) {
		r.part, r.previous = r.part+1, nil
	}
	header := lineHeader{Part: r.part, At: s.Now.Milliseconds()}
	r.writeConfiguration(header, s)
	detailed := false
	for i := range s.Lanes {
		detailed = r.writePoint(header, &s.Lanes[i].Sample) || detailed
	}
	for _, mark := range s.Marks {
		if r.previous == nil || mark.At >= r.previous.Now && !slices.Contains(r.previous.Marks, mark) {
			r.writeMark(r.part, mark)
		}
	}
	if r.pendingCaption != r.writtenCaption && (detailed || r.pendingCaption.Step != r.writtenCaption.Step) {
		header.Kind, r.writtenCaption = captionKind, r.pendingCaption
		writeWithBody(r.sink, header, r.writtenCaption)
	}
	if r.previous = s; detailed {
		r.sink.flush()
	}
}

func (r *recorder) writeConfiguration(header lineHeader, s *result.Snapshot) {
	now := configuration{Backend: s.Backend, Seed: s.Seed, Params: s.Scenario.Params, DefaultIsolation: s.Scenario.Params.DefaultIsolation, Crowding: s.Interference}
	for _, lane := range s.Lanes {
		now.Lanes = append(now.Lanes, r.describeLane(lane.Lane, lane.Slot))
	}
	now.Script = r.writeScript(header, &now.Params)
	header.Kind, header.ClearsHistory = configurationKind, r.previous == nil || wasReset(r.previous, s) || now.Script != r.config.Script
	if header.ClearsHistory || !reflect.DeepEqual(now, r.config) {
		r.config = now
		writeWithBody(r.sink, header, now)
	}
}

// wasReset reports whether a lane that is in both snapshots has lost its history.
func wasReset(before, now *result.Snapshot) bool {
	return slices.ContainsFunc(now.Lanes, func(lane result.LaneState) bool {
		return len(lane.History) == 1 && slices.ContainsFunc(before.Scenario.Lanes, lane.Lane.Equal)
	})
}

func (r *recorder) recordMoment(m *result.RunSample) {
	if !r.hasCapacity() {
		return
	}
	id := r.describeLane(m.Lane, 0).ID
	if _, started := r.firstLanes[m.Step]; !started {
		r.firstLanes[m.Step] = id
		r.writeStep(m)
	}
	// Lanes start a step at different times and rerun it in each repeat, so only time within the step is counted.
	elapsed := result.SamplePeriod
	if last := r.latest; last != nil && last.Step == m.Step && last.Lane.Equal(m.Lane) && m.At >= last.At {
		elapsed = min(elapsed, m.At-last.At)
	}
	cursor := r.getCursor(m.Step, id)
	cursor.at += elapsed
	r.latest = m
	for _, mark := range m.Marks {
		if mark.At = max(0, cursor.at-(m.At-mark.At)); r.firstLanes[m.Step] == id {
			r.writeMark(m.Step, mark)
		}
	}
	if r.writePoint(lineHeader{Part: m.Step, At: cursor.at.Milliseconds()}, &m.Sample) && !r.header.Backend.Simulated { // a simulated second takes less time than a flush
		r.sink.flush()
	}
}

func (r *recorder) writeStep(m *result.RunSample) {
	step := configuration{Backend: r.header.Backend, Seed: r.header.Seed, Params: m.Scenario.Params, DefaultIsolation: m.Scenario.Params.DefaultIsolation, Headless: true}
	for slot, lane := range m.Scenario.Lanes {
		step.Lanes = append(step.Lanes, r.describeLane(lane, slot))
	}
	step.Script = r.writeScript(lineHeader{Part: m.Step}, &step.Params)
	writeWithBody(r.sink, lineHeader{Kind: configurationKind, Part: m.Step}, step)
}

func (r *recorder) recordCaption(caption Caption) {
	if _, ran := r.firstLanes[caption.Step]; ran {
		writeWithBody(r.sink, lineHeader{Kind: captionKind, Part: caption.Step}, caption)
	}
	r.pendingCaption = caption
}

func (r *recorder) describeLane(lane config.Lane, slot int) laneConfiguration {
	laneText := lane.String()
	if _, known := r.laneIDs[laneText]; !known {
		r.laneIDs[laneText] = len(r.laneIDs)
	}
	return laneConfiguration{r.laneIDs[laneText], laneText, lane.Pinned, lane.Off, slot, lane.Name}
}

func (r *recorder) getCursor(part, lane int) *laneCursor {
	key := cursorKey{part, lane}
	if r.cursors[key] == nil {
		r.cursors[key] = &laneCursor{}
	}
	return r.cursors[key]
}

// writePoint reports whether it also wrote the lane's full metrics.
func (r *recorder) writePoint(header lineHeader, s *result.Sample) (detailed bool) {
	point := s.GetPoint()
	header.Kind, header.Lane = pointKind, r.describeLane(s.Lane, 0).ID
	header.Point = &[3]format.NullFloat{point.Success, format.NullFloat(point.P95), point.Throughput}

	cursor, state := r.getCursor(header.Part, header.Lane), laneState{s.Ready, s.ServerError, s.Total.Params, s.Total.Audit.Verdict}
	r.writeTraces(header, cursor, s.Traces)
	if header.getTime() < cursor.nextDetail && state == cursor.state {
		r.sink.writeHeader(header)
		return false
	}
	cursor.nextDetail, cursor.state = header.getTime().Truncate(detailPeriod)+detailPeriod, state
	body := laneDetail{Ready: s.Ready, Sale: s.Sale, Remaining: s.Remaining, Size: s.Size}
	if s.ServerError != "" {
		body.ServerError = redactedServerError
	}
	if s.Ready {
		body.Recent, body.Total = (*storedResult)(&s.Recent), (*storedResult)(&s.Total)
	}
	writeWithBody(r.sink, header, body)
	return true
}

// redactedServerError replaces a server's error, which can contain its address or an account name.
const redactedServerError = "a server was failing"

func (r *recorder) writeMark(part int, mark result.Mark) {
	if r.markCount++; r.markCount <= maxMarks {
		r.sink.writeHeader(lineHeader{Kind: markKind, Part: part, At: mark.At.Milliseconds(), Mark: mark.Kind, Text: mark.Text})
	}
}
