package sqlscript

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"lockscope/engine/sqlscript/expr"
)

// interpreter runs blocks over one set of variables.
type interpreter struct {
	program     *Program
	executor    Executor
	host        Host // nil in a set-up or an invariant
	environment expr.Environment
	draws       drawLog
	buffer      []byte

	line            int
	transaction     transactionState
	locks           []Lock // in order of acquisition; a repeated lock occurs again
	isAliasAssigned bool   // see slotRowCountAlias

	isInvariant   bool
	offendingRows *Result
}

func (in *interpreter) runBlock(b *block) Outcome {
	in.transaction = transactionState{}
	outcome := in.runInstructions(b.instructions)
	// A failed statement may have opened a transaction before its error.
	if in.transaction.isOpen || outcome.Statement != nil && slices.Contains(outcome.Statement.effects, effectBegin) {
		outcome.CleanupErr = in.executor.Rollback()
		in.transaction.isOpen = false
	}
	for len(in.locks) > 0 {
		outcome.CleanupErr = errors.Join(outcome.CleanupErr, in.releaseLock())
	}
	return outcome
}

func (in *interpreter) runInstructions(instructions []instruction) Outcome {
	for index := 0; index < len(instructions) && in.offendingRows == nil; {
		instruction := &instructions[index]
		index, in.line = index+1, instruction.Line
		var err error
		switch instruction.opcode {
		case opStatement:
			err = in.executeStatement(instruction.statement)
		case opJump:
			index = instruction.target
		case opRetry:
			return Outcome{Status: RetryRequested, Line: in.line}
		case opBranch, opAssert:
			var isTrue bool
			if isTrue, err = evaluateOperand(in, instruction, expr.Value.ToCondition); err != nil || isTrue {
				break
			}
			if instruction.opcode == opAssert {
				return Outcome{Status: AssertionFailed, Line: in.line, Assertion: in.describeAssertion(instruction)}
			}
			index = instruction.target
		default:
			err = in.executeCommand(instruction)
		}
		if err != nil {
			if _, hasPosition := err.(*Error); !hasPosition { //nolint:errorlint // only the outermost error is reported
				err = instruction.WrapError(err)
			}
			return Outcome{Status: Failed, Line: in.line, Err: err, Statement: instruction.statement}
		}
	}
	if in.transaction.isDeclined {
		return Outcome{Status: Declined}
	}
	return Outcome{Status: Committed}
}

func evaluateOperand[T any](in *interpreter, instruction *instruction, convert func(expr.Value) (T, error)) (result T, err error) {
	value, err := instruction.operand.evaluate(&in.environment)
	if err != nil {
		return result, instruction.source.locateError(err, instruction.operand.offset)
	}
	return convert(value)
}

func (in *interpreter) executeCommand(instruction *instruction) error {
	switch instruction.opcode {
	case opSet:
		value, err := evaluateOperand(in, instruction, func(value expr.Value) (expr.Value, error) { return value, nil })
		if err == nil {
			in.assignVariable(instruction.variable.slot, value)
		}
		return err
	case opSleep:
		amount, err := evaluateOperand(in, instruction, expr.Value.ToInt)
		if err != nil {
			return err
		}
		return in.executor.Sleep(time.Duration(min(max(amount, 0), int64(math.MaxInt64/instruction.unit))) * instruction.unit)
	case opWork:
		return in.host.Work()
	case opLock:
		key, err := evaluateOperand(in, instruction, expr.Value.ToInt)
		if err != nil {
			return err
		}
		return in.acquireLock(Lock{instruction.strategy, key})
	default:
		return in.releaseLock()
	}
}

func (in *interpreter) acquireLock(lock Lock) error {
	if !slices.Contains(in.locks, lock) {
		if err := in.host.Lock(lock); err != nil {
			return err
		}
	}
	in.locks = append(in.locks, lock)
	return nil
}

// releaseLock undoes the most recent \lock, if there is one.
func (in *interpreter) releaseLock() error {
	if len(in.locks) == 0 {
		return nil
	}
	lock := in.locks[len(in.locks)-1]
	if in.locks = in.locks[:len(in.locks)-1]; slices.Contains(in.locks, lock) {
		return nil
	}
	return in.host.Unlock(lock)
}

func (in *interpreter) assignVariable(slot int, value expr.Value) {
	in.environment.Variables[slot] = value
	in.isAliasAssigned = in.isAliasAssigned || slot == slotRowCountAlias
}

func (in *interpreter) describeAssertion(instruction *instruction) *Assertion {
	assertion := &Assertion{Position: instruction.Position, Text: instruction.operand.text}
	for _, reference := range instruction.operand.references {
		variable := Variable{reference.name, in.environment.Variables[reference.slot]}
		if variable.Value.Kind() != expr.Unset && !slices.Contains(assertion.Variables, variable) {
			assertion.Variables = append(assertion.Variables, variable)
		}
	}
	return assertion
}

func (in *interpreter) executeStatement(statement *Statement) (err error) {
	sql := statement.Text
	if len(statement.references) > 0 {
		if in.buffer, err = statement.appendSQL(in.buffer[:0], in.environment.Variables, in.program.Database); err != nil {
			return err
		}
		sql = string(in.buffer)
	}
	results, err := in.executor.Execute(statement, sql)
	if err != nil {
		return err
	}
	in.transaction.applyEffects(statement.effects)
	if len(results) != statement.PartCount {
		return fmt.Errorf("expected %d results, found %d", statement.PartCount, len(results))
	}
	last := &results[len(results)-1]
	if in.environment.Variables[slotRowCount] = expr.NewInt(last.RowCount); !in.isAliasAssigned {
		in.environment.Variables[slotRowCountAlias] = expr.NewInt(last.RowCount)
	}
	for index := range results {
		if err := in.consumeResult(statement, &results[index], index == len(results)-1); err != nil {
			return err
		}
	}
	return nil
}

func (in *interpreter) consumeResult(statement *Statement, result *Result, isLast bool) error {
	capture := statement.capture
	isCaptured := capture != nil && (isLast || capture.allowsAnyRow)
	switch {
	case in.isInvariant && !isCaptured:
		if result.RowCount > 0 && in.offendingRows == nil {
			in.offendingRows = &Result{RowCount: result.RowCount, Columns: slices.Clone(result.Columns)}
			for _, row := range result.Rows[:min(len(result.Rows), MaxViolationRows)] {
				in.offendingRows.Rows = append(in.offendingRows.Rows, slices.Clone(row))
			}
		}
	case result.RowCount > MaxRows && (isLast && statement.Kind == KindQuery || len(result.Rows) > 0):
		return fmt.Errorf("the statement exceeds the limit of %d returned rows", MaxRows)
	case !isCaptured:
	case len(result.Rows) != 1 && !capture.allowsAnyRow:
		return fmt.Errorf(`\gset expected one row, found %d; \aset accepts any number, and :ROW_COUNT has the count`, len(result.Rows))
	case len(result.Rows) > 0:
		for index, value := range result.Rows[len(result.Rows)-1] {
			in.buffer = appendLowerCase(appendLowerCase(in.buffer[:0], capture.prefix), result.Columns[index])
			if slot, isUsed := in.program.slots[string(in.buffer)]; isUsed && !isReadOnlySlot(slot) {
				in.assignVariable(slot, value)
			}
		}
	}
	return nil
}
