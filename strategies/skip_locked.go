package strategies

import "errors"

var skipLocked = Strategy{
	Name:            "skip-locked",
	Workload:        Tickets,
	Summary:         "claim a seat with FOR UPDATE SKIP LOCKED",
	Guarantees:      "each seat sold once, and buyers work side by side",
	Assumes:         "a row for each ticket, and that any free seat will do",
	Breaks:          "at the last seats, where buyers must wait to learn whether a claim was given up",
	SafeBecause:     "each seat is locked from the read to the commit",
	OnlyStock:       Seats,
	OnlyStockReason: "skipping the only row would look like a sell-out",
	Serve: func(r *Request) error {
		return r.retry(func() error {
			err := r.runPurchase(SkipLocked, Overwrite)
			if errors.Is(err, ErrSoldOut) {
				// A miss looks the same when the last seats are only claimed. Waiting for them tells the truth.
				return r.runPurchase(ForUpdate, Overwrite)
			}
			return err
		})
	},
}
