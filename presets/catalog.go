package presets

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lockscope/engine/format"
)

//go:embed builtin
var builtinFiles embed.FS

// Tour is the name of the introductory lesson.
const Tour = "tour"

const (
	extension          = ".toml"
	recordingExtension = ".rec"
)

// builtinNames is in display order.
var builtinNames = []string{
	Tour, "which-lock", "tiketeer", "crossover", "lockbench", "jitter", "lease-expiry", "classic-bugs", "isolation-levels", "cart-deadlock", "hot-items",
	"littles-law", "knee", "head-of-line", "retry-storm", "flash-sale", "import-deadlock",
}

// reservedNames have always been built in. A user's preset of any other name may be older than the built-in one, and takes precedence.
var reservedNames = []string{
	Tour, "which-lock", "tiketeer", "crossover", "lockbench", "jitter", "lease-expiry", "classic-bugs",
	"littles-law", "knee", "head-of-line", "retry-storm", "flash-sale", "import-deadlock",
}

// GetUserDirectory returns the directory from which the user's presets are loaded, and to which they are saved.
func GetUserDirectory() (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "lockscope", "presets"), err
}

// List returns the built-in presets, then the user's. Its error has a line for each invalid file; the list holds all the others.
func List() ([]*Preset, error) {
	entries, err := listCatalog()
	errs := []error{err}
	var list []*Preset
	for i, entry := range entries {
		if slices.ContainsFunc(entries[:i], func(other catalogEntry) bool { return format.IsSameName(other.name, entry.name) }) {
			errs = append(errs, &Error{entry.path, 1, errors.New("another preset has this name; rename the file, or load it by its path")})
		} else if preset, err := entry.load(); err != nil {
			errs = append(errs, err)
		} else {
			list = append(list, preset)
		}
	}
	return list, errors.Join(errs...)
}

// Load reads a preset by name or by path. A name has no directory and no extension. It is resolved against the built-in
// presets, then the user's, then the working directory.
func Load(nameOrPath string) (*Preset, error) {
	file := catalogEntry{path: nameOrPath}
	if isPath(nameOrPath) {
		return file.load()
	}
	entries, listErr := listCatalog()
	entry, err := format.Find("preset", nameOrPath, entries, func(e catalogEntry) string { return e.name })
	if err == nil {
		return entry.load()
	}
	if info, statErr := os.Stat(nameOrPath); statErr == nil && !info.IsDir() {
		return file.load()
	}
	return nil, errors.Join(err, listErr)
}

func isPath(text string) bool {
	return text != "" && filepath.Base(text) != text || hasExtension(text) || isScriptPath(text)
}

func hasExtension(file string) bool { return strings.EqualFold(filepath.Ext(file), extension) }

// catalogEntry has no path if it is built in.
type catalogEntry struct{ name, path string }

func listCatalog() (entries []catalogEntry, err error) {
	for _, name := range slices.Concat(builtinNames, builtinScriptNames) {
		entries = append(entries, catalogEntry{name: name})
	}
	directory, directoryErr := GetUserDirectory()
	if directoryErr != nil {
		return entries, nil // an account with no home directory has no user presets
	}
	files, err := os.ReadDir(directory)
	for _, file := range files {
		if hasExtension(file.Name()) && !strings.HasPrefix(file.Name(), ".") {
			own := catalogEntry{getPresetName(file.Name()), filepath.Join(directory, file.Name())}
			entries = append(slices.DeleteFunc(entries, func(e catalogEntry) bool {
				return e.path == "" && format.IsSameName(e.name, own.name) && !slices.Contains(reservedNames, e.name)
			}), own)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return entries, err
}

func (e catalogEntry) load() (*Preset, error) {
	switch {
	case isScriptPath(e.path) || e.path == "" && slices.Contains(builtinScriptNames, e.name):
		return loadScript(cmp.Or(e.path, e.name))
	case e.path == "":
		return loadBuiltin(e.name)
	}
	data, err := readFile(e.path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the preset: %w", err)
	}
	preset, err := Parse(e.path, data)
	if err == nil {
		preset.Path = e.path
	}
	return preset, err
}

func loadBuiltin(name string) (*Preset, error) {
	data, err := builtinFiles.ReadFile("builtin/" + name + extension)
	if err != nil {
		return nil, err
	}
	preset, err := Parse(name+extension, data)
	if err == nil {
		preset.recorded, _ = builtinFiles.ReadFile("builtin/" + name + recordingExtension) // most have none
	}
	return preset, err
}
