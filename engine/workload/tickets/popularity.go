package tickets

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
)

// hottestWeight leaves room for 100,000 items in 63 bits.
const hottestWeight = 1 << 45

// popularity is a Zipf distribution over the items 1 to n. It is immutable.
type popularity struct {
	skew float64
	// cumulative[i] is the weight of the items up to i. Integers keep a draw without replacement exact.
	cumulative []uint64
}

// latestPopularity saves rebuilding the table for each sale, which takes milliseconds for 100,000 items.
var latestPopularity atomic.Pointer[popularity]

func getPopularity(itemCount int, skew float64) *popularity {
	p := latestPopularity.Load()
	if p == nil || p.skew != skew || len(p.cumulative) != itemCount+1 {
		p = &popularity{skew, make([]uint64, itemCount+1)}
		for item := 1; item <= itemCount; item++ {
			p.cumulative[item] = p.cumulative[item-1] + max(1, uint64(hottestWeight*math.Pow(float64(item), -skew)))
		}
		latestPopularity.Store(p)
	}
	return p
}

func (p *popularity) getTotalWeight() uint64 { return p.cumulative[len(p.cumulative)-1] }

func (p *popularity) getWeight(item int) uint64 { return p.cumulative[item] - p.cumulative[item-1] }

// findItem returns the item whose share of the total weight contains position.
func (p *popularity) findItem(position uint64) int {
	if p.skew == 0 { // a search of the table would miss the CPU's cache
		return int(position/hottestWeight) + 1
	}
	item, _ := slices.BinarySearch(p.cumulative, position+1)
	return item
}

// drawCart draws distinct items, each in proportion to its weight among those that are not yet in the cart.
func (p *popularity) drawCart(size int, random *rand.Rand) []int {
	cart, sorted, remainingWeight := make([]int, size), make([]int, 0, 10), p.getTotalWeight()
	for i := range cart {
		var position uint64
		if remainingCount := len(p.cumulative) - 1 - i; remainingCount > 1 { // verify branches at every draw
			position = min(remainingWeight-1, uint64(random.Float64()*float64(remainingWeight)))
		}
		index := 0
		for ; index < len(sorted) && position >= p.cumulative[sorted[index]-1]; index++ {
			position += p.getWeight(sorted[index])
		}
		if cart[i] = p.findItem(position); i < size-1 {
			sorted, remainingWeight = slices.Insert(sorted, index, cart[i]), remainingWeight-p.getWeight(cart[i])
		}
	}
	return cart
}
