package strategies

import "slices"

var sorted = Strategy{
	Name:       "sorted",
	Workload:   Import,
	Summary:    "INSERT IGNORE with each page's keys in order",
	Guarantees: "no deadlock over rows, since every page locks them in the same order",
	Assumes:    "a natural primary key, whose duplicate check locks no gap",
	Breaks:     "with a surrogate key on MySQL: gap locks on the unique index can still deadlock",
	Traits:     Retries,
	Serve: fetchThen(func(r *Request) error {
		return r.storeKeys(slices.Sorted(slices.Values(r.Page)), Ignore)
	}),
}
