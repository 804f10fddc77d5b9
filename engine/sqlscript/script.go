// Package sqlscript parses and interprets SQL scripts: pgbench's language, with directives in comments. It also splits
// dumps into statements. It does no I/O on a database: the caller supplies a Host.
//
// Parse reads a Script. Script.Compile gives the Program for one database. A Client runs the requests of one lane.
package sqlscript

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"lockscope/engine/sqlscript/expr"
)

// Version is the newest value of @version that this package reads.
const Version = 1

// Limits of scripts and dumps. Package expr has those of expressions.
const (
	MaxScriptBytes = 1 << 20
	MaxDumpBytes   = 64 << 20
	MaxIfDepth     = 32
	MaxLanes       = 64
	MaxParams      = 64
	MaxWeight      = 1_000_000
	// MaxInstructions is the number of statements and commands in a script.
	MaxInstructions = 20_000
	// MaxRows is the number of rows that a statement may return.
	MaxRows = 100_000
	// MaxViolationRows is the number of offending rows that a Violation retains.
	MaxViolationRows = 10
)

// Database selects the lexical rules, and the values of :mysql and :postgres.
type Database string

// The supported databases. MySQL includes MariaDB.
const (
	MySQL    Database = "mysql"
	Postgres Database = "postgres"
)

var databases = [...]Database{MySQL, Postgres}

// Script is the part of a script that is the same on every database. It is immutable.
type Script struct {
	Title     string   // empty without @title
	Database  Database // empty without @database
	Params    []Param
	LaneNames []string
	parses    [len(databases)]parseResult
}

type parseResult struct {
	program *Program
	err     error
}

// Param is an integer variable that @param declares.
type Param struct {
	Position
	Name              string
	Default, Min, Max int64
	slot              int
}

// Program is a script compiled for one database, without the branches that cannot run on it. It is immutable.
type Program struct {
	Database   Database
	Params     []Param // Default includes an override from Compile's variables
	Lanes      []*Lane
	Invariants []*Invariant
	// UsesClientID is false if nothing tells one client from another.
	UsesClientID bool

	sharedSetup   []*block
	slots         map[string]int // by getVariableKey
	siteLines     []int          // by expr.Draw.Site
	initialValues map[int]expr.Value
}

// Lane is one way to write the transaction.
type Lane struct {
	Position
	Name         string
	Transactions []*Transaction
	Statements   []*Statement // of all its transactions, by Statement.Index
	// SetupParams names the parameters that the shared set-up or the lane's own reads.
	SetupParams []string
	// LockStrategies lists the distinct strategies of its \lock commands.
	LockStrategies                  []string
	UsesWork, UsesRetry, UsesAssert bool
	// IsSingleTransaction is true if no request can run more than one transaction. An autocommit statement is one.
	IsSingleTransaction bool

	setup       []*block // shared, then its own
	totalWeight int64
}

// Transaction is one kind of request. Without @transaction a lane has one, with the lane's name.
type Transaction struct {
	Position
	Name   string
	Weight int64
	block
}

// Invariant is a query that returns rows only when Text is false.
type Invariant struct {
	Position
	Text string
	block
}

// Parse reads a script. It returns an *Error if the script is valid for no database; an error that concerns only one
// database comes from Compile.
func Parse(fileName string, reader io.Reader) (*Script, error) {
	source, err := readScriptSource(fileName, reader)
	if err != nil {
		return nil, err
	}
	var parsers [len(databases)]*parser
	var parses [len(databases)]parseResult
	for index, database := range databases {
		parsers[index] = newParser(source, database)
		parses[index] = parseResult{parsers[index].program, parsers[index].parseScript()}
	}
	best := 0
	if slices.Compare(parsers[1].rankResult(parses[1].err), parsers[0].rankResult(parses[0].err)) > 0 {
		best = 1
	}
	if err := parses[best].err; err != nil {
		return nil, explainByVersion(source, err)
	}
	for _, offset := range parsers[best].directiveOffsets {
		if _, isFound := slices.BinarySearch(parsers[1-best].directiveOffsets, offset); !isFound && parses[1-best].err == nil {
			parses[1-best].err = source.newError(offset, "on %s this directive is inside a string or a comment", databases[1-best])
		}
	}
	script := parsers[best].script
	script.parses = parses
	return &script, nil
}

// Compile returns the program for database. variables holds the values of -D: each overrides the default of a
// parameter or defines another variable. An error in the script is an *Error.
func (s *Script) Compile(database Database, variables map[string]expr.Value) (*Program, error) {
	index := slices.Index(databases[:], database)
	if index < 0 {
		return nil, fmt.Errorf("unknown database %q", database)
	}
	if err := s.parses[index].err; err != nil {
		return nil, err
	}
	program := *s.parses[index].program
	program.Params = slices.Clone(program.Params)
	program.initialValues = map[int]expr.Value{}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if err := program.defineVariable(name, variables[name]); err != nil {
			return nil, fmt.Errorf("-D %s: %w", name, err)
		}
	}
	if err := program.CheckVariables(nil); err != nil {
		return nil, err
	}
	return &program, nil
}

func (p *Program) defineVariable(name string, value expr.Value) error {
	slot, isUsed := p.slots[getVariableKey(name)]
	if !isUsed {
		return fmt.Errorf("the script has no such variable%s", suggestName(name, "", slices.Collect(maps.Keys(p.slots))))
	}
	if isReadOnlySlot(slot) {
		return errors.New("the variable is read-only")
	}
	index := slices.IndexFunc(p.Params, func(param Param) bool { return param.slot == slot })
	if index < 0 {
		p.initialValues[slot] = value
		return nil
	}
	param := &p.Params[index]
	integer, _ := value.ToInt()
	if value.Kind() != expr.Int || integer < param.Min || integer > param.Max {
		return fmt.Errorf("expected an integer from %d to %d, found %.40q", param.Min, param.Max, value)
	}
	param.Default = integer
	return nil
}

// FindLane returns the lane with a name in any letter case, or nil.
func (p *Program) FindLane(name string) *Lane {
	for _, lane := range p.Lanes {
		if strings.EqualFold(lane.Name, name) {
			return lane
		}
	}
	return nil
}

// GetDrawLine returns the line of the random call that made draw.
func (p *Program) GetDrawLine(draw expr.Draw) int { return p.siteLines[draw.Site] }

// ListSetupStatements returns the statements of the shared set-up and of the lane's own.
func (l *Lane) ListSetupStatements() (statements []*Statement) {
	for _, setup := range l.setup {
		for _, instruction := range setup.instructions {
			if instruction.statement != nil {
				statements = append(statements, instruction.statement)
			}
		}
	}
	return statements
}
