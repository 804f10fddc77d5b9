package expr

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lockscope/tests/proptest"
)

type samplingSource struct{ generator *rand.Rand }

func (s samplingSource) DrawValue(draw Draw) int64 { return draw.SampleValue(s.generator) }

func evaluateText(text string, variables map[string]Value) (Value, error) {
	expression, err := Parse(text)
	if err != nil {
		return Value{}, err
	}
	linker := constantLinker{getConstant: func(name string) Value { return variables[name] }}
	evaluate := expression.Compile(&linker)
	return evaluate(&Environment{Variables: linker.values, Random: samplingSource{rand.New(rand.NewPCG(1, 1))}})
}

var serverValues = map[string]Value{
	"price": ParseNumber("12345678901234567.89"), "tenth": ParseNumber("0.10"), "half": ParseNumber("-2.5"),
	"unsigned": ParseNumber("18446744073709551615"), "huge": ParseNumber("1e999999999"),
	"code": NewText("007"), "name": NewText("ann"), "flag": NewText("t"),
}

func TestEvaluation(t *testing.T) {
	for text, expected := range map[string]string{
		"1 + 2 * 3": "7", "7 / 2": "3", "int(2.5)": "2", "int(2.7)": "3", "1 | 2 << 1": "6", "~1 + 1": "-3", "1 / 3.0": "0.333333333333333",
		"not 1 = 2 and true": "true", "null or true": "NULL", "hash(10, 5432)": "-5817877081768721676",
		"hash_fnv1a(10, 5432)": "-7793829335365542153", "random_zipfian(4, 4, 0.99)": "4",
		":price": "12345678901234567.89", ":price - 0.1": "12345678901234567.79", "-:price * 100": "-1234567890123456789.0",
		":tenth + :tenth + :tenth = 0.3": "true", ":price > 12345678901234567": "true", ":tenth / 8": "0.0125",
		":tenth / 3": "0.0333333333333333", "int(:half)": "-2", "int(:half - 1)": "-4", "int(:price)": "12345678901234568",
		"abs(:half)": "2.5", "greatest(:price, 1)": "12345678901234567.89", "least(:price, 1)": "1.0",
		":unsigned - 1": "18446744073709551614.0", ":code": "007", ":code + 1": "8", ":code = 7": "true", ":name = :name": "true",
		":name <> :code": "true", ":flag and true": "true", ":flag is true": "true", ":name is null": "false",
	} {
		if actual, err := evaluateText(text, serverValues); err != nil || actual.String() != expected {
			t.Errorf("%s = %v, %v; expected %s", text, actual, err, expected)
		}
	}
}

func TestErrorsHaveOffsets(t *testing.T) {
	for text, expected := range map[string]string{
		"1 + ":                    "4: expected a value, found the end",
		"1 + x":                   "4: expected a value, found \"x\"; a variable starts with a colon",
		"2 * rnd(1)":              "4: unknown function",
		"abs()":                   "0: abs takes 1 argument, found 0",
		"1 = 'a'":                 "4: expressions have no string literals",
		"1 + 4 / 0":               "6: division by zero",
		":tenth / 0":              "7: division by zero",
		"1 + :missing":            "4: variable :missing has no value",
		":name + 1":               "6: expected a number, found the text \"ann\"",
		":huge + 1":               "6: a decimal exceeds the limit",
		"random(2, 1)":            "0: the random range is empty",
		"random_zipfian(1, 9, 0)": "0: the distribution's parameter must be",

		"-(-9223372036854775808)":             "0: the result is out of range",
		strings.Repeat("(", 200):              "100: the expression exceeds the limit of 100 levels",
		strings.Repeat("1+", MaxTokens) + "1": "the expression exceeds the limit of 10000 tokens",
	} {
		_, err := evaluateText(text, serverValues)
		if positioned, ok := errors.AsType[*Error](err); !ok || !strings.Contains(fmt.Sprintf("%d: %v", positioned.Offset, err), expected) {
			t.Errorf("%.40s: found %#v, expected %s", text, err, expected)
		}
	}
}

func TestIntegerArithmeticIsExactOrOverflows(t *testing.T) {
	operand := rapid.OneOf(rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64, -1, 0, 1, 1 << 32}))
	proptest.Check(t, func(t *rapid.T) {
		a, b := operand.Draw(t, "a"), operand.Draw(t, "b")
		for operator, compute := range map[string]func(z, x, y *big.Int) *big.Int{"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul} {
			expected := compute(new(big.Int), big.NewInt(a), big.NewInt(b))
			actual, err := operators[operator]([]Value{NewInt(a), NewInt(b)})
			if (err == nil) != expected.IsInt64() || err == nil && actual.bits != expected.Int64() {
				t.Fatalf("%d %s %d = %v, %v; expected %v", a, operator, b, actual, err, expected)
			}
		}
	})
}

func TestPermuteIsBijective(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		size, seed := rapid.Uint64Range(1, 200).Draw(t, "size"), rapid.Uint64().Draw(t, "seed")
		isSeen := make([]bool, size)
		for index := range size {
			isSeen[permuteIndex(index, size, seed)] = true
		}
		if slices.Contains(isSeen, false) {
			t.Fatal("an index is missing from the permutation")
		}
	})
}

func TestDrawsStayInRange(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		draw := Draw{
			Distribution: Distribution(rapid.IntRange(1, 4).Draw(t, "distribution")),
			Min:          rapid.Int64Max(0).Draw(t, "min"),
			Parameter:    rapid.Float64Range(math.SmallestNonzeroFloat64, math.MaxFloat64).Draw(t, "parameter"),
		}
		draw.Max = draw.Min + rapid.Int64Range(0, math.MaxInt64-1).Draw(t, "span")
		if draw.Distribution == Gaussian {
			draw.Parameter = max(draw.Parameter, 2)
		}
		if value := draw.SampleValue(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))); value < draw.Min || value > draw.Max {
			t.Fatalf("%+v gave %d", draw, value)
		}
		count := rapid.IntRange(2, 9).Draw(t, "count")
		values := draw.ListSpacedValues(count)
		if values[0] != draw.Min || values[len(values)-1] != draw.Max || !slices.IsSorted(values) ||
			int64(len(slices.Compact(values))) != min(int64(count), draw.Max-draw.Min+1) {
			t.Fatalf("%+v has the spaced values %v", draw, values)
		}
	})
}

func TestSpacedValuesAreEven(t *testing.T) {
	if values := (Draw{Min: -10, Max: 10}).ListSpacedValues(5); !slices.Equal(values, []int64{-10, -5, 0, 5, 10}) {
		t.Errorf("found %v", values)
	}
}

func TestDistributionsMatchTheirDefinitions(t *testing.T) {
	const size, sampleCount = 10, 50_000
	getWeight := func(draw Draw, index float64) float64 {
		switch p := draw.Parameter; draw.Distribution {
		case Exponential:
			return math.Exp(-p * index / size)
		case Gaussian:
			return math.Erf(p*(2*(index+1)/size-1)/math.Sqrt2) - math.Erf(p*(2*index/size-1)/math.Sqrt2)
		default:
			return math.Pow(index+1, -p)
		}
	}
	for distribution, parameters := range map[Distribution][]float64{
		Uniform: {0}, Exponential: {0.001, 3}, Gaussian: {2, 4}, Zipfian: {0.001, 0.5, 0.99, 1, 1.0000001, 1.1, 3, 1000},
	} {
		for _, parameter := range parameters {
			draw, generator := Draw{Distribution: distribution, Min: -3, Max: size - 4, Parameter: parameter}, rand.New(rand.NewPCG(3, 4))
			var counts [size]float64
			for range sampleCount {
				counts[draw.SampleValue(generator)-draw.Min]++
			}
			totalWeight := 0.0
			for index := range size {
				totalWeight += getWeight(draw, float64(index))
			}
			for index, count := range counts {
				if expected := sampleCount * getWeight(draw, float64(index)) / totalWeight; math.Abs(count-expected) > 4*math.Sqrt(expected)+1 {
					t.Errorf("%+v: offset %d has %v samples, expected %.0f", draw, index, count, expected)
				}
			}
		}
	}
}

func TestFoldedConditionsAgreeWithEvaluation(t *testing.T) {
	condition := rapid.StringMatching(`(not )?(:known|:free|null|\((:known|:free|null) (and|or) (:known|:free)\))( (and|or) (not )?(:known|:free|null)){0,3}`)
	proptest.Check(t, func(t *rapid.T) {
		text, variables := condition.Draw(t, "text"), map[string]Value{"known": NewBool(rapid.Bool().Draw(t, "known"))}
		expression, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		folded, isConstant := expression.FoldCondition(func(name string) Value { return variables[name] })
		if !isConstant && !strings.Contains(text, ":free") {
			t.Fatal("a constant condition was not folded")
		}
		for _, variables["free"] = range []Value{NewNull(), NewBool(true), NewBool(false)} {
			value, _ := evaluateText(text, variables)
			if actual, _ := value.ToCondition(); isConstant && actual != folded {
				t.Fatalf("folded to %t, but is %v with %v", folded, value, variables)
			}
		}
	})
}

func FuzzEvaluation(f *testing.F) {
	for _, seed := range []string{"1+2*-3", "case when :flag then :price/3 else null end", "permute(:code,10) is not null", "random_zipfian(1,9,1e-9)", "least(:half,1e308*10)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := evaluateText(text, serverValues)
		if positioned, ok := errors.AsType[*Error](err); err != nil && (!ok || positioned.Offset > len(text)) || err == nil && value.kind == Unset {
			t.Fatalf("found %#v, %#v", value, err)
		}
	})
}
