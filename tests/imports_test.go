package tests

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The packages of engine/ that come after workload, and after backend, in the order of docs/architecture.md.
const (
	belowWorkload = `internal|sim|servers|verify|search|calibrate|recording`
	belowBackend  = `result|metrics|workload|` + belowWorkload
)

// forbiddenImports maps a directory to what its code may not import. Dependencies point one way: ui, presets, engine, strategies.
var forbiddenImports = map[string]*regexp.Regexp{
	"ui/widget/":               regexp.MustCompile(`^lockscope/(engine|presets|strategies|ui$|ui/(controller|panel|report|cli))`),
	"ui/controller/":           regexp.MustCompile(`^lockscope/(ui$|ui/(canvas|chart|widget|panel|cli))|bubbletea|bubbles|lipgloss`),
	"ui/panel/":                regexp.MustCompile(`^lockscope/(ui$|ui/(report|cli)|engine/(sim|servers))|^(context|net|os)`),
	"presets/":                 regexp.MustCompile(`^lockscope/ui|bubbletea|bubbles|lipgloss`),
	"engine/":                  regexp.MustCompile(`^lockscope/(ui|presets)|bubbletea|bubbles|lipgloss`),
	"engine/format/":           regexp.MustCompile(`^lockscope/(strategies|engine$|engine/(config|backend|` + belowBackend + `))`),
	"engine/config/":           regexp.MustCompile(`^lockscope/(engine$|engine/(backend|` + belowBackend + `))`),
	"engine/backend/":          regexp.MustCompile(`^lockscope/(engine$|engine/(` + belowBackend + `))`),
	"engine/result/":           regexp.MustCompile(`^lockscope/(engine$|engine/(metrics|workload|` + belowWorkload + `))`),
	"engine/metrics/":          regexp.MustCompile(`^lockscope/(engine$|engine/(workload|` + belowWorkload + `))`),
	"engine/workload/":         regexp.MustCompile(`^lockscope/(engine$|engine/(` + belowWorkload + `))`),
	"engine/internal/lane/":    regexp.MustCompile(`^lockscope/(engine$|engine/(workload/|` + belowWorkload + `))`),
	"engine/sim/":              regexp.MustCompile(`^lockscope/(engine$|engine/(` + belowBackend + `))|^net|^os`),
	"engine/servers/":          regexp.MustCompile(`^lockscope/(engine$|engine/(result|metrics|workload|internal|sim|verify|search|calibrate|recording))`),
	"engine/servers/mysql/":    regexp.MustCompile(`^lockscope/engine/servers(/redis|/internal/scheduler|$)`),
	"engine/servers/postgres/": regexp.MustCompile(`^lockscope/engine/servers(/redis|/mysql|/internal/scheduler|$)`),
	"engine/servers/local/":    regexp.MustCompile(`^lockscope`),
	"strategies/":              regexp.MustCompile(`^lockscope|\.|^(database|net|os|sync)`),
}

func TestOnlyItsOwnPackageImportsADriver(t *testing.T) {
	owners := map[string]string{"github.com/go-sql-driver/": "engine/servers/mysql/", "github.com/jackc/": "engine/servers/postgres/", "github.com/redis/": "engine/servers/redis/"}
	walkSourceFiles(t, func(path string, file *ast.File) {
		for _, spec := range file.Imports {
			for driver, owner := range owners {
				if strings.Contains(spec.Path.Value, driver) && !strings.HasPrefix(path, owner) && !strings.Contains(path, "/servertest/") {
					t.Errorf("%s imports %s, which belongs in %s", path, spec.Path.Value, owner)
				}
			}
		}
	})
}

// wallClock matches the functions of package time that read or wait for real time.
var wallClock = regexp.MustCompile(`^(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$`)

func walkSourceFiles(t *testing.T, visit func(path string, file *ast.File)) {
	t.Chdir("..")
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(filepath.ToSlash(path), file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportsFollowTheLayerOrder(t *testing.T) {
	checked := map[string]bool{}
	walkSourceFiles(t, func(path string, file *ast.File) {
		for directory, pattern := range forbiddenImports {
			for _, spec := range file.Imports {
				if name := strings.Trim(spec.Path.Value, `"`); strings.HasPrefix(path, directory) {
					if checked[directory] = true; pattern.MatchString(name) {
						t.Errorf("%s imports %s", path, name)
					}
				}
			}
		}
	})
	if len(checked) != len(forbiddenImports) {
		t.Errorf("only %v were checked", checked)
	}
}

func TestStrategiesAndTheSimulatorUseOnlyTheRuntime(t *testing.T) {
	walkSourceFiles(t, func(path string, file *ast.File) {
		simulator := strings.HasPrefix(path, "engine/sim/")
		if !simulator && !strings.HasPrefix(path, "strategies/") {
			return
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%s starts a goroutine", path)
			case *ast.SelectorExpr:
				owner, _ := node.X.(*ast.Ident)
				if owner != nil && owner.Name == "time" && wallClock.MatchString(node.Sel.Name) {
					t.Errorf("%s uses time.%s", path, node.Sel.Name)
				}
				if simulator && owner != nil && owner.Name == "strategies" && node.Sel.Name == "Strategy" {
					t.Errorf("%s knows about strategies, and could be fitted to them", path)
				}
			}
		}
	})
}
