package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/strategies"
)

const testSaleID strategies.SaleID = 1

// runtimeFixture is a runtime with one sale of three tickets. A failed assertion panics, which ends its script.
type runtimeFixture struct {
	backend.Runtime
	task       backend.Task
	sale       backend.SaleSpec
	servers    backend.Info
	isPostgres bool
}

func runInRuntime(t *testing.T, settings string, script func(*runtimeFixture)) {
	runOnEveryBackend(t, func(t *testing.T, target backend.Backend) { runScript(t, target, settings, script) })
}

func runScript(t *testing.T, target backend.Backend, settings string, script func(*runtimeFixture)) {
	params := parseScenario(t, "none", settings).Params
	selectDatabase(target, &params)
	r := &runtimeFixture{Runtime: target.NewRuntime(1), servers: target.GetInfo(), isPostgres: params.Database == config.Postgres}
	r.sale = backend.SaleSpec{ID: testSaleID, Tickets: 3, Stock: params.Stock}
	if err := backend.RunTask(r.Runtime, func(task backend.Task) error {
		r.task = task
		r.Configure(params)
		mustSucceed(r.GetStore().CreateSale(r.sale))
		script(r)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func mustSucceed(err error) {
	if err != nil {
		panic(err)
	}
}

func mustGet[T comparable](v T, err error) T {
	mustSucceed(err)
	return v
}

func assertEqual[T comparable](description string, actual, expected T) {
	if actual != expected {
		panic(fmt.Sprintf("%s: got %+v, expected %+v", description, actual, expected))
	}
}

func (r *runtimeFixture) beginTransaction() backend.Conn {
	conn := mustGet(r.Connect())
	mustSucceed(conn.Begin())
	return conn
}

// startBlockingCall starts a call that is expected to block, and returns a function that waits for its error.
func (r *runtimeFixture) startBlockingCall(call func() error) (wait func() error) {
	var err error
	returned := false
	r.Go(func(backend.Task) { err, returned = call(), true })
	r.task.Wait(150 * time.Millisecond)
	assertEqual("the call has returned", returned, false)
	return func() error {
		r.waitUntil(func() bool { return returned })
		return err
	}
}

func (r *runtimeFixture) waitUntil(done func() bool) {
	for !done() {
		assertEqual("the wait timed out", r.Now() > time.Minute, false)
		r.task.Wait(time.Millisecond)
	}
}

func readStock(conn backend.Conn, lock strategies.RowLock) strategies.Row {
	return mustGet(conn.ReadStock(testSaleID, 0, 0, lock))
}

func writeStock(conn backend.Conn, kind strategies.WriteKind, row strategies.Row) (bool, error) {
	return conn.WriteStock(testSaleID, strategies.Write{Kind: kind, Read: row})
}

func decrementStock(conn backend.Conn) error {
	_, err := writeStock(conn, strategies.Decrement, strategies.Row{})
	return err
}

func TestSnapshotsFollowTheIsolationLevel(t *testing.T) {
	for isolation, secondRead := range map[string]int{"repeatable-read": 3, "read-committed": 2} {
		t.Run(isolation, func(t *testing.T) {
			runInRuntime(t, "isolation="+isolation, func(r *runtimeFixture) {
				reader, writer := r.beginTransaction(), r.beginTransaction()
				mustSucceed(decrementStock(writer))
				assertEqual("a read before the commit", readStock(reader, strategies.NoLock).Remaining, 3)
				mustSucceed(writer.Commit())
				assertEqual("a read after it", readStock(reader, strategies.NoLock).Remaining, secondRead)
				row, err := reader.ReadStock(testSaleID, 0, 0, strategies.ForUpdate)
				if isolation == "repeatable-read" && (r.isPostgres || r.servers.SnapshotIsolation) {
					assertEqual("a locking read fails to serialize", errors.Is(err, strategies.SerializationFailure), true)
				} else {
					assertEqual("a locking read", mustGet(row, err).Remaining, 2)
				}
			})
		})
	}
}

func TestAFailedVersionCheckKeepsTheRowLockedOnlyInInnoDB(t *testing.T) {
	runInRuntime(t, "", func(r *runtimeFixture) {
		loser, winner := r.beginTransaction(), r.beginTransaction()
		row := readStock(loser, strategies.NoLock)
		assertEqual("the first write matches", mustGet(writeStock(winner, strategies.IfVersion, row)), true)
		mustSucceed(winner.Commit())
		matched, err := writeStock(loser, strategies.IfVersion, row)
		assertEqual("the second write matches", matched, false)
		assertEqual("it fails to serialize", errors.Is(err, strategies.SerializationFailure), r.servers.SnapshotIsolation)
		if r.isPostgres || r.servers.SnapshotIsolation {
			mustSucceed(decrementStock(winner))
			return
		}
		mustSucceed(err)
		next := r.startBlockingCall(func() error { return decrementStock(winner) })
		mustSucceed(loser.Rollback())
		mustSucceed(next())
	})
}

func TestAWriteOfTheSameValueStillMatches(t *testing.T) {
	runInRuntime(t, "", func(r *runtimeFixture) {
		assertEqual("matched", mustGet(writeStock(r.beginTransaction(), strategies.Overwrite, strategies.Row{Remaining: 4})), true)
	})
}

func TestARowLockTimesOut(t *testing.T) {
	runInRuntime(t, "lock-timeout=1s", func(r *runtimeFixture) {
		mustSucceed(decrementStock(r.beginTransaction()))
		start := r.Now()
		assertEqual("the error is a lock timeout", errors.Is(decrementStock(r.beginTransaction()), strategies.LockTimeout), true)
		assertEqual("it waited the second", r.Now()-start >= 900*time.Millisecond, true)
	})
}

func TestRowLockTimeoutsAreBatchedOnlyOnMySQL(t *testing.T) {
	runInRuntime(t, "lock-timeout=1s", func(r *runtimeFixture) {
		const waiterCount = 12
		mustSucceed(decrementStock(r.beginTransaction()))
		var waits []time.Duration
		for range waiterCount {
			waiter := r.beginTransaction()
			r.Go(func(backend.Task) {
				start := r.Now()
				assertEqual("the error is a lock timeout", errors.Is(decrementStock(waiter), strategies.LockTimeout), true)
				waits = append(waits, r.Now()-start)
			})
			r.task.Wait(100 * time.Millisecond)
		}
		r.waitUntil(func() bool { return len(waits) == waiterCount })
		slices.Sort(waits)
		if r.isPostgres { // the timeout is for each lock: one wait to be first in the row's queue, and one for the holder
			assertEqual(fmt.Sprintf("one of the waits %v exceeds 1.5s", waits), waits[waiterCount-1] > 1500*time.Millisecond, true)
			return
		}
		assertEqual(fmt.Sprintf("two of the waits %v exceed 1.5s", waits), waits[waiterCount-2] > 1500*time.Millisecond, r.servers.BlockersFirst)
	})
}

func TestRowLockGrantOrderFollowsTheDialect(t *testing.T) {
	runInRuntime(t, "stock=seats", func(r *runtimeFixture) {
		lock := func(conn backend.Conn, seat int) error {
			_, err := conn.ReadStock(testSaleID, seat, seat, strategies.ForUpdate)
			return err
		}
		var served []string
		startLockWait := func(name string, conn backend.Conn, seat int) func() error {
			return r.startBlockingCall(func() error {
				err := lock(conn, seat)
				served = append(served, name)
				return errors.Join(err, conn.Rollback())
			})
		}
		holder, first, blocker, blocked := r.beginTransaction(), r.beginTransaction(), r.beginTransaction(), r.beginTransaction()
		mustSucceed(errors.Join(lock(holder, 1), lock(blocker, 3)))
		waits := []func() error{startLockWait("first", first, 1), startLockWait("blocker", blocker, 1), startLockWait("blocked", blocked, 3)}
		mustSucceed(holder.Rollback())
		for _, wait := range waits {
			mustSucceed(wait())
		}
		assertEqual("the blocker was granted first", served[0] == "blocker", r.servers.BlockersFirst)
	})
}

func TestSkipLockedSkipsALockedSeat(t *testing.T) {
	runInRuntime(t, "stock=seats", func(r *runtimeFixture) {
		for _, expected := range []int{1, 2, 3, 0} {
			assertEqual("seat", mustGet(r.beginTransaction().ReadStock(testSaleID, 1, 3, strategies.SkipLocked)).Item, expected)
		}
	})
}

func TestTwoChildInsertsThenTwoUpdatesDeadlockOnlyInInnoDB(t *testing.T) {
	runInRuntime(t, "", func(r *runtimeFixture) {
		a, b := r.beginTransaction(), r.beginTransaction()
		mustSucceed(a.InsertOrder(testSaleID, strategies.Order{ID: 1, ForeignKey: true}))
		mustSucceed(b.InsertOrder(testSaleID, strategies.Order{ID: 2, ForeignKey: true}))
		if r.isPostgres { // a foreign key's FOR KEY SHARE allows an update of other columns
			mustSucceed(errors.Join(decrementStock(a), a.Commit(), decrementStock(b), b.Commit()))
			return
		}
		first := r.startBlockingCall(func() error { return decrementStock(a) })
		second := decrementStock(b)
		assertEqual("exactly one is rolled back", errors.Is(first(), strategies.Deadlock), second == nil)

		parties := r.GetStore().GetLatestDeadlock().Transactions
		assertEqual("parties", len(parties), 2)
		assertEqual("exactly one is reported as rolled back", parties[0].RolledBack, !parties[1].RolledBack)
		assertEqual("both hold a lock and want one", slices.ContainsFunc(parties, func(p backend.DeadlockTransaction) bool {
			return len(p.Holds) == 0 || p.WaitsFor == ""
		}), false)
	})
}

func TestOppositeLockOrdersDeadlock(t *testing.T) {
	runInRuntime(t, "stock=seats", func(r *runtimeFixture) {
		sellSeat := func(conn backend.Conn, seat int) error {
			_, err := writeStock(conn, strategies.Decrement, strategies.Row{Item: seat})
			return err
		}
		a, b := r.beginTransaction(), r.beginTransaction()
		mustSucceed(errors.Join(sellSeat(a, 1), sellSeat(b, 2)))
		waitForFirst := r.startBlockingCall(func() error { return sellSeat(a, 2) })
		errs := []error{sellSeat(b, 1), waitForFirst()}
		assertEqual(fmt.Sprintf("exactly one of %v is a deadlock", errs), slices.Contains(errs, nil) && errors.Is(errors.Join(errs...), strategies.Deadlock), true)

		parties := r.GetStore().GetLatestDeadlock().Transactions
		assertEqual("parties", len(parties), 2)
		assertEqual("exactly one is reported as rolled back", parties[0].RolledBack, !parties[1].RolledBack)
		for _, party := range parties {
			assertEqual(fmt.Sprintf("%+v is complete", party), len(party.Holds) > 0 && party.WaitsFor != "" && strings.HasPrefix(party.Statement, "UPDATE"), true)
		}
	})
}

func TestClosingAConnectionFreesItsLocksAndUndoesItsWrites(t *testing.T) {
	runInRuntime(t, "", func(r *runtimeFixture) {
		crashed, next := r.beginTransaction(), r.beginTransaction()
		mustSucceed(decrementStock(crashed))
		assertEqual("the named lock is free", mustGet(crashed.GetLock(testSaleID, 0, 0)), true)
		assertEqual("it is free twice", mustGet(next.GetLock(testSaleID, 0, 0)), false)
		crashed.Close()
		assertEqual("the stock", readStock(next, strategies.ForUpdate).Remaining, 3)
		assertEqual("the named lock is free again", mustGet(next.GetLock(testSaleID, 0, 5*time.Second)), true)
	})
}

func TestTheAuditSeesOnlyWhatIsCommitted(t *testing.T) {
	runInRuntime(t, "", func(r *runtimeFixture) {
		conn := r.beginTransaction()
		mustSucceed(decrementStock(conn))
		mustSucceed(conn.InsertOrder(testSaleID, strategies.Order{ID: 1}))
		assertEqual("before", mustGet(r.GetStore().CountSale(r.sale)), backend.StockCount{Remaining: 3})
		mustSucceed(conn.Commit())
		assertEqual("after", mustGet(r.GetStore().CountSale(r.sale)), backend.StockCount{Remaining: 2, Orders: 1, Items: 1})
	})
}

func newLockRequest(kind strategies.LockKind, owner int64, lease time.Duration) strategies.LockRequest {
	return strategies.LockRequest{Kind: kind, Sale: testSaleID, Owner: owner, Lease: lease, Wait: time.Minute}
}

func TestRestockResetsASale(t *testing.T) {
	runInRuntime(t, "stock=seats", func(r *runtimeFixture) {
		claim := strategies.LockRequest{Kind: strategies.FencedLock, Sale: testSaleID, Owner: 1, Lease: time.Minute}
		buy := func(token int64) {
			assertEqual("the lock's token", mustGet(r.GetRedis().Acquire(claim)).Token, 1)
			conn := r.beginTransaction()
			row := mustGet(conn.ReadStock(testSaleID, 1, 4, strategies.NoLock))
			assertEqual("the first free seat", row, strategies.Row{Item: 1, Remaining: 1})
			assertEqual("its version matches", mustGet(writeStock(conn, strategies.IfVersion, row)), true)
			stamp := strategies.Write{Kind: strategies.StampToken, Read: strategies.Row{Item: 2}, Token: token}
			assertEqual("an unsold seat takes the token", mustGet(conn.WriteStock(testSaleID, stamp)), true)
			mustSucceed(errors.Join(conn.InsertOrder(testSaleID, strategies.Order{ID: 1, Item: 1, ForeignKey: true}), conn.InsertOrder(testSaleID, strategies.Order{ID: 2, Item: 1}), conn.Commit()))
			assertEqual("the count", mustGet(r.GetStore().CountSale(r.sale)), backend.StockCount{Remaining: 2, Orders: 2, Items: 1})
		}
		buy(9)
		mustSucceed(r.GetStore().RestockSale(r.sale))
		assertEqual("the count after restocking", mustGet(r.GetStore().CountSale(r.sale)), backend.StockCount{Remaining: 3})
		buy(1)
	})
}

func TestALeaseExpiresUnlessRenewed(t *testing.T) {
	for kind := range strategies.FairLock + 1 {
		t.Run(fmt.Sprint("kind ", kind), func(t *testing.T) {
			runInRuntime(t, "", func(r *runtimeFixture) {
				redis := r.GetRedis()
				first, second := newLockRequest(kind, 1, time.Minute), newLockRequest(kind, 2, time.Minute)
				assertEqual("the first gets it", mustGet(redis.Acquire(first)).Held, true)
				assertEqual("the second gets it", mustGet(redis.Acquire(second)).Held, false)
				assertEqual("a non-owner renews it", mustGet(redis.Renew(second)), false)
				assertEqual("a non-owner releases it", mustGet(redis.Release(second)), false)

				first.Lease = 20 * time.Millisecond
				assertEqual("its owner renews it", mustGet(redis.Renew(first)), true)
				r.task.Wait(30 * time.Millisecond)
				grant := mustGet(redis.Acquire(second))
				assertEqual("the second gets it after expiry", grant.Held, true)
				assertEqual("it has the second token", grant.Token == 2, kind == strategies.FencedLock)
				assertEqual("the late release finds it", mustGet(redis.Release(first)), false)
				assertEqual("the new owner's release finds it", mustGet(redis.Release(second)), true)
			})
		})
	}
}

type recordingListener struct{ subscribed, messages []strategies.Channel }

func (i *recordingListener) Subscribed(c strategies.Channel) { i.subscribed = append(i.subscribed, c) }
func (i *recordingListener) Message(c strategies.Channel)    { i.messages = append(i.messages, c) }

func TestAFairLockNotifiesAndAdmitsOnlyTheQueueHead(t *testing.T) {
	runInRuntime(t, "", func(r *runtimeFixture) {
		redis, listener := r.GetRedis(), &recordingListener{}
		subscriber := r.Listen(listener)
		defer subscriber.Close()
		fair := func(owner int64) strategies.LockRequest {
			return newLockRequest(strategies.FairLock, owner, time.Minute)
		}
		for owner := int64(1); owner <= 4; owner++ {
			assertEqual("held", mustGet(redis.Acquire(fair(owner))).Held, owner == 1)
			subscriber.Subscribe(fair(owner).GetChannel())
		}
		r.waitUntil(func() bool { return len(listener.subscribed) == 4 })
		mustSucceed(redis.LeaveQueue(fair(2)))
		mustGet(redis.Release(fair(1)))
		r.waitUntil(func() bool { return len(listener.messages) > 0 })

		assertEqual("the fourth acquires it first", mustGet(redis.Acquire(fair(4))).Held, false)
		assertEqual("the third is next", mustGet(redis.Acquire(fair(3))).Held, true)
		assertEqual("only the third was notified", slices.Equal(listener.messages, []strategies.Channel{fair(3).GetChannel()}), true)
	})
}
