package sqlscript

import (
	"time"

	"lockscope/engine/sqlscript/expr"
)

type opcode uint8

const (
	opStatement opcode = iota
	opSet
	opBranch // jumps to target if the condition is false
	opJump
	opSleep
	opWork
	opRetry
	opLock
	opUnlock
	opAssert
)

// block is the code of one section. Its jumps go forwards only, so a request runs each instruction at most once.
type block struct {
	instructions []instruction
}

type instruction struct {
	Position
	opcode    opcode
	statement *Statement
	operand   *operand
	target    int           // opBranch, opJump
	variable  reference     // opSet
	unit      time.Duration // opSleep
	strategy  string        // opLock
}

// operand is the compiled expression of a command.
type operand struct {
	text       string
	offset     int // of text, in the source
	evaluate   expr.Evaluator
	references []reference
	isRandom   bool
}

// getReferences returns the variables that the instruction reads.
func (i *instruction) getReferences() []reference {
	switch {
	case i.statement != nil:
		return i.statement.references
	case i.operand != nil:
		return i.operand.references
	}
	return nil
}
