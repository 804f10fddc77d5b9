package builtin

import "math/rand/v2"

// fractionBits is the precision of a float64, and of the draws of package rand.
const fractionBits = 53

// drawFraction makes a random draw a choice among Values evenly spaced fractions of 2^53.
func (x *execution) drawFraction() uint64 {
	const largest = 1<<fractionBits - 1
	if x.remainingDraws--; x.remainingDraws < 0 || x.isAbandoned {
		// The request must still leave the loop that it draws in.
		x.isAbandoned = true
		return rand.Uint64() & largest
	}
	count := x.explorer.Values
	return largest * uint64(x.chooseValue(count)) / uint64(max(1, count-1))
}

// drawSource is the source of the workload's random inputs.
type drawSource struct{ execution *execution }

// Uint64 repeats the fraction's leading bits at the top, because Float64 reads the low bits and IntN the high ones.
// It never returns 0, which IntN would reject.
func (s drawSource) Uint64() uint64 {
	const spareBits = 64 - fractionBits
	fraction := s.execution.drawFraction()
	return max(2, fraction>>(fractionBits-spareBits)<<fractionBits|fraction)
}
