package strategies

var insertIgnore = Strategy{
	Name:       "insert-ignore",
	Workload:   Import,
	Summary:    "INSERT IGNORE, a transaction for each page",
	Guarantees: "no key stored twice",
	Assumes:    "pages in flight share no keys and no gaps between keys",
	Breaks:     "with duplicates or a filled table: the duplicate checks lock rows and gaps, and pages deadlock",
	Traits:     Retries,
	Serve:      fetchThen(func(r *Request) error { return r.storeKeys(r.Page, Ignore) }),
}
