package sqlscript

import (
	"maps"
	"slices"
)

// The slots of automaticVariables.
const (
	slotMySQL = iota
	slotPostgres
	slotRowCount
	// slotRowCountAlias serves every other spelling of ROW_COUNT. It mirrors slotRowCount until the script assigns it, so
	// that a column named row_count is an ordinary variable.
	slotRowCountAlias
	slotClientID
	slotScale
	slotRandomSeed
	slotDefaultSeed
)

const rowCountName = "ROW_COUNT"

var automaticVariables = []string{"mysql", "postgres", rowCountName, "row_count", "client_id", "scale", "random_seed", "default_seed"}

func isReadOnlySlot(slot int) bool { return slot <= slotRowCount }

// getVariableKey folds letter case, because PostgreSQL folds column names and MySQL does not.
func getVariableKey(name string) string {
	if name == rowCountName {
		return name
	}
	return string(appendLowerCase(nil, name))
}

func appendLowerCase(buffer []byte, text string) []byte {
	for index := range len(text) {
		c := text[index]
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		buffer = append(buffer, c)
	}
	return buffer
}

// ColumnLookup returns the column names that the server reports for a statement, or nil if they are unknown.
type ColumnLookup func(*Statement) []string

// variableSet holds the variables that may have a value.
type variableSet struct {
	keys     map[string]bool
	prefixes map[string]bool // of captures whose columns are unknown
}

func newVariableSet() variableSet { return variableSet{map[string]bool{}, map[string]bool{}} }

func (s variableSet) containsName(name string) bool {
	key := getVariableKey(name)
	for length := range len(key) {
		if len(s.prefixes) > 0 && s.prefixes[key[:length]] {
			return true
		}
	}
	return s.keys[key]
}

func (s variableSet) addCapture(statement *Statement, lookUpColumns ColumnLookup) {
	capture := statement.capture
	if capture == nil {
		return
	}
	var columns []string
	if lookUpColumns != nil {
		columns = lookUpColumns(statement)
	}
	if columns == nil {
		if columns = capture.columns; capture.hasUnknownColumns {
			s.prefixes[getVariableKey(capture.prefix)] = true
		}
	}
	for _, column := range columns {
		s.keys[string(appendLowerCase(nil, capture.prefix+column))] = true
	}
}

// CheckVariables returns an *Error for the first variable that is read but cannot have a value. Compile calls it with
// nil, which infers the columns of \gset and \aset from the text and accepts any name after SELECT *. Call it again
// after the set-up to check against the server's names.
func (p *Program) CheckVariables(lookUpColumns ColumnLookup) error {
	predefined := newVariableSet()
	for key, slot := range p.slots {
		_, hasInitialValue := p.initialValues[slot]
		if hasInitialValue || slot < len(automaticVariables) || slices.ContainsFunc(p.Params, func(param Param) bool { return param.slot == slot }) {
			predefined.keys[key] = true
		}
	}
	checkBlocks := func(areRequests bool, blocks ...*block) error {
		checker := variableChecker{predefined: predefined, assigned: newVariableSet(), lookUpColumns: lookUpColumns}
		return checker.checkBlocks(p.Params, blocks, areRequests)
	}
	for _, lane := range p.Lanes {
		if err := checkBlocks(false, lane.setup...); err != nil {
			return err
		}
	}
	for _, invariant := range p.Invariants {
		if err := checkBlocks(false, &invariant.block); err != nil {
			return err
		}
	}
	for _, lane := range p.Lanes {
		var blocks []*block
		for _, transaction := range lane.Transactions {
			blocks = append(blocks, &transaction.block)
		}
		if err := checkBlocks(true, blocks...); err != nil {
			return err
		}
	}
	return nil
}

// variableChecker checks blocks that share one client's variables.
type variableChecker struct {
	predefined, assigned variableSet
	lookUpColumns        ColumnLookup
}

// checkBlocks requires an assignment on an earlier line. Requests run in any order and keep their variables, so there
// a conditional read may follow any assignment of the lane, but an unconditional one needs an assignment in its own block.
func (c *variableChecker) checkBlocks(params []Param, blocks []*block, areRequests bool) error {
	if err := checkSpellings(params, blocks); err != nil {
		return err
	}
	persistent := newVariableSet()
	for _, block := range blocks {
		for index := range block.instructions {
			if areRequests {
				c.addAssignments(persistent, &block.instructions[index])
			}
		}
	}
	for _, block := range blocks {
		if areRequests {
			c.assigned = newVariableSet()
		}
		conditionalEnd := 0
		for index := range block.instructions {
			instruction := &block.instructions[index]
			for _, use := range instruction.getReferences() {
				isKnown := use.isOptional || c.predefined.containsName(use.name) || c.assigned.containsName(use.name)
				if isPersistent := persistent.containsName(use.name); !isKnown && (!isPersistent || index >= conditionalEnd) {
					return c.newUnknownVariableError(instruction.source.getPosition(use.offset), use.name, isPersistent)
				}
			}
			c.addAssignments(c.assigned, instruction)
			conditionalEnd = max(conditionalEnd, instruction.target)
		}
	}
	return nil
}

func (c *variableChecker) addAssignments(set variableSet, instruction *instruction) {
	switch instruction.opcode {
	case opSet:
		set.keys[getVariableKey(instruction.variable.name)] = true
	case opStatement:
		set.addCapture(instruction.statement, c.lookUpColumns)
	}
}

func (c *variableChecker) newUnknownVariableError(position Position, name string, isAssignedElsewhere bool) error {
	if isAssignedElsewhere {
		return position.newError("variable :%.40s has no value in a client's first request; assign it earlier, or give it one with -D", name)
	}
	hint := suggestName(name, ":", slices.AppendSeq(slices.Collect(maps.Keys(c.predefined.keys)), maps.Keys(c.assigned.keys)))
	if hint == "" {
		hint = `; define it with \set, @param or -D, or name a column with AS before \gset`
	}
	return position.newError("unknown variable :%.40s%s", name, hint)
}

// checkSpellings refuses two names that differ only in letter case, since pgbench would keep them apart.
func checkSpellings(params []Param, blocks []*block) error {
	spellings := map[int]string{}
	for _, param := range params {
		spellings[param.slot] = param.Name
	}
	for _, block := range blocks {
		for _, instruction := range block.instructions {
			if variable := instruction.variable; instruction.opcode == opSet {
				if other, isSeen := spellings[variable.slot]; isSeen && other != variable.name {
					return instruction.source.newError(variable.offset, "%.40s and %.40s differ only in letter case, so they are one variable; use one spelling, or rename one", other, variable.name)
				}
				spellings[variable.slot] = variable.name
			}
		}
	}
	return nil
}
