package sqlscript

import (
	"path/filepath"
	"slices"
	"strings"
)

type sectionKind uint8

const (
	sectionNone sectionKind = iota // before the first section, or directly after @lane
	sectionSetup
	sectionInvariant
	sectionTransaction
)

// parser compiles a script for one database.
type parser struct {
	lexer
	script  Script
	program *Program

	lane         *Lane
	isLaneNamed  bool // by @lane, rather than after the file
	section      sectionKind
	block        *block
	checkCount   int // of the section's assertions and uncaptured statements, on any database
	conditionals []conditional
	// lastParts holds the tokens of the statement just read, for a following \gset or \aset.
	lastParts        [][]token
	instructionCount int
	directiveOffsets []int
	directiveLines   map[string]int // of each directive or name that must be unique
}

func newParser(source *source, database Database) *parser {
	p := &parser{
		lexer:          lexer{source: source, dialect: database, delimiter: ";"},
		program:        &Program{Database: database, slots: map[string]int{}},
		directiveLines: map[string]int{},
	}
	for _, name := range automaticVariables {
		p.ResolveSlot(name)
	}
	return p
}

// rankResult orders the parses for different databases. Lexing by the wrong rules fails early or hides directives.
func (p *parser) rankResult(err error) []int {
	switch {
	case err == nil:
		return []int{2, len(p.directiveOffsets)}
	case p.script.Database == p.program.Database:
		return []int{1}
	}
	return []int{0, p.offset}
}

func (p *parser) parseScript() error {
	for {
		if err := p.skipTrivia(true); err != nil {
			return err
		}
		if p.isAtEnd() {
			return p.finishScript()
		}
		var err error
		switch name, length := p.matchDirective(); {
		case name != "":
			err = p.parseDirective(name, length)
		case p.text[p.offset] == '\\':
			err = p.parseCommand(p.readCommand())
		case !p.acceptDelimiterCommand():
			err = p.parseStatement()
		}
		if err != nil {
			return err
		}
	}
}

// startInstruction counts a statement or a command. Outside any section, it starts the implicit lane and transaction.
func (p *parser) startInstruction(position Position) error {
	if p.instructionCount++; p.instructionCount > MaxInstructions {
		return position.newError("the script exceeds the limit of %d statements and commands; move its rows to --setup", MaxInstructions)
	}
	if p.section == sectionNone {
		p.ensureLane(position)
		p.startTransaction(&Transaction{Position: position, Name: p.lane.Name, Weight: 1})
	}
	return nil
}

func (p *parser) ensureLane(position Position) {
	if p.lane == nil {
		fileName := filepath.Base(p.fileName)
		p.startLane(position, strings.TrimSuffix(fileName, filepath.Ext(fileName)))
	}
}

func (p *parser) startLane(position Position, name string) {
	p.lane = &Lane{Position: position, Name: name}
	p.program.Lanes = append(p.program.Lanes, p.lane)
	p.script.LaneNames = append(p.script.LaneNames, name)
}

func (p *parser) startTransaction(transaction *Transaction) {
	p.lane.Transactions = append(p.lane.Transactions, transaction)
	p.lane.totalWeight += transaction.Weight
	p.section, p.block = sectionTransaction, &transaction.block
}

func (p *parser) finishSection() error {
	if len(p.conditionals) > 0 {
		return p.conditionals[len(p.conditionals)-1].newError(`\if has no \endif`)
	}
	switch {
	case p.section == sectionInvariant && p.checkCount == 0:
		return p.program.Invariants[len(p.program.Invariants)-1].newError(`the invariant cannot fail: it needs a query without \gset, or an \assert`)
	case p.section == sectionTransaction && len(p.block.instructions) == 0 && p.checkCount == 0:
		return p.lane.Transactions[len(p.lane.Transactions)-1].newError("the transaction has no statement or command")
	}
	p.section, p.block, p.checkCount, p.delimiter = sectionNone, nil, 0, ";"
	return nil
}

func (p *parser) finishScript() error {
	if err := p.finishSection(); err != nil {
		return err
	}
	if p.lane == nil {
		return p.newError(0, `the script has no request to run; add "-- @lane NAME" and its statements`)
	}
	p.program.Params = p.script.Params
	for _, block := range p.program.sharedSetup {
		if _, err := analyseFlow(block); err != nil {
			return err
		}
	}
	for _, lane := range p.program.Lanes {
		if err := p.finishLane(lane); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) finishLane(lane *Lane) error {
	if len(lane.Transactions) == 0 {
		return lane.newError(`lane %q has no request to run; after a lane's @setup, start one with "-- @transaction NAME"`, lane.Name)
	}
	for _, block := range lane.setup {
		if _, err := analyseFlow(block); err != nil {
			return err
		}
	}
	lane.IsSingleTransaction = true
	for _, transaction := range lane.Transactions {
		isSingle, err := analyseFlow(&transaction.block)
		if err != nil {
			return err
		}
		lane.IsSingleTransaction = lane.IsSingleTransaction && isSingle
	}
	lane.setup = slices.Concat(p.program.sharedSetup, lane.setup)
	readSlots := map[int]bool{}
	for _, block := range lane.setup {
		for index := range block.instructions {
			for _, reference := range block.instructions[index].getReferences() {
				readSlots[reference.slot] = true
			}
		}
	}
	for _, param := range p.script.Params {
		if readSlots[param.slot] {
			lane.SetupParams = append(lane.SetupParams, param.Name)
		}
	}
	return nil
}

// emitInstruction appends next unless the branch cannot run on the program's database, and reports whether it did.
func (p *parser) emitInstruction(next instruction) bool {
	if p.isReachable() {
		p.block.instructions = append(p.block.instructions, next)
	}
	return p.isReachable()
}

// parseStatement reads a statement, and those that \; joins to it.
func (p *parser) parseStatement() error {
	var parts [][]token
	var separatorOffsets []int
	for isJoined := true; isJoined; {
		tokens, err := p.readTokens()
		if err != nil {
			return err
		}
		if len(tokens) > 0 {
			if err := p.startInstruction(p.getPosition(tokens[0].offset)); err != nil {
				return err
			}
			if err := p.checkStatement(removeMarkers(tokens), tokens[0].offset); err != nil {
				return err
			}
			parts = append(parts, tokens)
		}
		if isJoined = strings.HasPrefix(p.getRest(), `\;`); isJoined {
			separatorOffsets = append(separatorOffsets, p.offset)
			p.offset += 2
		}
	}
	if len(parts) == 0 {
		return nil
	}
	p.lastParts, p.checkCount = parts, p.checkCount+len(parts)
	if p.dialect == Postgres {
		return p.addStatement(parts, separatorOffsets)
	}
	// MySQL gives joined statements no implicit transaction, so separate round trips mean the same.
	for index := range parts {
		if err := p.addStatement(parts[index:index+1], nil); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) addStatement(parts [][]token, separatorOffsets []int) error {
	statement := newStatement(p.source, p.dialect, parts...)
	text := []byte(statement.Text)
	for _, offset := range separatorOffsets {
		if index := offset - statement.offset; index >= 0 && index < len(text) {
			text[index] = ' '
		}
	}
	statement.Text, statement.NeedsRows = string(text), p.section == sectionInvariant
	for _, token := range slices.Concat(parts...) {
		if token.kind == tokenVariable || token.kind == tokenOptionalVariable {
			reference := p.newReference(token.text[1:], token.offset)
			reference.isOptional = token.kind == tokenOptionalVariable
			statement.references = append(statement.references, reference)
		}
	}
	if p.emitInstruction(instruction{Position: statement.Position, opcode: opStatement, statement: statement}) && p.section == sectionTransaction {
		statement.Index = len(p.lane.Statements)
		p.lane.Statements = append(p.lane.Statements, statement)
	}
	return p.finishStatement(statement, parts[len(parts)-1])
}

// checkStatement refuses a statement that would make the section's result meaningless.
func (p *parser) checkStatement(tokens []token, offset int) error {
	// MySQL prepares a statement with a placeholder, so the server's syntax check would accept it.
	placeholderIndex := slices.IndexFunc(tokens, func(t token) bool { return t.matchesAny("?") })
	switch kind := classifyStatement(tokens, p.dialect); {
	case p.dialect == MySQL && placeholderIndex >= 0:
		return p.newError(tokens[placeholderIndex].offset, `the placeholder ? has no value; replace it with a literal, or with :name after "\set name random(1, 10)"`)
	case p.section == sectionInvariant && kind != KindQuery:
		return p.newError(offset, `an invariant holds only queries; if a request starts here, put "-- @lane NAME" before it`)
	case startsWithPhrase(tokens, "xa"), startsWithPhrase(tokens, "prepare", "transaction"):
		return p.newError(offset, "two-phase commit is not supported, because a prepared transaction outlives its session")
	case p.section == sectionSetup:
	case kind == KindCopy:
		return p.newError(offset, "COPY FROM stdin is supported only in a set-up")
	case kind == KindSetting && p.dialect == MySQL && hasPhrase(tokens, "autocommit"):
		return p.newError(offset, "a request may not set autocommit; start a transaction with BEGIN")
	}
	return nil
}

func (p *parser) newReference(name string, offset int) reference {
	return reference{name: name, offset: offset, slot: p.ResolveSlot(name)}
}

// ResolveSlot allocates a variable's slot on first use.
func (p *parser) ResolveSlot(name string) int {
	key := getVariableKey(name)
	if p.program.slots[key] == slotClientID { // not when the slot is allocated
		p.program.UsesClientID = true
	}
	if _, isAllocated := p.program.slots[key]; !isAllocated {
		p.program.slots[key] = len(p.program.slots)
	}
	return p.program.slots[key]
}
