// Package expr implements pgbench's expression language. An expression is parsed once and compiled to closures over
// variable slots, so evaluation allocates only for decimal arithmetic and errors.
package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of Value. Decimal and Text have no literals: they come from the server or from the command line.
const (
	Unset Kind = iota // the zero Value: a variable that has not been assigned
	Null
	Bool
	Int
	Double
	Decimal
	Text
)

// Value is an immutable, comparable value of a variable or an expression.
type Value struct {
	kind Kind
	bits int64 // Bool, Int, or the IEEE 754 bits of a Double
	text string
}

var errOverflow = errors.New("the result is out of range for a 64-bit integer")

// NewNull returns NULL.
func NewNull() Value { return Value{kind: Null} }

// NewInt returns an integer.
func NewInt(value int64) Value { return Value{kind: Int, bits: value} }

// NewDouble returns a double.
func NewDouble(value float64) Value { return Value{kind: Double, bits: int64(math.Float64bits(value))} }

// NewText returns text, which is quoted in SQL even if it consists of digits.
func NewText(value string) Value { return Value{kind: Text, text: value} }

// NewBool returns a boolean.
func NewBool(value bool) Value {
	if value {
		return Value{kind: Bool, bits: 1}
	}
	return Value{kind: Bool}
}

// ParseNumber converts the text of a numeric column to an Int or an exact Decimal. Anything else, such as NaN, is Text.
func ParseNumber(text string) Value {
	digits := text
	if digits != "" && (digits[0] == '-' || digits[0] == '+') {
		digits = digits[1:]
	}
	length, isInteger := scanNumber(digits)
	if length == 0 || length != len(digits) {
		return NewText(text)
	}
	if isInteger {
		if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
			return NewInt(integer)
		}
	}
	return Value{kind: Decimal, text: strings.TrimPrefix(text, "+")}
}

// ParseValue converts untyped text, such as that of -D NAME=VALUE, to NULL, a boolean, a number or Text.
func ParseValue(text string) Value {
	switch strings.ToLower(text) {
	case "null":
		return NewNull()
	case "true", "false":
		return NewBool(strings.EqualFold(text, "true"))
	}
	return ParseNumber(text)
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// String returns the value for display. Text is neither quoted nor escaped.
func (v Value) String() string {
	if v.kind == Text || v.kind == Decimal {
		return v.text
	}
	return string(v.AppendTo(nil))
}

// AppendTo appends String to buffer. A double has 15 significant digits, as in pgbench.
func (v Value) AppendTo(buffer []byte) []byte {
	switch v.kind {
	case Null:
		return append(buffer, "NULL"...)
	case Bool:
		return strconv.AppendBool(buffer, v.bits != 0)
	case Int:
		return strconv.AppendInt(buffer, v.bits, 10)
	case Double:
		if math.IsInf(v.getDouble(), 1) {
			return append(buffer, "Infinity"...)
		} else if math.IsInf(v.getDouble(), -1) {
			return append(buffer, "-Infinity"...)
		}
		return strconv.AppendFloat(buffer, v.getDouble(), 'g', 15, 64)
	}
	return append(buffer, v.text...)
}

// NeedsQuotes reports whether SQL can express the value only as a string literal: text, NaN and the infinities.
func (v Value) NeedsQuotes() bool {
	return v.kind == Text || v.kind == Double && !isFinite(v.getDouble())
}

// ToCondition converts the value as \if does: NULL, false and zero are false.
func (v Value) ToCondition() (bool, error) {
	switch v = v.coerceText(); v.kind {
	case Null, Bool, Int:
		return v.bits != 0, nil
	case Double, Decimal:
		double, err := v.toDouble()
		return double != 0, err
	}
	return false, v.newTypeError("a condition")
}

// ToInt converts a number to an integer, rounding half to even.
func (v Value) ToInt() (int64, error) {
	switch v = v.coerceText(); v.kind {
	case Int:
		return v.bits, nil
	case Decimal:
		return roundDecimal(v)
	case Double:
		if rounded := math.RoundToEven(v.getDouble()); rounded >= -(1<<63) && rounded < 1<<63 {
			return int64(rounded), nil
		}
		return 0, errOverflow
	}
	return 0, v.newTypeError("a number")
}

func (v Value) toDouble() (float64, error) {
	switch v = v.coerceText(); v.kind {
	case Int:
		return float64(v.bits), nil
	case Double:
		return v.getDouble(), nil
	case Decimal:
		double, err := strconv.ParseFloat(v.text, 64)
		if err != nil {
			return 0, fmt.Errorf("%.40s is out of range for a double", v.text)
		}
		return double, nil
	}
	return 0, v.newTypeError("a number")
}

func (v Value) toBool() (bool, error) {
	if v = v.coerceText(); v.kind != Bool {
		return false, v.newTypeError("a boolean")
	}
	return v.bits != 0, nil
}

func (v Value) getDouble() float64 { return math.Float64frombits(uint64(v.bits)) }

// coerceText reads text as a number or a boolean where it is one, because pgbench's variables are untyped.
func (v Value) coerceText() Value {
	if v.kind != Text {
		return v
	}
	return parseOperand(v.text)
}

func parseOperand(text string) Value {
	switch strings.ToLower(text) {
	case "t", "true", "y", "yes", "on":
		return NewBool(true)
	case "f", "false", "n", "no", "off":
		return NewBool(false)
	}
	if number := ParseNumber(strings.TrimSpace(text)); number.kind != Text {
		return number
	}
	return NewText(text)
}

func (v Value) newTypeError(expected string) error {
	if v.kind == Text {
		return fmt.Errorf("expected %s, found the text %.40q", expected, v.text)
	}
	return fmt.Errorf("expected %s, found %.40s", expected, v)
}

func isFinite(value float64) bool { return !math.IsInf(value, 0) && !math.IsNaN(value) }
