package expr

import (
	"fmt"
	"math"
	"strings"
)

type function struct {
	minArity, maxArity int
	apply              operation
	hasSeed            bool         // the last argument defaults to :default_seed
	distribution       Distribution // non-zero for the random functions, which have no apply
}

const maxVariadicArity = 16

var functions = map[string]function{
	"abs":      newFunction(1, computeAbsolute),
	"debug":    newFunction(1, func(arguments []Value) (Value, error) { return arguments[0], nil }),
	"double":   newDoubleFunction(func(x float64) float64 { return x }),
	"exp":      newDoubleFunction(math.Exp),
	"ln":       newDoubleFunction(math.Log),
	"sqrt":     newDoubleFunction(math.Sqrt),
	"int":      newFunction(1, convertToInt),
	"mod":      newFunction(2, newIntegerOperation(computeRemainder)),
	"pi":       newFunction(0, func([]Value) (Value, error) { return NewDouble(math.Pi), nil }),
	"pow":      newFunction(2, computePower),
	"power":    newFunction(2, computePower),
	"least":    newExtremumFunction(-1),
	"greatest": newExtremumFunction(1),

	"hash":         newHashFunction(hashMurmur2),
	"hash_murmur2": newHashFunction(hashMurmur2),
	"hash_fnv1a":   newHashFunction(hashFNV1a),
	"permute":      {minArity: 2, maxArity: 3, hasSeed: true, apply: applyPermute},

	"random":             {minArity: 2, maxArity: 2, distribution: Uniform},
	"random_exponential": {minArity: 3, maxArity: 3, distribution: Exponential},
	"random_gaussian":    {minArity: 3, maxArity: 3, distribution: Gaussian},
	"random_zipfian":     {minArity: 3, maxArity: 3, distribution: Zipfian},
}

func (f function) describeArity() string {
	switch {
	case f.minArity != f.maxArity:
		return fmt.Sprintf("%d to %d arguments", f.minArity, f.maxArity)
	case f.minArity == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", f.minArity)
}

func newFunction(arity int, apply operation) function {
	return function{minArity: arity, maxArity: arity, apply: apply}
}

func newDoubleFunction(compute func(float64) float64) function {
	return newFunction(1, func(arguments []Value) (Value, error) {
		argument, err := arguments[0].toDouble()
		return NewDouble(compute(argument)), err
	})
}

func newHashFunction(hash func(value, seed uint64) uint64) function {
	return function{minArity: 1, maxArity: 2, hasSeed: true, apply: newIntegerOperation(func(value, seed int64) (int64, error) {
		return int64(hash(uint64(value), uint64(seed))), nil
	})}
}

// newExtremumFunction returns least for a direction of -1, and greatest for 1.
func newExtremumFunction(direction int) function {
	return function{minArity: 1, maxArity: maxVariadicArity, apply: func(arguments []Value) (Value, error) {
		kind, err := promoteNumbers(arguments)
		if err != nil {
			return Value{}, err
		}
		for index := 1; index < len(arguments); index++ {
			order, err := compareNumbers(arguments[index-1 : index+1])
			if err != nil {
				return Value{}, err
			}
			if order == direction {
				arguments[index] = arguments[index-1]
			}
		}
		switch extremum := arguments[len(arguments)-1]; {
		case extremum.kind == kind:
			return extremum, nil
		case kind == Double:
			double, err := extremum.toDouble()
			return NewDouble(double), err
		default:
			rational, err := toRational(extremum)
			if err != nil {
				return Value{}, err
			}
			return newDecimal(rational), nil
		}
	}}
}

func convertToInt(arguments []Value) (Value, error) {
	integer, err := arguments[0].ToInt()
	return NewInt(integer), err
}

func computePower(arguments []Value) (Value, error) {
	base, exponent, err := convertPair(arguments, Value.toDouble)
	return NewDouble(math.Pow(base, exponent)), err
}

func computeAbsolute(arguments []Value) (Value, error) {
	kind, err := promoteNumbers(arguments)
	value := arguments[0]
	switch {
	case kind == Decimal:
		value.text = strings.TrimPrefix(value.text, "-")
	case kind == Double && value.getDouble() < 0:
		value = NewDouble(-value.getDouble())
	case kind == Int && value.bits < 0:
		value.bits = -value.bits // the smallest integer is unchanged, as in pgbench
	}
	return value, err
}

func applyPermute(arguments []Value) (Value, error) {
	value, size, err := convertPair(arguments, Value.ToInt)
	if err != nil {
		return Value{}, err
	}
	if size <= 0 {
		return Value{}, fmt.Errorf("the size of permute must be greater than 0, found %d", size)
	}
	seed, err := arguments[2].ToInt()
	return NewInt(int64(permuteIndex(uint64(value), uint64(size), uint64(seed)))), err
}
