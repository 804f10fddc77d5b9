package sqlscript

import (
	"errors"
	"slices"
	"strings"
	"time"

	"lockscope/engine/sqlscript/expr"
)

// command is a backslash command, which extends to the end of its line.
type command struct {
	Position
	name           string // in lower case
	argument       string
	argumentOffset int
}

var (
	commandNames   = []string{"set", "if", "elif", "else", "endif", "sleep", "gset", "aset", "work", "retry", "lock", "unlock", "assert"}
	lockStrategies = []string{"mutex", "named", "redis-spin", "redis-pubsub", "redis-fair", "redis-fenced"}
	sleepUnits     = map[string]time.Duration{"us": time.Microsecond, "ms": time.Millisecond, "s": time.Second}
)

// readCommand reads the command at the offset. A backslash at the end of a line continues it.
func (l *lexer) readCommand() command {
	c := command{Position: l.getPosition(l.offset)}
	nameLength := expr.ScanName(l.getRest()[1:])
	if end := l.findLineEnd(l.offset); nameLength == 0 && l.offset+1 < end {
		nameLength = 1
	}
	c.argumentOffset = l.offset + 1 + nameLength
	c.name = strings.ToLower(l.text[l.offset+1 : c.argumentOffset])
	var argument strings.Builder
	for start := c.argumentOffset; ; start = l.offset + 1 {
		l.offset = l.findLineEnd(start)
		line, isContinued := strings.CutSuffix(strings.TrimRight(l.text[start:l.offset], " \t"), `\`)
		argument.WriteString(line)
		if !isContinued || l.isAtEnd() {
			c.argument = argument.String()
			return c
		}
		argument.WriteString(strings.Repeat(" ", l.offset+1-start-len(line))) // keeps offsets equal to the source's
	}
}

// cutWord removes the first word of the argument, and returns it with its position.
func (c *command) cutWord() (string, Position) {
	rest := strings.TrimLeft(c.argument, " \t")
	offset := c.argumentOffset + len(c.argument) - len(rest)
	length := strings.IndexAny(rest+" ", " \t")
	c.argument, c.argumentOffset = rest[length:], offset+length
	return rest[:length], c.source.getPosition(offset)
}

// trimArgument removes a trailing comment and semicolon.
func (c *command) trimArgument() {
	argument, _, _ := strings.Cut(c.argument, "--")
	c.argument = strings.TrimRight(argument, " \t;")
}

func (c *command) checkNoArgument() error {
	c.trimArgument()
	if word, position := c.cutWord(); word != "" {
		return position.newError(`unexpected %.40q after \%s`, word, c.name)
	}
	return nil
}

func (p *parser) parseCommand(c command) error {
	parts := p.lastParts
	p.lastParts = nil
	if err := p.startInstruction(c.Position); err != nil {
		return err
	}
	switch c.name {
	case "set":
		return p.parseSet(c)
	case "if", "elif", "else", "endif":
		return p.parseConditional(c)
	case "gset", "aset":
		return p.parseCapture(c, parts)
	case "sleep":
		return p.parseSleep(c)
	case "assert":
		p.checkCount++
		if p.section == sectionTransaction && p.isReachable() {
			p.lane.UsesAssert = true
		}
		return p.emitWithOperand(c, instruction{opcode: opAssert})
	case "work", "retry", "lock", "unlock":
		return p.parseRequestCommand(c)
	case "shell", "setshell", "!":
		return c.newError(`\%s is not supported: a script starts no process`, c.name)
	case "i", "ir", "include", "include_relative", "copy":
		return c.newError(`\%s is not supported: a script reads no file; give a schema with --setup`, c.name)
	case "startpipeline", "syncpipeline", "endpipeline":
		return c.newError(`\%s is not supported: each statement is timed and scheduled separately`, c.name)
	}
	if p.section != sectionSetup || !slices.Contains(dumpCommandNames, c.name) {
		return c.newError(`unknown command \%.40s%s`, c.name, suggestName(c.name, `\`, commandNames))
	}
	if statement := newConnectStatement(c); statement != nil {
		p.emitInstruction(instruction{Position: c.Position, opcode: opStatement, statement: statement})
	}
	return nil
}

// parseExpression parses the argument. "--" starts a comment only if the whole line is no expression, since pgbench
// reads it as two minus signs.
func (c *command) parseExpression() (*expr.Expression, error) {
	expression, err := expr.Parse(c.argument)
	if err != nil {
		c.trimArgument()
		expression, err = expr.Parse(c.argument)
	}
	return expression, c.source.locateError(err, c.argumentOffset)
}

// locateError converts an error of the expression that starts at offset to an *Error.
func (s *source) locateError(err error, offset int) error {
	if expressionError, ok := errors.AsType[*expr.Error](err); ok {
		return s.getPosition(offset + expressionError.Offset).WrapError(err)
	}
	return err
}

// operandLinker links the expression that starts at offset.
type operandLinker struct {
	*parser
	offset int
}

// AllocateSite numbers the program's random calls.
func (l operandLinker) AllocateSite(offset int) int {
	l.program.siteLines = append(l.program.siteLines, l.getPosition(l.offset+offset).Line)
	return len(l.program.siteLines) - 1
}

func (p *parser) compileOperand(c command, expression *expr.Expression) *operand {
	compiled := &operand{
		text:     strings.Join(strings.Fields(c.argument), " "),
		offset:   c.argumentOffset,
		evaluate: expression.Compile(operandLinker{p, c.argumentOffset}),
		isRandom: expression.IsRandom,
	}
	for _, use := range expression.References {
		compiled.references = append(compiled.references, p.newReference(use.Name, c.argumentOffset+use.Offset))
	}
	return compiled
}

func (p *parser) emitWithOperand(c command, next instruction) error {
	expression, err := c.parseExpression()
	if err == nil {
		next.Position, next.operand = c.Position, p.compileOperand(c, expression)
		p.emitInstruction(next)
	}
	return err
}

func (p *parser) parseSet(c command) error {
	name, position := c.cutWord()
	if name == "" || expr.ScanName(name) != len(name) {
		return position.newError(`expected \set NAME EXPRESSION, with a NAME of letters, digits and '_'`)
	}
	variable := p.newReference(name, position.offset)
	if isReadOnlySlot(variable.slot) {
		return position.newError(":%s is read-only", name)
	}
	return p.emitWithOperand(c, instruction{opcode: opSet, variable: variable})
}

func (p *parser) parseSleep(c command) error {
	c.trimArgument()
	amount, position := c.cutWord()
	unit, _ := c.cutWord()
	if digits := strings.TrimRight(amount, "umsUMS"); unit == "" && !strings.HasPrefix(amount, ":") {
		amount, unit = digits, amount[len(digits):]
	}
	if unit == "" {
		unit = "s"
	}
	duration := sleepUnits[strings.ToLower(unit)]
	isVariable := len(amount) > 1 && amount[0] == ':' && expr.ScanName(amount[1:]) == len(amount)-1
	if duration == 0 || !isVariable && (expr.ParseNumber(amount).Kind() != expr.Int || amount[0] == '-') {
		return position.newError(`expected \sleep AMOUNT [us|ms|s], with a non-negative integer or a variable as AMOUNT`)
	}
	if err := c.checkNoArgument(); err != nil {
		return err
	}
	c.argument, c.argumentOffset = amount, position.offset
	return p.emitWithOperand(c, instruction{opcode: opSleep, unit: duration})
}

func (p *parser) parseRequestCommand(c command) error {
	if p.section != sectionTransaction {
		return c.newError(`\%s belongs in a lane's request, not in a set-up or an invariant`, c.name)
	}
	if c.name == "lock" {
		word, position := c.cutWord()
		strategy := strings.ToLower(word)
		if !slices.Contains(lockStrategies, strategy) {
			return position.newError(`expected \lock STRATEGY KEY, with one of %s; found %.40q`, strings.Join(lockStrategies, ", "), word)
		}
		if p.isReachable() && !slices.Contains(p.lane.LockStrategies, strategy) {
			p.lane.LockStrategies = append(p.lane.LockStrategies, strategy)
		}
		return p.emitWithOperand(c, instruction{opcode: opLock, strategy: strategy})
	}
	opcode := map[string]opcode{"work": opWork, "retry": opRetry, "unlock": opUnlock}[c.name]
	if p.emitInstruction(instruction{Position: c.Position, opcode: opcode}) {
		p.lane.UsesWork = p.lane.UsesWork || opcode == opWork
		p.lane.UsesRetry = p.lane.UsesRetry || opcode == opRetry
	}
	return c.checkNoArgument()
}

// parseCapture attaches \gset to the last of parts, or \aset to all of them.
func (p *parser) parseCapture(c command, parts [][]token) error {
	if parts == nil {
		return c.newError(`\%s must follow an SQL statement`, c.name)
	}
	c.trimArgument()
	prefix, position := c.cutWord()
	if expr.ScanName(prefix) != len(prefix) {
		return position.newError("the prefix must be letters, digits and '_', found %.40q", prefix)
	}
	capture := &capture{prefix: prefix, allowsAnyRow: c.name == "aset"}
	if !capture.allowsAnyRow {
		parts = parts[len(parts)-1:]
	}
	p.checkCount -= len(parts)
	returnsRows := false
	for _, part := range parts {
		returnsRows = capture.inferColumns(part, p.dialect) || returnsRows
	}
	if !returnsRows && !capture.allowsAnyRow {
		return c.newError(`\gset follows a statement that returns no rows; :ROW_COUNT has the number of rows that it matched`)
	}
	if p.isReachable() {
		statementCount := len(parts)
		if p.dialect == Postgres {
			statementCount = 1
		}
		for _, instruction := range p.block.instructions[len(p.block.instructions)-statementCount:] {
			instruction.statement.capture, instruction.statement.NeedsRows = capture, true
		}
	}
	return c.checkNoArgument()
}
