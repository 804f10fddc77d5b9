package tickets

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"lockscope/engine/backend"
	"lockscope/engine/workload"
	"lockscope/tests/proptest"
)

func TestACartHasDistinctItemsInRange(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		itemCount := rapid.IntRange(2, 30).Draw(t, "items")
		size, skew := rapid.IntRange(1, min(10, itemCount)).Draw(t, "cart"), rapid.Float64Range(0, 3).Draw(t, "skew")
		cart := getPopularity(itemCount, skew).drawCart(size, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		if slices.Sort(cart); cart[0] < 1 || cart[size-1] > itemCount || len(slices.Compact(cart)) != size {
			t.Errorf("the cart is %v", cart)
		}
	})
}

func TestACartIsDrawnWithoutReplacement(t *testing.T) {
	const drawCount = 100_000
	counts, random, p := map[[2]int]float64{}, rand.New(rand.NewPCG(1, 1)), getPopularity(3, 1)
	for range drawCount {
		counts[[2]int(p.drawCart(2, random))]++
	}
	probabilities := [...]float64{1: 6.0 / 11, 2: 3.0 / 11, 3: 2.0 / 11}
	for cart, count := range counts {
		if expected := probabilities[cart[0]] * probabilities[cart[1]] / (1 - probabilities[cart[0]]); math.Abs(count/drawCount-expected) > 0.005 {
			t.Errorf("%v has the share %.3f, expected %.3f", cart, count/drawCount, expected)
		}
	}
}

// itemStore returns the items that the test chose, consistent or not.
type itemStore struct {
	backend.Store
	counts      []backend.ItemCount
	redisStocks map[int]int
}

func (s itemStore) CountItems(backend.SaleSpec) ([]backend.ItemCount, error) { return s.counts, nil }

func (s itemStore) ReadRedisStocks(backend.SaleSpec) (map[int]int, error) { return s.redisStocks, nil }

func TestOneItemsSurplusDoesNotHideAnothersDeficit(t *testing.T) {
	for inRedis, store := range map[bool]itemStore{
		false: {counts: []backend.ItemCount{{Item: 1, Remaining: 0, Orders: 11}, {Item: 900, Remaining: 9}}},
		true:  {counts: []backend.ItemCount{{Item: 1, Remaining: 10, Orders: 11}}, redisStocks: map[int]int{1: 0, 900: 9}},
	} {
		s := catalogSale{sale: sale{spec: backend.SaleSpec{Tickets: 10, Items: 1000, InRedis: inRedis}}, cartSize: 1}
		reading, err := s.Audit(store, &workload.Usage{}, true)
		expected := workload.Findings{workload.Oversold: 1, workload.LostUpdates: 1, workload.Stranded: 1, workload.Orders: 11}
		if err != nil || reading.Findings != expected || reading.Remaining != 9989 {
			t.Errorf("in Redis: %t; got %+v, %v", inRedis, reading, err)
		}
	}
}
