package sqlscript

import (
	"slices"

	"lockscope/engine/sqlscript/expr"
)

// databaseSet has a flag for each element of databases.
type databaseSet [len(databases)]bool

// conditional is an open \if. It follows both databases, because a branch that only the other database can reach must
// be lexed by that database's rules.
type conditional struct {
	Position
	reachable     databaseSet // can run the current branch
	undecided     databaseSet // can pass over every branch so far
	hasElse       bool
	pendingBranch int   // index of the opBranch that skips the current branch, or -1
	exitJumps     []int // indexes of the opJumps to \endif
}

func (p *parser) getReachableSet() databaseSet {
	if len(p.conditionals) == 0 {
		return databaseSet{true, true}
	}
	return p.conditionals[len(p.conditionals)-1].reachable
}

func (p *parser) getDatabaseIndex() int { return slices.Index(databases[:], p.program.Database) }

func (p *parser) isReachable() bool { return p.getReachableSet()[p.getDatabaseIndex()] }

func (p *parser) parseConditional(c command) error {
	defer p.selectDialect()
	if c.name == "if" {
		if len(p.conditionals) == MaxIfDepth {
			return c.newError(`\if exceeds the limit of %d levels of nesting`, MaxIfDepth)
		}
		p.conditionals = append(p.conditionals, conditional{Position: c.Position, undecided: p.getReachableSet(), pendingBranch: -1})
		return p.startBranch(c)
	}
	if len(p.conditionals) == 0 {
		return c.newError(`\%s has no \if`, c.name)
	}
	open := &p.conditionals[len(p.conditionals)-1]
	if c.name != "endif" {
		if open.hasElse {
			return c.newError(`\%s follows the \else of the \if on line %d`, c.name, open.Line)
		}
		if p.emitInstruction(instruction{Position: c.Position, opcode: opJump}) {
			open.exitJumps = append(open.exitJumps, len(p.block.instructions)-1)
		}
	}
	if open.pendingBranch >= 0 {
		p.block.instructions[open.pendingBranch].target, open.pendingBranch = len(p.block.instructions), -1
	}
	switch c.name {
	case "elif":
		return p.startBranch(c)
	case "else":
		open.reachable, open.hasElse = open.undecided, true
	default:
		for _, index := range open.exitJumps {
			p.block.instructions[index].target = len(p.block.instructions)
		}
		p.conditionals = p.conditionals[:len(p.conditionals)-1]
	}
	return c.checkNoArgument()
}

func (p *parser) startBranch(c command) error {
	expression, err := c.parseExpression()
	if err != nil {
		return err
	}
	open, operand := &p.conditionals[len(p.conditionals)-1], p.compileOperand(c, expression)
	for index, database := range databases {
		isTrue, isConstant := expression.FoldCondition(func(name string) expr.Value {
			if key := Database(getVariableKey(name)); key == MySQL || key == Postgres {
				return expr.NewBool(key == database)
			}
			return expr.Value{}
		})
		open.reachable[index] = open.undecided[index] && (isTrue || !isConstant)
		open.undecided[index] = open.undecided[index] && !isTrue
		if database == p.program.Database && open.reachable[index] && !isConstant {
			open.pendingBranch = len(p.block.instructions)
			p.block.instructions = append(p.block.instructions, instruction{Position: c.Position, opcode: opBranch, operand: operand})
		}
	}
	return nil
}

func (p *parser) selectDialect() {
	index := p.getDatabaseIndex()
	if reachable := p.getReachableSet(); !reachable[index] && reachable[1-index] {
		index = 1 - index
	}
	if p.dialect != databases[index] {
		p.dialect, p.delimiter = databases[index], ";"
	}
}
