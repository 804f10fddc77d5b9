package sqlscript

import (
	"fmt"
	"slices"
	"strings"
)

// maxTrackedConditions bounds the analysis to 3^4 combinations of known results.
const maxTrackedConditions = 4

// pathState is what the flow analysis distinguishes about the paths that reach an instruction.
type pathState struct {
	transactionState
	// Bit i is set if tracked condition i is known to be true, or false. So "\if :x BEGIN … \if :x COMMIT" is accepted.
	knownTrue, knownFalse uint8
}

// path is a pathState with one example of how it is reached, for the error message.
type path struct {
	pathState
	begin       *Statement // that opened the transaction
	branch      *instruction
	branchTaken bool
}

// analyseFlow checks that no path leaves a transaction open and that each \unlock follows a \lock. It reports whether
// every path runs at most one transaction.
func analyseFlow(b *block) (isSingleTransaction bool, err error) {
	conditions := findRepeatedConditions(b)
	paths := make([][]path, len(b.instructions)+1)
	paths[0] = []path{{}}
	addPath := func(index int, next path) {
		if !slices.ContainsFunc(paths[index], func(other path) bool { return other.pathState == next.pathState }) {
			paths[index] = append(paths[index], next)
		}
	}
	isSingleTransaction, hasLock := true, false
	for index := range b.instructions {
		instruction := &b.instructions[index]
		if hasLock = hasLock || instruction.opcode == opLock; instruction.opcode == opUnlock && !hasLock {
			return false, instruction.newError(`\unlock has no \lock before it`)
		}
		tested, invalidated := getConditionMasks(conditions, instruction)
		for _, current := range paths[index] {
			current.knownTrue, current.knownFalse = current.knownTrue&^invalidated, current.knownFalse&^invalidated
			switch instruction.opcode {
			case opRetry:
			case opJump:
				addPath(instruction.target, current)
			case opBranch:
				taken, skipped := current, current
				taken.branch, taken.branchTaken, taken.knownTrue = instruction, true, current.knownTrue|tested
				skipped.branch, skipped.branchTaken, skipped.knownFalse = instruction, false, current.knownFalse|tested
				if current.knownFalse&tested == 0 {
					addPath(index+1, taken)
				}
				if current.knownTrue&tested == 0 {
					addPath(instruction.target, skipped)
				}
			case opStatement:
				current.applyStatement(instruction.statement)
				isSingleTransaction = isSingleTransaction && current.count <= 1
				fallthrough
			default:
				addPath(index+1, current)
			}
		}
		paths[index] = nil
	}
	for _, final := range paths[len(b.instructions)] {
		if final.isOpen {
			return false, final.newOpenTransactionError()
		}
	}
	return isSingleTransaction, nil
}

func (p *path) applyStatement(statement *Statement) {
	p.applyEffects(statement.effects)
	p.isDeclined = false // irrelevant here, and it would double the states
	if slices.Contains(statement.effects, effectBegin) {
		p.begin, p.branch = statement, nil
	}
}

func (p *path) newOpenTransactionError() error {
	condition := ""
	if p.branch != nil {
		condition = fmt.Sprintf(" when the condition on line %d is %t", p.branch.Line, p.branchTaken)
	}
	return p.begin.newError("the transaction is left open%s; end it with COMMIT or ROLLBACK", condition)
}

// findRepeatedConditions returns the conditions that guard the start or end of a transaction, and occur twice.
func findRepeatedConditions(b *block) (conditions []*operand) {
	// boundaryCounts[i] is the number of statements before instruction i that start or end a transaction.
	boundaryCounts := make([]int, len(b.instructions)+1)
	occurrenceCounts := map[string]int{}
	for index, instruction := range b.instructions {
		boundaryCounts[index+1] = boundaryCounts[index]
		if instruction.opcode == opStatement && slices.ContainsFunc(instruction.statement.effects, func(e effect) bool { return e >= effectBegin }) {
			boundaryCounts[index+1]++
		} else if instruction.opcode == opBranch && !instruction.operand.isRandom {
			occurrenceCounts[getConditionKey(instruction.operand)]++
		}
	}
	for index, instruction := range b.instructions {
		if instruction.opcode != opBranch || len(conditions) == maxTrackedConditions {
			continue
		}
		end := instruction.target
		if last := b.instructions[end-1]; last.opcode == opJump { // include the \else branch
			end = max(end, last.target)
		}
		if key := getConditionKey(instruction.operand); occurrenceCounts[key] > 1 && boundaryCounts[end] > boundaryCounts[index] {
			conditions, occurrenceCounts[key] = append(conditions, instruction.operand), 0
		}
	}
	return conditions
}

func getConditionKey(condition *operand) string { return strings.ReplaceAll(condition.text, " ", "") }

// getConditionMasks returns the bits of the conditions that an instruction tests, and of those that it may change.
func getConditionMasks(conditions []*operand, instruction *instruction) (tested, invalidated uint8) {
	for index, condition := range conditions {
		if instruction.opcode == opBranch && getConditionKey(instruction.operand) == getConditionKey(condition) {
			tested |= 1 << index
		}
		if slices.ContainsFunc(condition.references, instruction.mayAssign) {
			invalidated |= 1 << index
		}
	}
	return tested, invalidated
}

func (i *instruction) mayAssign(variable reference) bool {
	switch i.opcode {
	case opSet:
		return i.variable.slot == variable.slot
	case opStatement:
		captured := newVariableSet()
		captured.addCapture(i.statement, nil)
		return variable.slot == slotRowCount || variable.slot == slotRowCountAlias || captured.containsName(variable.name)
	}
	return false
}
