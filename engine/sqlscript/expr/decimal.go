package expr

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// MaxDecimalDigits bounds the length and the exponent of a decimal operand, and so the cost of an operation.
const MaxDecimalDigits = 1000

// toRational converts a finite number. A double counts as its shortest decimal form, so the literal 0.1 is exactly 1/10.
func toRational(v Value) (*big.Rat, error) {
	text := v.text
	switch v.kind {
	case Int:
		return new(big.Rat).SetInt64(v.bits), nil
	case Double:
		text = strconv.FormatFloat(v.getDouble(), 'e', -1, 64)
	}
	exponent := 0
	if index := strings.IndexAny(text, "eE"); index >= 0 {
		exponent, _ = strconv.Atoi(text[index+1:]) // saturates on overflow
	}
	if len(text) > MaxDecimalDigits || exponent > MaxDecimalDigits || exponent < -MaxDecimalDigits {
		return nil, fmt.Errorf("a decimal exceeds the limit of %d digits", MaxDecimalDigits)
	}
	if rational, ok := new(big.Rat).SetString(text); ok {
		return rational, nil
	}
	return nil, v.newTypeError("a finite number")
}

// newDecimal returns a Decimal, or the nearest Double if the decimal expansion does not terminate.
func newDecimal(rational *big.Rat) Value {
	if scale, isExact := rational.FloatPrec(); isExact {
		// The fractional digit keeps SQL from applying integer division to the result.
		return Value{kind: Decimal, text: rational.FloatString(max(scale, 1))}
	}
	double, _ := rational.Float64()
	return NewDouble(double)
}

func roundDecimal(v Value) (int64, error) {
	rational, err := toRational(v)
	if err != nil {
		return 0, err
	}
	floor, remainder := new(big.Int).DivMod(rational.Num(), rational.Denom(), new(big.Int))
	if order := remainder.Lsh(remainder, 1).Cmp(rational.Denom()); order > 0 || order == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	if !floor.IsInt64() {
		return 0, errOverflow
	}
	return floor.Int64(), nil
}
