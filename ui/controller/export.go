package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"lockscope/presets"
	"lockscope/ui/report"
)

// ReportTitle names the period that a live session's results cover.
const ReportTitle = "lockscope, since the settings last changed"

// ExportReport saves the current results as an HTML file in the working directory, under an unused name.
func (c *Controller) ExportReport() {
	s := &c.state
	document := report.Document{Title: ReportTitle, Report: s.BuildReport(), Lanes: s.Lanes, Marks: s.Marks}
	if len(document.Results) == 0 {
		c.ShowError(errors.New("there are no figures to report yet"))
		return
	}
	if c.options.Command != nil {
		document.Command = c.options.Command(s.Backend.Name, s.Scenario)
	}
	c.jobs.startJob(func(context.Context) {
		path, err := saveReport(document)
		c.jobs.postCallback(func() { c.recordSavedFile("report", path, err) })
	})
}

func saveReport(document report.Document) (string, error) {
	for number := 1; ; number++ {
		path := fmt.Sprintf("lockscope-report-%d.html", number)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		if err := errors.Join(report.Write(file, report.HTML, document), file.Close()); err != nil {
			return "", errors.Join(err, os.Remove(path))
		}
		return path, nil
	}
}

// SavePreset saves the current scenario under name. If that file exists it calls onExists, which may call replace.
func (c *Controller) SavePreset(name string, onExists func(path string, replace func())) {
	c.writePreset(name, presets.SaveRequest{Scenario: c.state.Scenario, Seed: cmp.Or(c.state.Seed, c.options.Seed)}, onExists)
}

func (c *Controller) writePreset(name string, saved presets.SaveRequest, onExists func(path string, replace func())) {
	c.jobs.startJob(func(context.Context) {
		path, err := presets.Save(name, saved)
		c.jobs.postCallback(func() {
			if errors.Is(err, fs.ErrExist) && !saved.Replace {
				saved.Replace = true
				onExists(path, func() { c.writePreset(name, saved, onExists) })
				return
			}
			c.recordSavedFile("preset", path, err)
		})
	})
}

func (c *Controller) recordSavedFile(kind, path string, err error) {
	if err != nil {
		c.ShowError(fmt.Errorf("the %s was not saved: %w", kind, err))
		return
	}
	c.showResult(Info, fmt.Sprintf("Saved the %s as %s", kind, path))
}
