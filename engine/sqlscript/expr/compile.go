package expr

import "fmt"

// Environment is the state that compiled expressions read. It serves one goroutine.
type Environment struct {
	Variables []Value // indexed by slot
	Random    Source
	stack     []Value // arguments of the calls in progress
}

// Evaluator is a compiled expression. It is safe for concurrent use with distinct environments. The error is an *Error.
type Evaluator func(*Environment) (Value, error)

// Linker resolves an expression's variables and random calls at compile time.
type Linker interface {
	// ResolveSlot returns the index of a variable in Environment.Variables.
	ResolveSlot(name string) int
	// AllocateSite returns the Draw.Site of the random call at a byte offset.
	AllocateSite(offset int) int
}

// Compile converts the expression to closures.
func (e *Expression) Compile(linker Linker) Evaluator { return compileNode(e.root, linker) }

// FoldCondition returns the expression's truth value if constants determine it. getConstant returns the zero Value for
// a variable that is not constant.
func (e *Expression) FoldCondition(getConstant func(name string) Value) (isTrue, isConstant bool) {
	return foldCondition(e.root, getConstant)
}

func foldCondition(n *node, getConstant func(string) Value) (isTrue, isConstant bool) {
	if n.operator == "and" || n.operator == "or" {
		left, isLeftConstant := foldCondition(n.operands[0], getConstant)
		right, isRightConstant := foldCondition(n.operands[1], getConstant)
		if n.operator == "and" && (isLeftConstant && !left || isRightConstant && !right) {
			return false, true
		}
		// A left operand of NULL makes the result NULL, so only the left operand can decide OR.
		if n.operator == "or" && isLeftConstant && left {
			return true, true
		}
		if !isLeftConstant || !isRightConstant {
			return false, false
		}
		if n.operator == "and" || !right {
			return right, true
		}
	}
	linker := constantLinker{getConstant: getConstant}
	evaluate := compileNode(n, &linker)
	if linker.isRandom {
		return false, false
	}
	value, err := evaluate(&Environment{Variables: linker.values})
	if err != nil {
		return false, false
	}
	isTrue, err = value.ToCondition()
	return isTrue, err == nil
}

type constantLinker struct {
	getConstant func(string) Value
	values      []Value
	isRandom    bool
}

func (l *constantLinker) ResolveSlot(name string) int {
	l.values = append(l.values, l.getConstant(name))
	return len(l.values) - 1
}

func (l *constantLinker) AllocateSite(int) int {
	l.isRandom = true
	return 0
}

func (n *node) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return &Error{n.offset, err.Error()}
}

func compileNode(n *node, linker Linker) Evaluator {
	operands := make([]Evaluator, len(n.operands))
	for index, operand := range n.operands {
		operands[index] = compileNode(operand, linker)
	}
	switch n.operator {
	case operatorConstant:
		return func(*Environment) (Value, error) { return n.value, nil }
	case operatorVariable:
		slot := linker.ResolveSlot(n.name)
		return func(environment *Environment) (Value, error) {
			if value := environment.Variables[slot]; value.kind != Unset {
				return value, nil
			}
			return Value{}, n.wrapError(NewUnsetError(n.name))
		}
	case "and", "or":
		return compileLogical(n, operands)
	case "case":
		return compileCase(n, operands)
	case "is":
		return func(environment *Environment) (Value, error) {
			value, err := operands[0](environment)
			return NewBool(value.coerceText() == n.operands[1].value), err
		}
	}
	definition, isFunction := functions[n.operator]
	if !isFunction {
		definition.apply = operators[n.operator]
	}
	site := 0
	if definition.distribution != 0 {
		site = linker.AllocateSite(n.offset)
	}
	return compileCall(n, operands, definition, site)
}

// NewUnsetError returns the error for reading a variable that has no value.
func NewUnsetError(name string) error {
	return fmt.Errorf("variable :%s has no value: no command that assigns it has run", name)
}

// compileCall evaluates every operand, and returns NULL if any is NULL.
func compileCall(n *node, operands []Evaluator, definition function, site int) Evaluator {
	return func(environment *Environment) (result Value, err error) {
		base, hasNull := len(environment.stack), false
		for _, operand := range operands {
			value, err := operand(environment)
			if err != nil {
				environment.stack = environment.stack[:base]
				return Value{}, err
			}
			hasNull = hasNull || value.kind == Null
			environment.stack = append(environment.stack, value)
		}
		arguments := environment.stack[base:]
		environment.stack = environment.stack[:base]
		switch {
		case hasNull:
			result = NewNull()
		case definition.distribution != 0:
			result, err = drawValue(environment.Random, definition.distribution, site, arguments)
		default:
			result, err = definition.apply(arguments)
		}
		return result, n.wrapError(err)
	}
}

// compileLogical short-circuits. As in pgbench, and unlike SQL, a left operand of NULL always gives NULL.
func compileLogical(n *node, operands []Evaluator) Evaluator {
	decidingValue := n.operator == "or"
	return func(environment *Environment) (Value, error) {
		for _, operand := range operands {
			value, err := operand(environment)
			if err != nil || value.kind == Null {
				return value, err
			}
			if isTrue, err := value.toBool(); err != nil || isTrue == decidingValue {
				return NewBool(isTrue), n.wrapError(err)
			}
		}
		return NewBool(!decidingValue), nil
	}
}

func compileCase(n *node, operands []Evaluator) Evaluator {
	return func(environment *Environment) (Value, error) {
		for index := 0; index+1 < len(operands); index += 2 {
			condition, err := operands[index](environment)
			if err != nil {
				return Value{}, err
			}
			if isTrue, err := condition.ToCondition(); err != nil {
				return Value{}, n.wrapError(err)
			} else if isTrue {
				return operands[index+1](environment)
			}
		}
		return operands[len(operands)-1](environment)
	}
}
