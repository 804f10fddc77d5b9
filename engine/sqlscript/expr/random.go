package expr

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
)

// Distribution identifies a random function.
type Distribution uint8

// The distributions of random, random_exponential, random_gaussian and random_zipfian.
const (
	Uniform Distribution = iota + 1
	Exponential
	Gaussian
	Zipfian
)

// Draw describes one call of a random function. Its range and parameter are valid.
type Draw struct {
	Site         int // identifies the call in the source text
	Distribution Distribution
	Min, Max     int64 // inclusive
	Parameter    float64
}

// Source supplies the results of the random functions.
type Source interface {
	// DrawValue returns a value from draw.Min to draw.Max.
	DrawValue(draw Draw) int64
}

func drawValue(source Source, distribution Distribution, site int, arguments []Value) (Value, error) {
	low, high, err := convertPair(arguments, Value.ToInt)
	draw := Draw{Site: site, Distribution: distribution, Min: low, Max: high}
	if err == nil && distribution != Uniform {
		draw.Parameter, err = arguments[2].toDouble()
	}
	switch {
	case err != nil:
	case low > high:
		err = fmt.Errorf("the random range is empty: the minimum %d exceeds the maximum %d", low, high)
	case uint64(high-low) >= math.MaxInt64:
		err = fmt.Errorf("the random range %d..%d has more than 2^63-1 values", low, high)
	case distribution == Gaussian && (draw.Parameter < 2 || !isFinite(draw.Parameter)):
		err = fmt.Errorf("the parameter of random_gaussian must be finite and at least 2, found %v", draw.Parameter)
	case distribution != Uniform && (draw.Parameter <= 0 || !isFinite(draw.Parameter)):
		err = fmt.Errorf("the distribution's parameter must be finite and greater than 0, found %v", draw.Parameter)
	default:
		return NewInt(source.DrawValue(draw)), nil
	}
	return Value{}, err
}

// ListSpacedValues returns up to count distinct, evenly spaced values in ascending order. They include Min and, if
// count is at least 2, Max.
func (d Draw) ListSpacedValues(count int) []int64 {
	span := uint64(d.Max - d.Min)
	intervalCount := min(uint64(max(count, 1)-1), span)
	values := []int64{d.Min}
	for index := uint64(1); index <= intervalCount; index++ {
		high, low := bits.Mul64(span, index)
		offset, _ := bits.Div64(high, low, intervalCount)
		values = append(values, d.Min+int64(offset))
	}
	return values
}

// SampleValue returns a value with the draw's distribution.
func (d Draw) SampleValue(generator *rand.Rand) int64 {
	size := d.Max - d.Min + 1
	var offset float64
	switch d.Distribution {
	case Exponential: // inversion of the distribution truncated at Parameter
		offset = -math.Log1p(generator.Float64()*math.Expm1(-d.Parameter)) / d.Parameter * float64(size)
	case Gaussian: // truncated at Parameter standard deviations
		deviation := generator.NormFloat64()
		for math.Abs(deviation) >= d.Parameter {
			deviation = generator.NormFloat64()
		}
		offset = (deviation/d.Parameter + 1) / 2 * float64(size)
	case Zipfian:
		offset = sampleZipfRank(generator, float64(size), d.Parameter) - 1
	default:
		return d.Min + generator.Int64N(size)
	}
	return d.Min + int64(min(uint64(offset), uint64(size-1)))
}

// sampleZipfRank returns k in [1, size] with probability proportional to k^-exponent. It uses rejection-inversion
// (Hörmann and Derflinger, 1996), which takes constant expected time for any positive exponent and needs no table.
func sampleZipfRank(generator *rand.Rand, size, exponent float64) float64 {
	power := 1 - exponent
	integrate := func(x float64) float64 {
		if power == 0 {
			return math.Log(x)
		}
		return math.Expm1(power*math.Log(x)) / power
	}
	invert := func(area float64) float64 {
		if power == 0 {
			return math.Exp(area)
		}
		return math.Exp(math.Log1p(max(power*area, -1)) / power)
	}
	low, high := integrate(1.5)-1, integrate(size+0.5)
	for {
		area := low + generator.Float64()*(high-low)
		x := invert(area)
		rank := min(max(math.Round(x), 1), size)
		// The first test is implied by the second, but stays accurate where a rank's weight is below the area's precision.
		if x >= rank || area >= integrate(rank+0.5)-math.Pow(rank, -exponent) {
			return rank
		}
	}
}
