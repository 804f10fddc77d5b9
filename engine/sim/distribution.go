package sim

import (
	"math"
	"math/rand/v2"
)

// distribution is a random factor with mean 1, stored as a quantile table so that a sample costs one random number.
type distribution [1024]float64

func newLogNormal(sigma float64) *distribution {
	return newDistribution(func(p float64) float64 { return math.Exp(sigma * math.Sqrt2 * math.Erfinv(2*p-1)) })
}

// newExponential returns the distribution of queueing delays.
func newExponential() *distribution {
	return newDistribution(func(p float64) float64 { return -math.Log(1 - p) })
}

func newDistribution(quantile func(p float64) float64) *distribution {
	var d distribution
	var sum float64
	for i := range d {
		d[i] = quantile((float64(i) + 0.5) / float64(len(d)))
		sum += d[i]
	}
	for i := range d {
		d[i] *= float64(len(d)) / sum
	}
	return &d
}

func (d *distribution) sample(random *rand.PCG) float64 { return d[random.Uint64()%uint64(len(d))] }
