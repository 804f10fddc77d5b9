package redis

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"lockscope/engine/statement"

	"github.com/redis/go-redis/v9"
)

const (
	// markerSuffix ends the key that holds its own name, which proves that the run's keys are lockscope's.
	markerSuffix    = "owner"
	heartbeatSuffix = "alive"
)

var keyPattern = regexp.MustCompile(`^lockscope:([a-z2-7]{12}):(?:owner|\d{11,}:(?:token|stock|(?:-?\d+:)?(?:lock|queue|deadlines)))$`)

func formatName(runID, suffix string) string { return "lockscope:" + runID + ":" + suffix }

// saleKeys are the keys of one sale. Its locks share the counter of fencing tokens.
type saleKeys struct {
	prefix, stock string
	defaultLock   statement.LockKeys // of key 0
	// usedKeys is the set of the other lock keys, as int64.
	usedKeys sync.Map
}

func (k *saleKeys) getLockKeys(key int64) statement.LockKeys {
	if key == 0 {
		return k.defaultLock
	}
	k.usedKeys.LoadOrStore(key, nil)
	return statement.NewLockKeys(k.prefix, key)
}

func (s *Server) registerSale(saleNumber int64) *saleKeys {
	prefix := formatName(s.runID, strconv.FormatInt(saleNumber, 10)+":")
	keys := &saleKeys{prefix: prefix, stock: prefix + "stock", defaultLock: statement.NewLockKeys(prefix, 0)}
	s.sales.Store(keys, nil)
	return keys
}

func (s *Server) deleteSale(keys *saleKeys) error {
	const namesPerCommand = 3000
	names := append(keys.defaultLock.ListFairLockKeys(), keys.defaultLock.Token, keys.stock)
	for key := range keys.usedKeys.Range {
		names = append(names, keys.getLockKeys(key.(int64)).ListFairLockKeys()...)
	}
	for batch := range slices.Chunk(names, namesPerCommand) {
		if err := s.client.Del(context.Background(), batch...).Err(); err != nil {
			return err
		}
	}
	s.sales.Delete(keys)
	return nil
}

// ListNames returns the keys with lockscope's prefix, and a pattern that captures the run ID of those in its form.
func (s *Server) ListNames(ctx context.Context) ([]string, *regexp.Regexp, error) {
	scan := s.client.Scan(ctx, 0, formatName("*", "*"), 1000).Iterator()
	keys := slices.Collect(scan.Vals(ctx))
	return keys, keyPattern, s.wrapError(scan.Err())
}

// InspectRun reports whether a run has its marker key, and whether it is alive.
func (s *Server) InspectRun(ctx context.Context, runID string) (proven, alive bool, err error) {
	marker, channel := formatName(runID, markerSuffix), formatName(runID, heartbeatSuffix)
	value, err := s.client.Get(ctx, marker).Result()
	if err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "WRONGTYPE") {
		return false, false, s.wrapError(err)
	}
	subscribers, err := s.client.PubSubNumSub(ctx, channel).Result()
	return value == marker, subscribers[channel] > 0, s.wrapError(err)
}

// RemoveOrphan deletes a key of a proven run.
func (s *Server) RemoveOrphan(ctx context.Context, key string) (removed bool, err error) {
	return true, s.wrapError(s.client.Del(ctx, key).Err())
}
