package strategies

var none = Strategy{
	Name:       "none",
	Workload:   Tickets,
	Summary:    "read, then write, unguarded",
	Guarantees: "nothing, unless the isolation level prevents lost updates",
	Assumes:    "one buyer at a time",
	Breaks:     "as soon as two buyers read the same stock: both write the same number back, and it oversells",
	Traits:     BlindWrite,
	Serve:      withRetry((*Request).runUnguardedPurchase),
}
