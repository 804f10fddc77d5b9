package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"lockscope/engine/format"
	"lockscope/engine/sqlscript"
	"lockscope/engine/sqlscript/expr"
	"lockscope/strategies"
)

const (
	// scriptWorkloadName is the value of workload in a report of any script.
	scriptWorkloadName = "script"
	// maxScriptValue is the largest magnitude that a Setting's float64 holds exactly.
	maxScriptValue = 1<<53 - 1
	// maxMainScriptParams is how many of a script's parameters are among the main ones.
	maxMainScriptParams = 3
)

// ScriptSource is everything that a Script is built from.
type ScriptSource struct {
	// FileName prefixes errors, and names the lane of a script that has no @lane.
	FileName string
	Text     []byte
	// Path is the file that holds Text. It is empty for a built-in script and a recorded one.
	Path string
	// SetupPath names the set-up file, if there is one, and SetupText is its content.
	SetupPath string
	SetupText []byte
	// Variables are those of -D that are not parameters.
	Variables map[string]string
}

// Script is a user's SQL as a workload: its lanes are strategies, and each @param is a Param. Only its verdicts change.
type Script struct {
	Source ScriptSource
	Title  string

	database   Database // empty without @database
	params     []*Param // the index is that of Settings.ScriptValues
	strategies []*strategies.Strategy
	traits     strategies.Trait // of all lanes
	programs   map[Database]func() (*sqlscript.Program, error)
	dumps      map[Database]func() ([]*sqlscript.Statement, error)
	verdicts   sync.Map // from verdictKey to ScriptVerdict
}

// NewScript parses a script. An error that depends on the database or on -D comes from Scenario.Validate.
func NewScript(source ScriptSource) (*Script, error) {
	parsed, err := sqlscript.Parse(source.FileName, bytes.NewReader(source.Text))
	if err != nil {
		return nil, err
	}
	s := &Script{Source: source, Title: parsed.Title, database: Database(parsed.Database)}
	for _, declared := range parsed.Params {
		if err := s.addParam(declared); err != nil {
			return nil, declared.WrapError(err)
		}
	}
	if err := s.compile(parsed); err != nil {
		return nil, err
	}
	for _, name := range parsed.LaneNames {
		if err := s.addStrategy(name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Script) addParam(declared sqlscript.Param) error {
	if other, err := format.Find("", declared.Name, slices.Concat(paramTable, s.params), getParamName); err == nil {
		return fmt.Errorf("the parameter %s has the name of the parameter %s; rename it, as in %s_count", declared.Name, other.Name, declared.Name)
	}
	if declared.Min < -maxScriptValue || declared.Max > maxScriptValue {
		return fmt.Errorf("the range of %s must lie within ±%d", declared.Name, maxScriptValue)
	}
	index := len(s.params)
	s.params = append(s.params, newNumberParam(CountKind, declared.Min, declared.Max, func(p *Params) *int64 { return &p.ScriptValues[index] }, Param{
		Name: declared.Name, Default: strconv.FormatInt(declared.Default, 10), Workload: s,
		Help: "the script's :" + declared.Name,
	}))
	return nil
}

// compile defers the work for each database until a lane needs it, since a set-up file may be large.
func (s *Script) compile(parsed *sqlscript.Script) error {
	variables := map[string]expr.Value{}
	for _, name := range slices.Sorted(maps.Keys(s.Source.Variables)) {
		if param := s.FindParam(name); param != nil {
			return fmt.Errorf("%s is a parameter of the script, so it cannot also be a constant", param.Name)
		}
		variables[name] = expr.ParseValue(s.Source.Variables[name])
	}
	s.programs, s.dumps = map[Database]func() (*sqlscript.Program, error){}, map[Database]func() ([]*sqlscript.Statement, error){}
	for _, database := range ListDatabases() {
		s.programs[database] = sync.OnceValues(func() (*sqlscript.Program, error) { return parsed.Compile(sqlscript.Database(database), variables) })
		s.dumps[database] = sync.OnceValues(func() ([]*sqlscript.Statement, error) {
			switch {
			case s.Source.SetupPath == "":
				return nil, nil
			case s.Source.SetupText == nil:
				return nil, fmt.Errorf("a recording does not hold the set-up file %s; run the script itself with --setup", format.Quote(s.Source.SetupPath))
			}
			return sqlscript.SplitDump(s.Source.SetupPath, bytes.NewReader(s.Source.SetupText), sqlscript.Database(database))
		})
	}
	return nil
}

// addStrategy gives the strategy the traits that its lane has on either database.
func (s *Script) addStrategy(name string) error {
	strategy := strategies.NewScriptStrategy(name, s)
	_, lookupErr := FindWorkloadStrategy(s, name)
	for _, database := range ListDatabases() {
		program, err := s.GetProgram(database)
		if err != nil {
			continue
		}
		lane := program.FindLane(name)
		if lookupErr == nil || len(program.Lanes) > 1 && format.IsSameName(name, AllLanes) {
			return lane.WrapError(fmt.Errorf("--strategies could not tell the lane %s from another lane, or from %q; rename it", name, AllLanes))
		}
		for _, lock := range lane.LockStrategies {
			strategy.Traits |= strategies.FindLock(lock).Traits & strategies.LockTraits
		}
		if lane.UsesWork {
			strategy.Traits |= strategies.CallsWork
		}
		strategy.Summary = fmt.Sprintf("the SQL from line %d of %s", lane.Line, s.GetFileName())
	}
	s.strategies, s.traits = append(s.strategies, strategy), s.traits|strategy.Traits
	return nil
}

// String implements strategies.Workload.
func (s *Script) String() string { return scriptWorkloadName }

// GetFileName returns the file's name without control characters.
func (s *Script) GetFileName() string {
	return format.ToSingleLine(s.Source.FileName, maxFileNameLength)
}

const maxFileNameLength = 200

// GetProgram returns the script as compiled for a database, with the variables of -D.
func (s *Script) GetProgram(database Database) (*sqlscript.Program, error) {
	if s.programs == nil {
		return nil, errors.New("a report does not hold the text of its script")
	}
	return s.programs[database]()
}

// GetDump returns the statements of the set-up file, or none if there is no such file.
func (s *Script) GetDump(database Database) ([]*sqlscript.Statement, error) {
	return s.dumps[database]()
}

// FindParam returns the @param with a name, or nil.
func (s *Script) FindParam(name string) *Param {
	param, _ := format.Find("", name, s.params, getParamName)
	return param
}

// ListParams lists the parameters that @param declares.
func (s *Script) ListParams() []*Param { return slices.Clone(s.params) }

// GetValues returns the value of each @param in params, as sqlscript.Options.Params takes them.
func (s *Script) GetValues(params *Params) []int64 {
	return slices.Clone(params.ScriptValues[:len(s.params)])
}

// GetScript returns the workload if it is a script, and otherwise nil.
func (p *Params) GetScript() *Script { return asScript(p.Workload) }

func asScript(workload strategies.Workload) *Script {
	script, _ := workload.(*Script)
	return script
}

func (s *Script) getDefaults() workloadDefaults {
	var main []*Param
	main = append(main, s.params[:min(len(s.params), maxMainScriptParams)]...)
	for _, name := range []string{"users", "isolation", "retries", "backoff", "work", "pool", "wait-time", "lease-time", "load"} {
		if param := MustFindParam(name); param.BelongsTo(s) && len(main) < mainParamCount {
			main = append(main, param)
		}
	}
	defaults := workloadDefaults{lanes: AllLanes, params: map[string]string{"database": string(cmp.Or(s.database, MySQL))}}
	for _, param := range main {
		defaults.mainParams = append(defaults.mainParams, param.Name)
	}
	return defaults
}

// newReportedScript returns a script that has only the named parameters, for a report that is read without its script.
func newReportedScript(paramNames []string) (*Script, error) {
	if len(paramNames) > sqlscript.MaxParams {
		return nil, fmt.Errorf("a script has at most %d parameters", sqlscript.MaxParams)
	}
	s := &Script{traits: strategies.LockTraits | strategies.CallsWork}
	for _, name := range paramNames {
		if err := s.addParam(sqlscript.Param{Name: format.ToSingleLine(name, maxFileNameLength), Min: -maxScriptValue, Max: maxScriptValue}); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// IsForScripts reports whether a script has the parameter once it uses the matching command, such as \work.
func (p *Param) IsForScripts() bool { return p.scriptTrait != 0 }
