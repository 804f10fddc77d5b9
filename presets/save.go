package presets

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"lockscope/engine/config"
	"lockscope/engine/format"
)

// SaveRequest is a state of the explorer to store as a preset.
type SaveRequest struct {
	// Title defaults to the preset's name.
	Title, Summary string
	Scenario       config.Scenario
	Seed           uint64
	// Replace lets Save overwrite a file. Set it only after the user has confirmed.
	Replace bool
}

// Save writes a preset to a path, or by name to the user's directory, and returns its path. If the file exists, it returns
// fs.ErrExist and changes nothing.
func Save(nameOrPath string, saved SaveRequest) (path string, err error) {
	if path, err = resolveSavePath(strings.TrimSpace(nameOrPath)); err != nil {
		return "", err
	}
	data, err := saved.encode()
	if err != nil {
		return "", err
	}
	if _, err := Parse(path, data); err != nil {
		return "", err
	}
	return path, writeFile(path, data, saved.Replace)
}

func resolveSavePath(name string) (string, error) {
	if isScriptPath(name) {
		return "", fmt.Errorf("%s is a name for an SQL script; a preset's ends in %s", format.Quote(name), extension)
	}
	if isPath(name) {
		return name, nil
	}
	if name == "" || strings.HasPrefix(name, ".") || name != getPresetName(name+extension) {
		return "", fmt.Errorf("%s cannot be a preset's name", format.Quote(name))
	}
	entries, err := listCatalog()
	if err != nil {
		return "", err
	}
	if index := slices.IndexFunc(entries, func(e catalogEntry) bool { return format.IsSameName(e.name, name) }); index >= 0 {
		if entries[index].path == "" {
			return "", fmt.Errorf("%s is a built-in preset; choose another name", entries[index].name)
		}
		return entries[index].path, nil
	}
	directory, err := GetUserDirectory()
	if err != nil {
		return "", err
	}
	return filepath.Join(directory, name+extension), os.MkdirAll(directory, 0o755)
}

// encode writes every parameter, so that the preset is unaffected by a change of defaults.
func (s *SaveRequest) encode() ([]byte, error) {
	var lanes []string
	for _, lane := range s.Scenario.Lanes {
		lanes = append(lanes, formatLane(lane))
	}
	script, err := newSavedScript(s.Scenario.Params.GetScript())
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = toml.NewEncoder(&text).SetArraysMultiline(true).Encode(struct {
		Version int    `toml:"version"`
		Title   string `toml:"title,omitempty"`
		Summary string `toml:"summary,omitempty"`
		savedScript
		Seed  string   `toml:"seed"` // a TOML integer is an int64, and a seed a uint64
		Lanes []string `toml:"lanes"`
	}{Version, s.Title, s.Summary, script, strconv.FormatUint(s.Seed, 10), lanes})

	text.WriteString("\n[params]\n")
	for _, param := range config.ListWorkloadParams(s.Scenario.Params.Workload) {
		if param.IsUnset(&s.Scenario.Params) {
			continue // it follows each lane's load or database
		}
		value := param.FormatCurrent(&s.Scenario.Params)
		if param.Kind != config.CountKind && param.Kind != config.RateKind {
			value = "'" + value + "'"
		}
		key := param.Name
		if strings.ContainsFunc(key, func(r rune) bool { return r > unicode.MaxASCII }) { // a script's parameter
			key = "'" + key + "'"
		}
		fmt.Fprintf(&text, "%s = %s\n", key, value)
	}
	return text.Bytes(), err
}

func formatLane(lane config.Lane) string {
	text := lane.String()
	if lane.Name != "" {
		text += " as " + lane.Name
	}
	if lane.Pinned {
		text += " (" + pinnedFlag + ")"
	}
	if lane.Off {
		text += " (" + offFlag + ")"
	}
	return text
}

// writeFile writes the whole file, or else leaves the previous contents.
func writeFile(path string, data []byte, replace bool) error {
	if !replace {
		return createFile(path, data)
	}
	tempPath := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	if err := createFile(tempPath, data); err != nil {
		return err
	}
	if err := os.Rename(tempPath, path); err != nil {
		return errors.Join(err, os.Remove(tempPath))
	}
	return nil
}

func createFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
