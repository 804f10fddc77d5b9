package strategies

import (
	"math/rand/v2"
	"time"
)

// Jitter is the shape of the sleeps between attempts.
type Jitter string

// The shapes. The last three are those of Marc Brooker's "Exponential Backoff and Jitter".
const (
	Fixed        Jitter = "fixed"
	Uniform      Jitter = "uniform"
	Exponential  Jitter = "exponential"
	Full         Jitter = "full"
	Equal        Jitter = "equal"
	Decorrelated Jitter = "decorrelated"
)

// Backoff yields one request's sleeps. The zero value is ready for the first retry.
type Backoff struct {
	ceiling  time.Duration
	previous time.Duration
}

// NextDelay returns the sleep before the next retry, given a uniform draw from [0, 1).
func (b *Backoff) NextDelay(s *Settings, draw float64) time.Duration {
	between := func(low, high time.Duration) time.Duration {
		return low + time.Duration(draw*float64(high-low))
	}
	least := min(s.MinBackoff, s.Backoff)
	b.ceiling = min(s.Backoff, max(least, 2*b.ceiling))

	switch s.Jitter {
	case Uniform:
		return between(least, s.Backoff)
	case Exponential:
		return b.ceiling
	case Full:
		return between(0, b.ceiling)
	case Equal:
		return between(b.ceiling/2, b.ceiling)
	case Decorrelated:
		b.previous = min(s.Backoff, between(least, 3*max(least, b.previous)))
		return b.previous
	default:
		return s.Backoff
	}
}

// ComputeRetryBudget returns how long a request sleeps in all if it uses every retry: on average, and at most.
func ComputeRetryBudget(s *Settings) (mean, longest time.Duration) {
	total := func(draw func() float64) (sum time.Duration) {
		var backoff Backoff
		for range s.Retries {
			sum += backoff.NextDelay(s, draw())
		}
		return sum
	}
	longest = total(func() float64 { return 1 })
	if s.Jitter != Decorrelated {
		return total(func() float64 { return 0.5 }), longest
	}
	// Each decorrelated sleep depends on the last through the cap, so its mean is sampled.
	const samples = 256
	random := rand.New(rand.NewPCG(1, 1))
	for range samples {
		mean += total(random.Float64) / samples
	}
	return mean, longest
}
