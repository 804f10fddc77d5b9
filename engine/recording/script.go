package recording

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"lockscope/engine/config"
	"lockscope/engine/result"
)

// maxScripts bounds the versions of a script in one file. The reader parses each that it needs.
const maxScripts = 500

// storedScript is one version of a script. It omits directories, and the set-up file's content, which may be production data.
type storedScript struct {
	FileName  string      `json:"file"`
	Text      []byte      `json:"text"`
	SetupName string      `json:"setup,omitempty"`
	Variables [][2]string `json:"variables,omitempty"`
}

// writeScript stores the script of params, unless it is the last one stored. It returns its number, or 0 for a built-in workload.
func (r *recorder) writeScript(header lineHeader, params *config.Params) int {
	script := params.GetScript()
	if script == nil {
		return 0
	}
	if script != r.script {
		source := &script.Source
		stored := storedScript{FileName: filepath.Base(source.FileName), Text: source.Text}
		if source.SetupPath != "" {
			stored.SetupName = filepath.Base(source.SetupPath)
		}
		for _, name := range slices.Sorted(maps.Keys(source.Variables)) {
			stored.Variables = append(stored.Variables, [2]string{name, source.Variables[name]})
		}
		header.Kind, r.script, r.scriptCount = scriptKind, script, r.scriptCount+1
		writeWithBody(r.sink, header, stored)
	}
	return r.scriptCount
}

// loadScript returns the same Script for the same number, because its parameters and lanes are compared by identity.
func (r *Recording) loadScript(number int) (*config.Script, error) {
	if script := r.scripts[number]; script != nil {
		return script, nil
	}
	if number < 1 || number > min(len(r.index.scripts), maxScripts) {
		return nil, errors.New("its script is missing")
	}
	stored, err := loadBody[storedScript](r.source, r.index.scripts[number-1])
	if err != nil {
		return nil, err
	}
	source := config.ScriptSource{FileName: stored.FileName, Text: stored.Text, SetupPath: stored.SetupName, Variables: map[string]string{}}
	for _, variable := range stored.Variables {
		source.Variables[variable[0]] = variable[1]
	}
	r.scripts[number], err = config.NewScript(source)
	return r.scripts[number], err
}

// loadScenario reads a configuration, and resolves its lanes and parameters against its script.
func (r *Recording) loadScenario(at location) (stored configuration, scenario config.Scenario, err error) {
	if stored, err = loadBody[configuration](r.source, at); err != nil {
		return stored, scenario, err
	}
	if stored.Params.GetScript() != nil {
		script, err := r.loadScript(stored.Script)
		if err != nil {
			return stored, scenario, err
		}
		stored.Params = stored.Params.RebindTo(script)
	}
	scenario, err = stored.parseScenario()
	return stored, scenario, err
}

// rebindParams gives decoded parameters, which know only the names of their script's parameters, the script of shared.
func rebindParams(params, shared *config.Params) {
	if script := shared.GetScript(); script != nil && params.GetScript() != nil {
		*params = params.RebindTo(script)
	}
}

func rebindReport(report *result.Report, shared *config.Params) {
	rebindParams(&report.Scenario, shared)
	for i := range report.Results {
		rebindParams(&report.Results[i].Params, shared)
	}
}
