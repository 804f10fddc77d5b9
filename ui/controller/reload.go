package controller

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"lockscope/engine"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/redact"
	"lockscope/engine/sqlscript"
	"lockscope/presets"
)

const reloadPollPeriod = 250 * time.Millisecond

// scriptWatcher reloads the running script when its files change. It polls, which also works for an editor that saves by renaming.
type scriptWatcher struct {
	nextPoll time.Time
	script   *config.Script
	// version identifies the state of the files that was last loaded, or is being checked.
	version     string
	cancelCheck context.CancelFunc
}

func describeFileVersions(paths ...string) (version string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			version += fmt.Sprint(info.ModTime().UnixNano(), " ", info.Size(), ";")
		} else if err == nil {
			return "" // a pipe cannot be read again
		}
	}
	return version
}

// pollScript checks a changed script in the background, on the server too. The running version goes on until that succeeds.
func (c *Controller) pollScript() {
	w, run, scenario := &c.scriptWatcher, c.live, c.state.Scenario
	script := scenario.Params.GetScript()
	if script != w.script {
		w.script, w.version, c.state.ScriptError = script, "", ""
	}
	if script == nil || run == nil || c.state.WallTime.Before(w.nextPoll) {
		return
	}
	w.nextPoll = c.state.WallTime.Add(reloadPollPeriod)
	paths := []string{script.Source.Path}
	if script.Source.SetupText != nil {
		paths = append(paths, script.Source.SetupPath)
	}
	version := describeFileVersions(paths...)
	if version == w.version || version == "" {
		return
	}
	if w.version = version; w.cancelCheck != nil {
		w.cancelCheck()
	}
	w.cancelCheck = c.jobs.startJob(func(ctx context.Context) {
		next, err := presets.ReloadScript(script)
		if err == nil && next != script {
			err = engine.CheckScenario(ctx, run.backend, scenario.ReplaceScript(next))
		}
		c.jobs.postCallback(func() {
			switch {
			case w.script != script || w.version != version || c.state.Stopped:
			case c.live != run:
				w.version = "" // check it again, on the new backend
			default:
				c.finishReload(next, err)
			}
		})
	})
}

func (c *Controller) finishReload(next *config.Script, err error) {
	w := &c.scriptWatcher
	if err == nil && next != w.script {
		err = c.live.session.SetScenario(c.state.Scenario.ReplaceScript(next))
	}
	if err != nil {
		summary, sourceLine := describeScriptError(err)
		c.state.ScriptError = summary
		c.ShowNotice(Error, "✗ "+summary+"\n"+sourceLine+"The last good version keeps running.")
		return
	}
	hadError := c.state.ScriptError != ""
	if c.state.ScriptError = ""; next != w.script {
		// Earlier scenarios, and a lesson's steps, refer to the previous version.
		w.script, c.Editor.history, c.Editor.lanesBeforeSolo = next, nil, nil
		c.Lesson.setPlayer(nil)
		c.emitEvent(Event{Kind: RunReset})
		c.RefreshSnapshot()
	} else if !hadError {
		return
	}
	c.ShowNotice(Success, "✓ Reloaded "+filepath.Base(next.GetFileName())+".")
}

// describeScriptError omits the directory, which would leave no room for the message. sourceLine is empty or ends in a newline.
func describeScriptError(err error) (summary, sourceLine string) {
	const maxSummaryLength, maxSourceLength = 400, 120
	located, isLocated := errors.AsType[*sqlscript.Error](err)
	if !isLocated {
		return format.ToSingleLine(redact.Passwords(err.Error()), maxSummaryLength), ""
	}
	short := *located
	short.File = filepath.Base(short.File)
	return short.FormatSummary(), fmt.Sprintf("%d | %s\n", short.Line, format.ToSingleLine(short.SourceLine, maxSourceLength))
}
