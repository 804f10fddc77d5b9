package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/strategies"
)

func assertError(description string, actual, expected error) {
	if !errors.Is(actual, expected) {
		panic(fmt.Sprintf("%s: got the error %v, expected %v", description, actual, expected))
	}
}

func readSeat(conn backend.Conn, seat int, lock strategies.RowLock) error {
	_, err := conn.ReadStock(testSaleID, seat, seat, lock)
	return err
}

func sellSeat(conn backend.Conn, seat int) error {
	_, err := writeStock(conn, strategies.Decrement, strategies.Row{Item: seat})
	return err
}

// commitDecrement sells one ticket of the counter in a transaction of its own.
func (r *runtimeFixture) commitDecrement() { mustSucceed(decrementStock(mustGet(r.Connect()))) }

// runAtEachLevel runs a script on every backend and database, at each isolation level.
func runAtEachLevel(t *testing.T, settings string, script func(*runtimeFixture, *config.Params)) {
	for _, database := range config.ListDatabases() {
		for _, level := range config.ListIsolationLevels() {
			t.Run(fmt.Sprint(database, " ", level), func(t *testing.T) {
				runRulesScript(t, database, settings+" isolation="+string(level), func(r *runtimeFixture) {
					script(r, &config.Params{Database: database, Isolation: level})
				})
			})
		}
	}
}

func isPostgresAboveReadCommitted(params *config.Params) bool {
	return params.Database == config.Postgres && params.Isolation != config.ReadCommitted
}

func TestTheSnapshotIsTakenAtTheFirstQuery(t *testing.T) {
	for database, expected := range map[config.Database]int{config.MySQL: 1, config.Postgres: 2} {
		runRulesScript(t, database, "isolation=repeatable-read", func(r *runtimeFixture) {
			reader := r.beginTransaction()
			r.commitDecrement()
			assertEqual("the named lock is free", mustGet(reader.GetLock(testSaleID, 0, 0)), true) // reads no table
			r.commitDecrement()
			assertEqual("the stock", readStock(reader, strategies.NoLock).Remaining, expected)
		})
	}
}

func TestATransactionReadsItsOwnWrites(t *testing.T) {
	runAtEachLevel(t, "", func(r *runtimeFixture, _ *config.Params) {
		conn := r.beginTransaction()
		mustSucceed(decrementStock(conn))
		assertEqual("the stock", readStock(conn, strategies.NoLock).Remaining, 2)
	})
}

func TestTwoReadsThenTwoWrites(t *testing.T) {
	runAtEachLevel(t, "", func(r *runtimeFixture, params *config.Params) {
		a, b := r.beginTransaction(), r.beginTransaction()
		row := readStock(a, strategies.NoLock)
		assertEqual("the second read", readStock(b, strategies.NoLock), row)
		overwrite := func(conn backend.Conn) func() error {
			return func() error { _, err := writeStock(conn, strategies.Overwrite, row); return err }
		}
		if params.Database == config.MySQL && params.Isolation == config.Serializable {
			first := r.startBlockingCall(overwrite(a))
			assertError("the writes under shared locks", errors.Join(overwrite(b)(), first()), strategies.Deadlock)
			return
		}
		mustSucceed(overwrite(a)())
		second := r.startBlockingCall(overwrite(b))
		mustSucceed(a.Commit())
		if isPostgresAboveReadCommitted(params) {
			assertError("the second write", second(), strategies.SerializationFailure)
			return
		}
		mustSucceed(errors.Join(second(), b.Commit()))
		assertEqual("the stock after a lost update", mustGet(r.GetStore().CountSale(r.sale)).Remaining, 2)
	})
}

func TestAWaiterRechecksTheRowOrFailsToSerialize(t *testing.T) {
	runAtEachLevel(t, "stock=seats", func(r *runtimeFixture, params *config.Params) {
		holder, updater, scanner := r.beginTransaction(), r.beginTransaction(), r.beginTransaction()
		mustSucceed(sellSeat(holder, 1))
		var (
			matched bool
			row     strategies.Row
		)
		update := r.startBlockingCall(func() (err error) {
			matched, err = writeStock(updater, strategies.Decrement, strategies.Row{Item: 1})
			return errors.Join(err, updater.Rollback())
		})
		scan := r.startBlockingCall(func() (err error) {
			row, err = scanner.ReadStock(testSaleID, 1, 3, strategies.ForUpdate)
			return errors.Join(err, scanner.Rollback())
		})
		mustSucceed(holder.Commit())
		if isPostgresAboveReadCommitted(params) {
			assertError("the update", update(), strategies.SerializationFailure)
			assertError("the scan", scan(), strategies.SerializationFailure)
			return
		}
		mustSucceed(errors.Join(update(), scan()))
		assertEqual("the update matches the sold seat", matched, false)
		assertEqual("the seat that the scan finds", row.Item, 2)
	})
}

func TestAWaiterProceedsAfterARollback(t *testing.T) {
	runAtEachLevel(t, "", func(r *runtimeFixture, _ *config.Params) {
		holder, waiter := r.beginTransaction(), r.beginTransaction()
		mustSucceed(decrementStock(holder))
		update := r.startBlockingCall(func() error { return decrementStock(waiter) })
		mustSucceed(errors.Join(holder.Rollback(), update(), waiter.Commit()))
	})
}

func TestPostgresLocksOnlyRowsThatMatchInTheSnapshot(t *testing.T) {
	runRulesScript(t, config.Postgres, "lock-timeout=10s", func(r *runtimeFixture) {
		holder, waiter, next := r.beginTransaction(), r.beginTransaction(), r.beginTransaction()
		row := readStock(holder, strategies.NoLock)
		mustGet(writeStock(holder, strategies.IfVersion, row))
		assertEqual("an unknown version matches", mustGet(writeStock(waiter, strategies.IfVersion, strategies.Row{Version: 9})), false)

		recheck := r.startBlockingCall(func() error { _, err := writeStock(waiter, strategies.IfVersion, row); return err })
		mustSucceed(errors.Join(holder.Commit(), recheck()))
		update := r.startBlockingCall(func() error { return decrementStock(next) }) // the failed recheck has kept the lock
		mustSucceed(errors.Join(waiter.Rollback(), update()))
	})
}

func TestSkipLockedFailsOnASeatSoldSinceTheSnapshot(t *testing.T) {
	runRulesScript(t, config.Postgres, "stock=seats isolation=repeatable-read", func(r *runtimeFixture) {
		conn := r.beginTransaction()
		mustSucceed(errors.Join(readSeat(conn, 3, strategies.NoLock), sellSeat(mustGet(r.Connect()), 1)))
		_, err := conn.ReadStock(testSaleID, 1, 3, strategies.SkipLocked)
		assertError("the claim", err, strategies.SerializationFailure)
	})
}

func TestWriteSkewFailsOnlyAtSerializable(t *testing.T) {
	runAtEachLevel(t, "stock=seats", func(r *runtimeFixture, params *config.Params) {
		a, b := r.beginTransaction(), r.beginTransaction()
		mustSucceed(errors.Join(readSeat(a, 2, strategies.NoLock), readSeat(b, 1, strategies.NoLock)))
		if params.Database == config.MySQL && params.Isolation == config.Serializable {
			first := r.startBlockingCall(func() error { return sellSeat(a, 1) })
			assertError("the writes", errors.Join(sellSeat(b, 2), first()), strategies.Deadlock)
			return
		}
		mustSucceed(errors.Join(sellSeat(a, 1), sellSeat(b, 2), a.Commit()))
		expectedError, expectedStock := error(nil), 1
		if params.Isolation == config.Serializable {
			expectedError, expectedStock = strategies.SerializationFailure, 2
		}
		assertError("the second COMMIT", b.Commit(), expectedError)
		assertEqual("the stock", mustGet(r.GetStore().CountSale(r.sale)).Remaining, expectedStock)
	})
}

func TestOneReadWriteConflictIsSerializable(t *testing.T) {
	runRulesScript(t, config.Postgres, "stock=seats isolation=serializable", func(r *runtimeFixture) {
		a, b := r.beginTransaction(), r.beginTransaction()
		mustSucceed(errors.Join(readSeat(a, 2, strategies.NoLock), sellSeat(b, 2), b.Commit(), sellSeat(a, 1), a.Commit()))
	})
}

func TestNoWaitFailsAtOnceAndAbortsOnlyOnPostgres(t *testing.T) {
	for _, database := range config.ListDatabases() {
		runRulesScript(t, database, "stock=seats lock-timeout=0", func(r *runtimeFixture) {
			holder, loser, next := r.beginTransaction(), r.beginTransaction(), r.beginTransaction()
			mustSucceed(errors.Join(sellSeat(holder, 1), sellSeat(loser, 2)))
			start := r.Now()
			assertError("NOWAIT", readSeat(loser, 1, strategies.ForUpdate), strategies.LockTimeout)
			assertEqual("it waited MySQL's shortest timeout", r.Now()-start >= time.Second, false)

			isAborted := database == config.Postgres
			assertEqual("its row lock is free", readSeat(next, 2, strategies.ForUpdate) == nil, isAborted)
			assertEqual("its next statement fails", readSeat(loser, 3, strategies.NoLock) != nil, isAborted)
			mustSucceed(errors.Join(loser.Rollback(), readSeat(loser, 3, strategies.NoLock)))
		})
	}
}

func TestPostgresLockTimeoutRestartsForEachLock(t *testing.T) {
	runRulesScript(t, config.Postgres, "lock-timeout=600ms", func(r *runtimeFixture) {
		holder, first, second := r.beginTransaction(), r.beginTransaction(), r.beginTransaction()
		mustSucceed(decrementStock(holder))
		start := r.Now()
		firstWait := r.startBlockingCall(func() error { return decrementStock(first) })
		assertError("the second waiter", decrementStock(second), strategies.LockTimeout)
		assertError("the first waiter", firstWait(), strategies.LockTimeout)
		assertEqual("the second waited for the tuple lock, then for the holder", r.Now()-start >= 1200*time.Millisecond, true)
	})
}

func TestPostgresDeadlockVictimIsTheSessionThatChecks(t *testing.T) {
	for name, c := range map[string]struct {
		timeout, delay time.Duration
		isFirstVictim  bool
	}{
		"the cycle closes before the first check": {1500 * time.Millisecond, 0, true},
		"the cycle closes after it":               {100 * time.Millisecond, 500 * time.Millisecond, false},
	} {
		t.Run(name, func(t *testing.T) {
			runRulesScript(t, config.Postgres, "stock=seats deadlock-timeout="+c.timeout.String(), func(r *runtimeFixture) {
				a, b := r.beginTransaction(), r.beginTransaction()
				mustSucceed(errors.Join(sellSeat(a, 1), sellSeat(b, 2)))
				start := r.Now()
				first := r.startBlockingCall(func() error { return sellSeat(a, 2) })
				r.task.Wait(c.delay)
				survivorErr, victimErr := sellSeat(b, 1), first()
				if !c.isFirstVictim {
					survivorErr, victimErr = victimErr, survivorErr
				}
				mustSucceed(survivorErr)
				assertError("the victim", victimErr, strategies.Deadlock)
				assertEqual("it lasted deadlock-timeout", r.Now()-start >= c.delay+c.timeout, true)
				assertEqual("the reported transactions", len(r.GetStore().GetLatestDeadlock().Transactions), 2)
			})
		})
	}
}

func TestKeyShareBlocksForUpdateButNotAnUpdate(t *testing.T) {
	runRulesScript(t, config.Postgres, "", func(r *runtimeFixture) {
		a, b, locker := r.beginTransaction(), r.beginTransaction(), r.beginTransaction()
		mustSucceed(a.InsertOrder(testSaleID, strategies.Order{ID: 1, ForeignKey: true}))
		mustSucceed(errors.Join(decrementStock(b), b.Commit()))
		lock := r.startBlockingCall(func() error { return readSeat(locker, 0, strategies.ForUpdate) })
		mustSucceed(errors.Join(decrementStock(a), a.Commit(), lock()))
	})
}

func TestANamedLockSurvivesARollback(t *testing.T) {
	for _, database := range config.ListDatabases() {
		runRulesScript(t, database, "", func(r *runtimeFixture) {
			holder, waiter := r.beginTransaction(), mustGet(r.Connect())
			assertEqual("the lock is free", mustGet(holder.GetLock(testSaleID, 0, 0)), true)
			mustSucceed(holder.Rollback())
			assertEqual("another key is free", mustGet(waiter.GetLock(testSaleID, 1, 0)), true)
			var isHeld bool
			wait := r.startBlockingCall(func() (err error) { isHeld, err = waiter.GetLock(testSaleID, 0, time.Minute); return err })
			mustSucceed(errors.Join(holder.ReleaseLock(testSaleID, 0), wait()))
			assertEqual("the waiter holds it", isHeld, true)
		})
	}
}

func TestPostgresRowQueueKeepsItsOrderWhileTheRowIsUnchanged(t *testing.T) {
	runRulesScript(t, config.Postgres, "", func(r *runtimeFixture) {
		const waiterCount = 6
		holder := r.beginTransaction()
		readStock(holder, strategies.ForUpdate)
		var order []int
		for index := range waiterCount {
			conn := r.beginTransaction()
			r.startBlockingCall(func() error {
				readStock(conn, strategies.ForUpdate)
				order = append(order, index)
				return conn.Commit()
			})
		}
		mustSucceed(holder.Commit())
		r.waitUntil(func() bool { return len(order) == waiterCount })
		assertEqual(fmt.Sprint("the order ", order, " is FIFO"), slices.IsSorted(order), true)
	})
}
