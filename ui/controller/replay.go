package controller

import (
	"time"

	"lockscope/engine/recording"
	"lockscope/engine/result"
	"lockscope/presets"
)

// Replay is the playback state of a recording.
type Replay struct {
	recording *recording.Recording
	position  time.Duration
	speed     float64
	paused    bool
	// loadedAt is the time of the sample on screen; negative before the first.
	loadedAt time.Duration
}

func (c *Controller) startReplay(source *recording.Recording) {
	c.replaceSource(nil, &Replay{recording: source, speed: 1, loadedAt: -1}, nil)
}

// SeekTo moves to position, clamped to the recording's length.
func (r *Replay) SeekTo(position time.Duration) {
	r.position = min(max(position, 0), r.recording.GetDuration())
}

func (r *Replay) advancePosition(elapsed time.Duration) {
	if !r.paused {
		r.SeekTo(r.position + time.Duration(float64(elapsed)*r.speed))
		r.paused = r.hasEnded()
	}
}

func (r *Replay) hasEnded() bool { return r.position == r.recording.GetDuration() }

// TogglePause pauses or resumes playback. At the end it restarts from the beginning.
func (r *Replay) TogglePause() {
	if r.paused = !r.paused; !r.paused && r.hasEnded() {
		r.position = 0
	}
}

// loadReplaySample loads the sample at the replay's position. At a corrupt one it pauses, and keeps the last valid sample.
func (c *Controller) loadReplaySample() {
	r, s := c.Replay, &c.state
	sampleTime := r.position.Truncate(result.SamplePeriod)
	if r.hasEnded() {
		sampleTime = r.position
	}
	if sampleTime != r.loadedAt {
		r.loadedAt = sampleTime
		if snapshot, caption := r.recording.GetSnapshotAt(sampleTime); snapshot.Err != nil {
			r.paused = true
			c.ShowError(snapshot.Err)
		} else {
			s.Snapshot = snapshot
			c.Lesson.setSlide(presets.Slide{Caption: caption})
		}
	}
	s.Paused, s.Speed, s.ActualSpeed, s.ReplayPosition, s.ReplayLength = r.paused, r.speed, r.speed, r.position, r.recording.GetDuration()
}
