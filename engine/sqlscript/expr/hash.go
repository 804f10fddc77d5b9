package expr

import "math/bits"

// hashFNV1a is the 64-bit FNV-1a of Fowler, Noll and Vo over the little-endian bytes of value, with a seeded basis.
func hashFNV1a(value, seed uint64) uint64 {
	hash := 0xcbf29ce484222325 ^ seed
	for shift := 0; shift < 64; shift += 8 {
		hash = (hash ^ value>>shift&0xff) * 0x100000001b3
	}
	return hash
}

// hashMurmur2 is Austin Appleby's MurmurHash64A of one 8-byte block.
func hashMurmur2(value, seed uint64) uint64 {
	const multiplier = 0xc6a4a7935bd1e995
	mix := func(x uint64) uint64 { return x ^ x>>47 }
	length := uint64(8)
	hash := seed ^ length*multiplier ^ mix(value*multiplier)*multiplier
	return mix(mix(hash*multiplier) * multiplier)
}

// xoroshiro is Blackman and Vigna's xoroshiro128**. permute must use PostgreSQL's generator to give pgbench's results.
type xoroshiro [2]uint64

// newXoroshiro expands seed with SplitMix64.
func newXoroshiro(seed uint64) (state xoroshiro) {
	for index := range state {
		seed += 0x9e3779b97f4a7c15
		mixed := (seed ^ seed>>30) * 0xbf58476d1ce4e5b9
		mixed = (mixed ^ mixed>>27) * 0x94d049bb133111eb
		state[index] = mixed ^ mixed>>31
	}
	return state
}

func (x *xoroshiro) generateWord() uint64 {
	first, combined := x[0], x[0]^x[1]
	x[0], x[1] = bits.RotateLeft64(first, 24)^combined^combined<<16, bits.RotateLeft64(combined, 37)
	return bits.RotateLeft64(first*5, 7) * 9
}

// generateUpTo returns a number in [0, limit], by rejection sampling on the high bits.
func (x *xoroshiro) generateUpTo(limit uint64) uint64 {
	for {
		if candidate := x.generateWord() >> bits.LeadingZeros64(limit); candidate <= limit {
			return candidate
		}
	}
}

// permuteIndex is the algorithm of pgbench's permute: each round scrambles the lowest and the highest power-of-two
// block of [0, size), which overlap, and then rotates the whole range.
func permuteIndex(index, size, seed uint64) uint64 {
	if size == 1 {
		return 0
	}
	generator, width, last := newXoroshiro(seed), bits.Len64(size)-1, size-1
	mask := uint64(1)<<width - 1
	scrambleBlock := func(x uint64) uint64 {
		multiplier, pattern := generator.generateWord()|1, generator.generateWord()
		if x > mask {
			return x
		}
		x = (x*multiplier ^ pattern) & mask
		return x<<1&mask | x>>(width-1)
	}
	index %= size
	for range 6 {
		index = last - scrambleBlock(last-scrambleBlock(index))
		index = (index + generator.generateUpTo(last)) % size
	}
	return index
}
