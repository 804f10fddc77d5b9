package recording

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

// Recording is a seekable recorded run. It is safe for concurrent use.
type Recording struct {
	// RenderCaption, if set before the first call of GetSnapshotAt, re-renders a stored caption with the snapshot's metrics.
	RenderCaption func(Caption, *result.Snapshot) Caption

	index  *index
	closer io.Closer

	mutex   sync.Mutex
	source  *source
	scripts map[int]*config.Script // by number
}

// Open reads a file, also one that is still being written or whose run was killed.
func Open(path string) (*Recording, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: a recording must be a file, not a directory or a pipe", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := openSection(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	r.closer = file
	return r, nil
}

// Read is Open for a recording in memory.
func Read(data []byte) (*Recording, error) {
	return openSection(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

func openSection(file *io.SectionReader) (*Recording, error) {
	if file.Size() > MaxSize {
		return nil, fmt.Errorf("too large for a recording; the limit is %d MiB", MaxSize>>20)
	}
	source := &source{file: file}
	index, err := buildIndex(source)
	if err != nil {
		return nil, err
	}
	r := &Recording{index: index, source: source, scripts: map[int]*config.Script{}}
	if first, _ := r.GetSnapshotAt(0); first.Err != nil {
		return nil, first.Err
	}
	return r, nil
}

// Close releases the file.
func (r *Recording) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// GetTitle is that of the preset that was recorded, or empty.
func (r *Recording) GetTitle() string { return r.index.header.Title }

// GetDuration is the time of the last sample.
func (r *Recording) GetDuration() time.Duration { return r.index.length }

// IsComplete reports whether the run ended normally and stored its results.
func (r *Recording) IsComplete() bool { return r.index.report != nil }

// GetSnapshotAt returns the snapshot and caption at a time, which is clamped to the recording. Timelines are not recorded. The
// snapshot's Err is set if the file is corrupt at that time.
func (r *Recording) GetSnapshotAt(at time.Duration) (result.Snapshot, Caption) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	at = min(max(at, 0), r.GetDuration())
	snapshot, _, err := r.buildSnapshot(at)
	var caption Caption
	if i := findLatestIndex(r.index.captions, max(at, r.index.configurations[0].at)); i >= 0 && err == nil {
		caption, err = loadBody[Caption](r.source, r.index.captions[i].location)
	}
	if err != nil {
		return result.Snapshot{Scenario: config.Scenario{Params: config.NewDefaultParams(config.GetWorkload(nil))}, Now: at, Err: newCorruptionError(at, err)}, Caption{}
	}
	if r.RenderCaption != nil {
		caption = r.RenderCaption(caption, &snapshot)
	}
	return snapshot, caption
}

func newCorruptionError(at time.Duration, err error) error {
	return fmt.Errorf("the recording is damaged at %s: %s", at.Truncate(time.Second), ReplaceControlCharacters(err.Error()))
}

func (r *Recording) buildSnapshot(at time.Duration) (snapshot result.Snapshot, headless bool, err error) {
	x := r.index
	current := x.configurations[max(0, findLatestIndex(x.configurations, at))]
	config, scenario, err := r.loadScenario(current.location)
	if snapshot.Scenario = scenario; err != nil {
		return snapshot, false, err
	}
	snapshot.Backend, snapshot.Seed, snapshot.Interference = config.Backend, config.Seed, config.Crowding
	snapshot.Now, snapshot.Speed, snapshot.ActualSpeed, snapshot.Samples = at, 1, 1, 1+int(at/result.SamplePeriod)

	historyStart := at - result.HistoryLength
	if i := findLatestIndex(x.historyResets, at); i >= 0 {
		historyStart = max(historyStart, x.historyResets[i].at-result.SamplePeriod+1)
	}
	snapshot.Marks = sliceTimeRange(x.marks, historyStart, at, func(m result.Mark) time.Duration { return m.At })
	for i, lane := range snapshot.Scenario.Lanes {
		state := result.LaneState{Slot: config.Lanes[i].Slot}
		state.Lane, state.Label = lane, lane.FormatLabel(config.Params)
		if indexed := x.lanes[config.Lanes[i].ID]; indexed != nil {
			state.History = sliceTimeRange(indexed.points, historyStart, at, func(p result.Point) time.Duration { return p.At })
			state.Traces = r.findTraces(indexed, at)
			// A detail from before a headless step's start belongs to another step.
			if detailIndex := findLatestIndex(indexed.details, at); detailIndex >= 0 && (!config.Headless || indexed.details[detailIndex].at >= current.at) {
				err = errors.Join(err, r.loadDetail(&state.Sample, indexed.details[detailIndex]))
				rebindParams(&state.Recent.Params, &config.Params)
				rebindParams(&state.Total.Params, &config.Params)
			}
		}
		snapshot.Lanes = append(snapshot.Lanes, state)
	}
	return snapshot, config.Headless, err
}

func sliceTimeRange[T result.Point | result.Mark](items []T, start, end time.Duration, timeOf func(T) time.Duration) []T {
	items = items[:countUpTo(items, end, timeOf)]
	return slices.Clip(items[countUpTo(items, start-1, timeOf):])
}

func (r *Recording) loadDetail(sample *result.Sample, e entry) error {
	d, err := loadBody[laneDetail](r.source, e.location)
	sample.At, sample.Sale, sample.Remaining, sample.Size, sample.ServerError = e.at, d.Sale, d.Remaining, d.Size, d.ServerError
	if sample.Ready = d.Ready && !sample.Lane.Off && d.Recent != nil && d.Total != nil; sample.Ready {
		sample.Recent, sample.Total = result.Result(*d.Recent), result.Result(*d.Total)
		sample.Recent.Overrides, sample.Total.Overrides = sample.Lane.Overrides, sample.Lane.Overrides
	}
	return err
}

func (s *configuration) parseScenario() (config.Scenario, error) {
	scenario := config.Scenario{Params: s.Params}
	scenario.Params.DefaultIsolation = s.DefaultIsolation
	s.Backend.ApplyServerSettings(&scenario.Params)
	for _, described := range s.Lanes[:min(len(s.Lanes), config.MaxLanes+1)] {
		lane, err := config.ParseLane(s.Params.Workload, described.Lane)
		if err != nil {
			return scenario, err
		}
		if described.Slot < 0 || described.Slot > config.MaxLanes {
			return scenario, errors.New("a lane's colour is out of range")
		}
		lane.Pinned, lane.Off, lane.Name = described.Pinned, described.Off, described.Name
		scenario.Lanes = append(scenario.Lanes, lane)
	}
	return scenario, scenario.Validate()
}
