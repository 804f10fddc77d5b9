package strategies

var upsert = Strategy{
	Name:       "upsert",
	Workload:   Import,
	Summary:    "ON DUPLICATE KEY UPDATE, a transaction for each page",
	Guarantees: "no key stored twice",
	Assumes:    "pages in flight share no keys and no gaps between keys",
	Breaks:     "like insert-ignore: its locks are exclusive, but pages still take them in different orders",
	Traits:     Retries,
	Serve:      fetchThen(func(r *Request) error { return r.storeKeys(r.Page, Update) }),
}
