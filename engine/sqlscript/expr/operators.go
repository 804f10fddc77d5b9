package expr

import (
	"cmp"
	"errors"
	"math"
	"math/big"
)

// operation computes a result from arguments, none of which is NULL.
type operation func(arguments []Value) (Value, error)

var errDivisionByZero = errors.New("division by zero")

var operators = map[string]operation{
	"+":  newArithmetic(addIntegers, func(a, b float64) float64 { return a + b }, (*big.Rat).Add),
	"-":  subtractNumbers,
	"*":  newArithmetic(multiplyIntegers, func(a, b float64) float64 { return a * b }, (*big.Rat).Mul),
	"/":  newArithmetic(divideIntegers, func(a, b float64) float64 { return a / b }, divideRationals),
	"%":  newIntegerOperation(computeRemainder),
	"&":  newIntegerOperation(func(a, b int64) (int64, error) { return a & b, nil }),
	"|":  newIntegerOperation(func(a, b int64) (int64, error) { return a | b, nil }),
	"#":  newIntegerOperation(func(a, b int64) (int64, error) { return a ^ b, nil }),
	"<<": newIntegerOperation(func(a, b int64) (int64, error) { return a << (b & 63), nil }),
	">>": newIntegerOperation(func(a, b int64) (int64, error) { return a >> (b & 63), nil }),
	"=":  newEquality(true),
	"<>": newEquality(false),
	"!=": newEquality(false),
	"<":  newComparison(func(order int) bool { return order == -1 }),
	"<=": newComparison(func(order int) bool { return order == -1 || order == 0 }),
	">":  newComparison(func(order int) bool { return order == 1 }),
	">=": newComparison(func(order int) bool { return order == 1 || order == 0 }),
	"not": func(arguments []Value) (Value, error) {
		isTrue, err := arguments[0].toBool()
		return NewBool(!isTrue), err
	},
}

var subtractNumbers = newArithmetic(subtractIntegers, func(a, b float64) float64 { return a - b }, (*big.Rat).Sub)

// promoteNumbers converts text arguments to numbers in place, and returns the kind in which to compute.
func promoteNumbers(arguments []Value) (Kind, error) {
	kind, isAllFinite := Int, true
	for index := range arguments {
		argument := arguments[index].coerceText()
		if argument.kind < Int || argument.kind > Decimal {
			return 0, arguments[index].newTypeError("a number")
		}
		arguments[index], kind = argument, max(kind, argument.kind)
		isAllFinite = isAllFinite && (argument.kind != Double || isFinite(argument.getDouble()))
	}
	if !isAllFinite {
		return Double, nil
	}
	return kind, nil
}

func convertPair[T any](arguments []Value, convert func(Value) (T, error)) (left, right T, err error) {
	if left, err = convert(arguments[0]); err == nil {
		right, err = convert(arguments[1])
	}
	return left, right, err
}

func newArithmetic(
	onIntegers func(a, b int64) (int64, error),
	onDoubles func(a, b float64) float64,
	onRationals func(result, a, b *big.Rat) *big.Rat,
) operation {
	return func(arguments []Value) (Value, error) {
		switch kind, err := promoteNumbers(arguments); kind {
		case Int:
			result, err := onIntegers(arguments[0].bits, arguments[1].bits)
			return NewInt(result), err
		case Double:
			left, right, err := convertPair(arguments, Value.toDouble)
			return NewDouble(onDoubles(left, right)), err
		case Decimal:
			left, right, err := convertPair(arguments, toRational)
			if err != nil {
				return Value{}, err
			}
			if onRationals(left, left, right) == nil {
				return Value{}, errDivisionByZero
			}
			return newDecimal(left), nil
		default:
			return Value{}, err
		}
	}
}

func newIntegerOperation(compute func(a, b int64) (int64, error)) operation {
	return func(arguments []Value) (Value, error) {
		left, right, err := convertPair(arguments, Value.ToInt)
		if err != nil {
			return Value{}, err
		}
		result, err := compute(left, right)
		return NewInt(result), err
	}
}

// unordered is the result of comparing with NaN.
const unordered = 2

// compareNumbers returns -1, 0, 1 or unordered for a pair of arguments.
func compareNumbers(arguments []Value) (int, error) {
	switch kind, err := promoteNumbers(arguments); kind {
	case Int:
		return cmp.Compare(arguments[0].bits, arguments[1].bits), nil
	case Double:
		left, right, err := convertPair(arguments, Value.toDouble)
		if math.IsNaN(left) || math.IsNaN(right) {
			return unordered, err
		}
		return cmp.Compare(left, right), err
	case Decimal:
		left, right, err := convertPair(arguments, toRational)
		if err != nil {
			return 0, err
		}
		return left.Cmp(right), nil
	default:
		return 0, err
	}
}

func newComparison(isSatisfied func(order int) bool) operation {
	return func(arguments []Value) (Value, error) {
		order, err := compareNumbers(arguments)
		return NewBool(isSatisfied(order)), err
	}
}

// newEquality compares two texts by their bytes, and anything else as numbers.
func newEquality(resultIfEqual bool) operation {
	return func(arguments []Value) (Value, error) {
		if arguments[0].kind == Text && arguments[1].kind == Text {
			return NewBool((arguments[0] == arguments[1]) == resultIfEqual), nil
		}
		order, err := compareNumbers(arguments)
		return NewBool((order == 0) == resultIfEqual), err
	}
}

func addIntegers(a, b int64) (int64, error) {
	if sum := a + b; (sum > a) == (b > 0) {
		return sum, nil
	}
	return 0, errOverflow
}

func subtractIntegers(a, b int64) (int64, error) {
	if difference := a - b; (difference < a) == (b > 0) {
		return difference, nil
	}
	return 0, errOverflow
}

func multiplyIntegers(a, b int64) (int64, error) {
	if product := a * b; a == 0 || product/a == b && (a != -1 || b != math.MinInt64) {
		return product, nil
	}
	return 0, errOverflow
}

func divideIntegers(a, b int64) (int64, error) {
	switch {
	case b == 0:
		return 0, errDivisionByZero
	case b == -1 && a == math.MinInt64:
		return 0, errOverflow
	}
	return a / b, nil
}

// divideRationals returns nil if b is zero.
func divideRationals(result, a, b *big.Rat) *big.Rat {
	if b.Sign() == 0 {
		return nil
	}
	return result.Quo(a, b)
}

func computeRemainder(a, b int64) (int64, error) {
	if b == 0 {
		return 0, errDivisionByZero
	}
	return a % b, nil
}
