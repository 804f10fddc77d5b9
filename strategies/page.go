package strategies

// fetchThen makes a strategy that waits for its page from the slow API, then stores it.
func fetchThen(store func(*Request) error) func(*Request) error {
	return func(r *Request) error {
		if err := r.Sleep(Working, r.Fetch); err != nil {
			return err
		}
		return store(r)
	}
}

// storeKeys inserts the keys one by one in a single transaction, which is retried after a deadlock.
func (r *Request) storeKeys(keys []int, duplicate OnDuplicate) error {
	return r.retry(func() error {
		return r.runTransaction(func(conn Conn) error {
			for _, key := range keys {
				if err := conn.StoreKey(r.Sale.ID, key, duplicate); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
