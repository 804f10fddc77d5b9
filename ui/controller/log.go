package controller

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

const maxLogEntries = 500

// LogEntry is a result that outlasts its notice: of tuning, an audit, a fault or a saved file.
type LogEntry struct {
	// At is the session's time.
	At    time.Duration
	Level Level
	// Text is a headline and any lines of detail.
	Text string
}

// AddLogEntry appends to the log, which has a view and is printed on exit.
func (c *Controller) AddLogEntry(level Level, text string) {
	s := &c.state
	// Copies of the state share the log, so it is only appended to or shortened from the front.
	s.Log = append(s.Log[max(0, len(s.Log)-maxLogEntries+1):], LogEntry{s.Now, level, text})
}

// showResult shows text as a notice and keeps it in the log.
func (c *Controller) showResult(level Level, text string) {
	c.ShowNotice(level, text)
	c.AddLogEntry(level, text)
}

// logWatcher derives log entries from a session's snapshots.
type logWatcher struct {
	// lastFaultTime is the time of the latest logged fault, and lastFaultCount the number logged at that time.
	lastFaultTime  time.Duration
	lastFaultCount int
	// verdicts has the last logged level by lane. A lane that has always been exact and safe has none.
	verdicts map[string]Level
}

func (c *Controller) updateLog() {
	c.logFaults()
	c.logVerdicts()
	if c.state.Recording && c.options.Recorder.HasStopped() {
		c.state.Recording = false
		c.showResult(Error, "✗ The recording has stopped. The cause is printed on exit.")
	}
}

func (c *Controller) logFaults() {
	w, countAtLastTime := &c.live.logWatcher, 0
	for _, mark := range c.state.Marks {
		if mark.Kind != result.FaultMark || mark.At < w.lastFaultTime {
			continue
		}
		if mark.At > w.lastFaultTime {
			w.lastFaultTime, w.lastFaultCount, countAtLastTime = mark.At, 0, 0
		}
		if countAtLastTime++; countAtLastTime > w.lastFaultCount {
			w.lastFaultCount = countAtLastTime
			c.AddLogEntry(Warning, fmt.Sprintf("◆ Fault %s. %s", mark.Text, c.state.DescribeFaultTargets(config.FaultKind(mark.Text))))
		}
	}
}

// logVerdicts logs a lane that becomes unsafe or violated, and one that is then exact and safe again.
func (c *Controller) logVerdicts() {
	s, verdicts := &c.state, c.live.logWatcher.verdicts
	for i := range s.Lanes {
		lane := &s.Lanes[i]
		r, key := &lane.Recent, lane.Lane.String()
		level, previous := Success, max(verdicts[key], Success)
		switch {
		case r.Audit.Verdict == result.Violated:
			level = Error
		case r.Safety == result.Unsafe:
			level = Warning
		}
		// Every change of settings restarts the audit, so a step from violated to unsafe is not news.
		isCured := level == Success && previous != Success && r.Audit.Verdict == result.Exact
		if level <= previous && !isCured || !s.IsCurrent(lane) {
			continue
		}
		verdicts[key] = level
		c.AddLogEntry(level, describeVerdict(lane, level)+describeSettings(s, lane))
	}
}

func describeVerdict(lane *result.LaneState, level Level) string {
	switch level {
	case Error:
		return fmt.Sprintf("✗ %s violates the audit: %s.", lane.Label, lane.Recent.ExplainViolation())
	case Warning:
		return fmt.Sprintf("! %s is unsafe: %s.", lane.Label, lane.Recent.SafetyReason)
	}
	return fmt.Sprintf("✓ %s is exact again.", lane.Label)
}

// describeSettings returns a line with the shared settings that affect lane and differ from the defaults.
func describeSettings(s *State, lane *result.LaneState) string {
	params := s.Scenario.Params
	settings := slices.DeleteFunc(params.Diff(s.GetDefaults(params.Workload)), func(setting config.Setting) bool { return !lane.Lane.Follows(setting.Param, params) })
	if len(settings) == 0 {
		return ""
	}
	return "\nwith " + FormatSettings(settings)
}

// listFaultTargets returns the labels of the running lanes that a fault can affect.
func (s *State) listFaultTargets(kind config.FaultKind) (labels []string) {
	for _, lane := range s.Scenario.ListActiveLanes() {
		if params := lane.ResolveParams(s.Scenario.Params); (config.Fault{Kind: kind}).CanAffect(lane.Strategy, &params) {
			labels = append(labels, lane.FormatLabel(s.Scenario.Params))
		}
	}
	return labels
}

// DescribeFaultTargets returns a sentence that names the lanes that a fault can affect.
func (s *State) DescribeFaultTargets(kind config.FaultKind) string {
	switch labels := s.listFaultTargets(kind); len(labels) {
	case 0:
		return "No lane is affected: none has anything that it acts on."
	case len(s.Scenario.ListActiveLanes()):
		return "It affects every lane."
	default:
		return "It affects only " + strings.Join(labels, ", ") + "."
	}
}
