package presets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/sqlscript"
	"lockscope/strategies"
)

const scriptExtension = ".sql"

// builtinScriptNames is in display order.
var builtinScriptNames = []string{"wallet", "duplicate-insert", "negative-stock", "write-skew", "gap-lock", "bank-statement"}

func isScriptPath(path string) bool { return strings.EqualFold(filepath.Ext(path), scriptExtension) }

// GetWorkload returns the preset's script, or else the workload that its settings and then the given ones choose.
func (p *Preset) GetWorkload(settings ...config.Setting) strategies.Workload {
	if p.Script != nil {
		return p.Script
	}
	return config.GetWorkload(slices.Concat(p.Settings, settings))
}

// readScriptSource reads a script by its path, or by the name of a built-in one.
func readScriptSource(nameOrPath string) (source config.ScriptSource, err error) {
	if slices.Contains(builtinScriptNames, nameOrPath) {
		source.FileName = nameOrPath + scriptExtension
		source.Text, err = builtinFiles.ReadFile("builtin/" + source.FileName)
		return source, err
	}
	source.FileName, source.Path = nameOrPath, nameOrPath
	source.Text, err = readFileUpTo(nameOrPath, sqlscript.MaxScriptBytes)
	if name := getPresetName(nameOrPath); errors.Is(err, fs.ErrNotExist) && slices.Contains(builtinScriptNames, name) {
		err = fmt.Errorf("%w; the built-in example is named %s, without %s", err, name, scriptExtension)
	}
	if err != nil {
		return source, fmt.Errorf("cannot read the script: %w", err)
	}
	return source, nil
}

func readSetupFile(source *config.ScriptSource, path string) (err error) {
	source.SetupPath = path
	if source.SetupText, err = readFileUpTo(path, sqlscript.MaxDumpBytes); err != nil {
		return fmt.Errorf("cannot read the set-up file: %w", err)
	}
	return nil
}

func loadScript(nameOrPath string) (*Preset, error) {
	source, err := readScriptSource(nameOrPath)
	if err != nil {
		return nil, err
	}
	script, err := config.NewScript(source)
	if err != nil {
		return nil, err
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), source.Text) // NewScript has decoded it
	p := &Preset{Name: getPresetName(source.FileName), Path: source.Path, Script: script, Seed: defaultSeed}
	p.Title, p.Source = cmp.Or(format.ToSingleLine(script.Title, maxTitle), p.Name), (&document{text: text}).getPrintableText()
	var laneNames []string
	for _, strategy := range config.ListStrategies(script) {
		laneNames = append(laneNames, strategy.Name)
	}
	p.Summary = "An SQL script, for a real server. Its lanes: " + strings.Join(laneNames, ", ") + "."
	return p, nil
}

// ReloadScript reads a script's files again. It returns script itself if they have not changed.
func ReloadScript(script *config.Script) (*config.Script, error) {
	source := script.Source
	if source.Path != "" {
		current, err := readScriptSource(source.Path)
		if err != nil {
			return nil, err
		}
		source.Text = current.Text
	}
	if source.SetupText != nil {
		if err := readSetupFile(&source, source.SetupPath); err != nil {
			return nil, err
		}
	}
	if bytes.Equal(source.Text, script.Source.Text) && bytes.Equal(source.SetupText, script.Source.SetupText) {
		return script, nil
	}
	return config.NewScript(source)
}

// ConfigureScript applies --setup and -D to the preset's script. It returns the definitions that set a @param.
func (p *Preset) ConfigureScript(setupPath string, definitions []string) (settings []config.Setting, err error) {
	source := p.Script.Source
	if setupPath != "" {
		if err := readSetupFile(&source, setupPath); err != nil {
			return nil, err
		}
	}
	values, err := parseDefinitions(definitions)
	if err != nil {
		return nil, err
	}
	source.Variables = maps.Collect(maps.All(source.Variables))
	for name, value := range values {
		if p.Script.FindParam(name) == nil {
			maps.DeleteFunc(source.Variables, func(other, _ string) bool { return strings.EqualFold(other, name) })
			source.Variables[name] = value
		}
	}
	script, err := config.NewScript(source)
	if err != nil {
		return nil, err
	}
	if err := p.replaceScript(script); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if script.FindParam(name) != nil {
			setting, err := config.ParseWorkloadSetting(script, name, values[name])
			if err != nil {
				return nil, fmt.Errorf("-D %w", err)
			}
			settings = append(settings, setting)
		}
	}
	return settings, nil
}

// replaceScript parses a preset file again, because its settings and lanes refer to the script.
func (p *Preset) replaceScript(script *config.Script) error {
	if p.file == "" {
		p.Script = script
		return nil
	}
	parsed, err := parseWithScript(p.file, []byte(p.Source), script)
	if err == nil {
		parsed.Path = p.Path
		*p = *parsed
	}
	return err
}

// parseDefinitions reads NAME=VALUE pairs. Of two for one name, the later counts.
func parseDefinitions(definitions []string) (map[string]string, error) {
	values := map[string]string{}
	for _, definition := range definitions {
		name, value, hasValue := strings.Cut(definition, "=")
		if name = strings.TrimSpace(name); !hasValue || name == "" {
			return nil, fmt.Errorf("-D: write %s as NAME=VALUE", format.Quote(definition))
		}
		maps.DeleteFunc(values, func(other, _ string) bool { return strings.EqualFold(other, name) })
		values[name] = value
	}
	return values, nil
}

// FormatDefinitions spells a script's constants as -D takes them.
func FormatDefinitions(script *config.Script) (definitions []string) {
	for _, name := range slices.Sorted(maps.Keys(script.Source.Variables)) {
		definitions = append(definitions, name+"="+script.Source.Variables[name])
	}
	return definitions
}

// GetScriptArgument returns the argument that loads the script: its path, or the name of a built-in one.
func GetScriptArgument(script *config.Script) string {
	if builtin, err := readScriptSource(getPresetName(script.Source.FileName)); err == nil && builtin.Path == "" &&
		script.Source.Path == "" && bytes.Equal(builtin.Text, script.Source.Text) {
		return getPresetName(builtin.FileName)
	}
	return script.Source.FileName
}

// listScriptFields returns the keys of a preset file that name a script. Paths are relative to that file.
func (p *parser) listScriptFields() []field {
	var setupPath string
	var definitions []string
	readString := func(n *node) (string, error) { return n.text, n.checkString() }
	readPath := func(n *node) (string, error) {
		if filepath.IsAbs(n.text) {
			return readString(n)
		}
		return filepath.Join(filepath.Dir(p.file), n.text), n.checkString()
	}
	return []field{
		bindField("setup", &setupPath, readPath),
		bindField("define", &definitions, newListReader(readString)),
		{"script", func(n *node) error {
			path, err := readPath(n)
			if err != nil || p.Script != nil {
				return err
			}
			if slices.Contains(builtinScriptNames, n.text) {
				path = n.text
			}
			source, err := readScriptSource(path)
			if err == nil && setupPath != "" {
				err = readSetupFile(&source, setupPath)
			}
			if err == nil {
				source.Variables, err = parseDefinitions(definitions)
			}
			if err == nil {
				p.Script, err = config.NewScript(source)
			}
			return err
		}},
	}
}

func (n *node) checkString() error {
	_, err := newTextReader(MaxSize)(n)
	return err
}

// savedScript is how a saved preset names its script. Its paths are absolute, since the preset goes to another directory.
type savedScript struct {
	Script      string   `toml:"script,omitempty"`
	Setup       string   `toml:"setup,omitempty"`
	Definitions []string `toml:"define,omitempty"`
}

func newSavedScript(script *config.Script) (saved savedScript, err error) {
	if script == nil {
		return saved, nil
	}
	saved.Script, saved.Definitions = GetScriptArgument(script), FormatDefinitions(script)
	if !slices.Contains(builtinScriptNames, saved.Script) {
		saved.Script, err = filepath.Abs(saved.Script)
	}
	if script.Source.SetupPath != "" && err == nil {
		saved.Setup, err = filepath.Abs(script.Source.SetupPath)
	}
	return saved, err
}

// CreateScript writes a short script that runs as it is. If the file exists, it returns fs.ErrExist and changes nothing.
func CreateScript(path string) error {
	template, err := builtinFiles.ReadFile("builtin/template" + scriptExtension)
	if err != nil {
		return err
	}
	return createFile(path, template)
}
