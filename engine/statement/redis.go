package statement

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"lockscope/strategies"
)

// LockKeys are the keys and the channel of one Redis lock.
type LockKeys struct {
	Lock, Queue, Deadlines, Channel string
	// Token is the counter of fencing tokens, which a sale's locks share.
	Token string
}

// NewLockKeys returns the names of the lock on key, in the sale whose keys start with salePrefix.
func NewLockKeys(salePrefix string, key int64) LockKeys {
	prefix := salePrefix
	if key != 0 {
		prefix += strconv.FormatInt(key, 10) + ":"
	}
	return LockKeys{prefix + "lock", prefix + "queue", prefix + "deadlines", prefix + "channel", salePrefix + "token"}
}

// ListFairLockKeys lists the keys that the fair lock's scripts take.
func (k LockKeys) ListFairLockKeys() []string { return []string{k.Lock, k.Queue, k.Deadlines} }

// FormatChannel returns the channel on which owner is notified of releases; owner is 0 unless the lock is fair.
func (k LockKeys) FormatChannel(owner int64) string {
	if owner == 0 {
		return k.Channel
	}
	return k.Channel + ":" + strconv.FormatInt(owner, 10)
}

// Command is a call of a script with its keys and arguments. Without a script, Arguments are the whole command.
type Command struct {
	Script          *Script
	Keys, Arguments []string
}

// String spells the command as redis-cli reads it, with a script's name for its digest.
func (c Command) String() string {
	if c.Script == nil {
		return strings.Join(c.Arguments, " ")
	}
	return strings.Join(slices.Concat([]string{"EVALSHA", c.Script.Name, strconv.Itoa(len(c.Keys))}, c.Keys, c.Arguments), " ")
}

func formatMillis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func formatOwner(request strategies.LockRequest) string { return strconv.FormatInt(request.Owner, 10) }

// NewAcquire returns the command of strategies.Redis.Acquire. now is the client's clock, for the fair lock's deadlines.
func NewAcquire(keys LockKeys, request strategies.LockRequest, now time.Duration) Command {
	owner, lease := formatOwner(request), formatMillis(request.Lease)
	switch request.Kind {
	case strategies.PlainLock:
		return Command{Arguments: []string{"SET", keys.Lock, owner, "PX", lease, "NX"}}
	case strategies.FencedLock:
		return Command{acquireHash, []string{keys.Lock, keys.Token}, []string{owner, lease}}
	case strategies.FairLock:
		return Command{acquireFair, keys.ListFairLockKeys(), []string{owner, formatMillis(now), lease, formatMillis(request.Wait)}}
	}
	return Command{acquireHash, []string{keys.Lock}, []string{owner, lease}}
}

// NewRelease returns the command of strategies.Redis.Release.
func NewRelease(keys LockKeys, request strategies.LockRequest, now time.Duration) Command {
	switch request.Kind {
	case strategies.PlainLock:
		return Command{releasePlain, []string{keys.Lock}, []string{formatOwner(request)}}
	case strategies.FairLock:
		return Command{releaseFair, keys.ListFairLockKeys(), []string{formatOwner(request), formatMillis(now), keys.Channel}}
	}
	return Command{releaseHash, []string{keys.Lock}, []string{formatOwner(request), keys.Channel}}
}

// NewRenew returns the command of strategies.Redis.Renew.
func NewRenew(keys LockKeys, request strategies.LockRequest) Command {
	script := renewHash
	if request.Kind == strategies.PlainLock {
		script = renewPlain
	}
	return Command{script, []string{keys.Lock}, []string{formatOwner(request), formatMillis(request.Lease)}}
}

// NewLeaveQueue returns the command of strategies.Redis.LeaveQueue.
func NewLeaveQueue(keys LockKeys, request strategies.LockRequest) Command {
	return Command{leaveFair, keys.ListFairLockKeys(), []string{formatOwner(request), formatMillis(request.Wait)}}
}

// NewDeleteLock returns the command of strategies.Redis.DeleteLock.
func NewDeleteLock(keys LockKeys) Command { return Command{Arguments: []string{"DEL", keys.Lock}} }

// NewTakeTicket returns the command of strategies.Redis.TakeTicket.
func NewTakeTicket(stockKey string, item int) Command {
	if item > 0 {
		return Command{takeItem, []string{stockKey}, []string{strconv.Itoa(item)}}
	}
	return Command{Script: takeTicket, Keys: []string{stockKey}}
}

// NewReturnTicket returns the command of strategies.Redis.ReturnTicket.
func NewReturnTicket(stockKey string, item int) Command {
	if item > 0 {
		return Command{returnItem, []string{stockKey}, []string{strconv.Itoa(item)}}
	}
	return Command{Script: returnTicket, Keys: []string{stockKey}}
}

// NewReadStock returns the audit's read of a stock that Redis holds.
func NewReadStock(stockKey string) Command {
	return Command{Script: readStock, Keys: []string{stockKey}}
}
