// Package redis implements the Redis locks and counters on a Redis or Valkey server.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"lockscope/engine/servers/internal/transport"
)

const (
	requiredACL      = "~lockscope:* &lockscope:* +@read +@write +@scripting +@pubsub +@connection"
	maxClientsAdvice = "raise maxclients, or limit the pool with ?pool_size=N in the Redis URL"
)

var (
	// disableLogging keeps the client's log off the screen.
	disableLogging = sync.OnceFunc(logging.Disable)
	versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+`)
	// permissionPattern also matches a command that is refused inside a script.
	permissionPattern = regexp.MustCompile(`NOPERM|ACL failure|user executing the script`)
)

// Server is one run's connections to a server. It is safe for concurrent use.
type Server struct {
	// Product is the product's name and version.
	Product     string
	name, runID string
	client      *redis.Client
	// heartbeat is the subscription that shows `clean` that this run is alive.
	heartbeat *redis.PubSub
	// sales holds the *saleKeys of every sale that may have keys, so that deleting them needs no SCAN.
	sales sync.Map

	prepareMutex sync.Mutex
	hasMarker    bool
}

// Connect opens a server for the run.
func Connect(ctx context.Context, address, runID string) (*Server, error) {
	options, err := ParseAddress(address)
	if err != nil {
		return nil, err
	}
	disableLogging()
	// A command that is resent after a lost reply could take a lock or a ticket twice.
	options.MaxRetries, options.DialerRetries = -1, 1
	for _, timeout := range []*time.Duration{&options.DialTimeout, &options.ReadTimeout, &options.WriteTimeout} {
		*timeout = cmp.Or(*timeout, transport.Timeout)
	}
	// Redisson's size, for two instances. It is an upper bound: prepare opens what the scenario needs.
	options.PoolSize, options.PoolTimeout = cmp.Or(options.PoolSize, 128), cmp.Or(options.PoolTimeout, 30*time.Second)
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	s := &Server{Product: "Redis", name: "Redis", runID: runID, client: redis.NewClient(options)}
	if options.Network != "unix" {
		s.name += " at " + options.Addr
	}
	if err = s.initialise(ctx); err == nil {
		return s, nil
	}
	_ = s.client.Close() // the first error is the one to report
	if _, isReply := errors.AsType[redis.Error](err); isReply || isClosedByServer(err) {
		return nil, s.wrapError(err)
	}
	return nil, transport.NewUnreachableError(s.wrapError(err), Kind)
}

func (s *Server) initialise(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	// A script that is not loaded costs its first caller another round trip.
	for _, script := range scripts {
		if err := script.Load(ctx, s.client).Err(); err != nil {
			return err
		}
	}
	info := s.client.InfoMap(ctx, "server") // if the account may not read it, the version is omitted
	for _, product := range []string{"Redis", "Valkey"} {
		if version := versionPattern.FindString(info.Item("Server", strings.ToLower(product)+"_version")); version != "" {
			s.Product = product + " " + version
		}
	}
	s.heartbeat = s.client.Subscribe(ctx, formatName(s.runID, heartbeatSuffix))
	_, err := s.heartbeat.ReceiveTimeout(ctx, transport.Timeout)
	if err == nil {
		s.heartbeat.Channel() // its reader subscribes again after a restart
	}
	return err
}

// prepare writes the marker, which a restart may have lost, and grows the pool so that no request pays for a handshake.
func (s *Server) prepare(ctx context.Context, poolSize, subscriberCount int) error {
	s.prepareMutex.Lock()
	defer s.prepareMutex.Unlock()
	s.hasMarker = true
	marker := formatName(s.runID, markerSuffix)
	countMissing := func() int { return min(poolSize, s.client.Options().PoolSize) - int(s.client.PoolStats().TotalConns) }
	if err := s.client.Set(ctx, marker, marker, 0).Err(); err != nil || countMissing() <= 0 {
		return err
	}
	info := s.client.InfoMap(ctx, "clients") // if the account may not read it, the server enforces the limit by itself
	limit, _ := strconv.Atoi(info.Item("Clients", "maxclients"))
	used, _ := strconv.Atoi(info.Item("Clients", "connected_clients"))
	if needed := countMissing() + subscriberCount; limit > 0 && needed > limit-used {
		return fmt.Errorf("the lane needs %d more connections, but maxclients is %d and %d are in use; %s", needed, limit, used, maxClientsAdvice)
	}
	for held := 0; held < poolSize && countMissing() > 0; held++ {
		conn := s.client.Conn()
		defer conn.Close() //nolint:errcheck // it only returns to the pool
		if err := conn.Ping(ctx).Err(); err != nil {
			return err
		}
	}
	return nil
}

func isClosedByServer(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

func (s *Server) wrapError(err error) error {
	switch {
	case err == nil:
		return nil
	case redis.IsMaxClientsError(err):
		err = fmt.Errorf("%w; %s", err, maxClientsAdvice)
	case isClosedByServer(err): // this can precede the reply that names the limit
		err = errors.New("connection lost; the server has stopped or reached maxclients")
	case permissionPattern.MatchString(err.Error()):
		err = fmt.Errorf("%w; the account needs %s", err, requiredACL)
	}
	return transport.WrapError(s.name, err)
}

// Close deletes the run's remaining keys, the marker last.
func (s *Server) Close() (err error) {
	for keys := range s.sales.Range {
		if err == nil {
			err = s.deleteSale(keys.(*saleKeys))
		}
	}
	if err == nil && s.hasMarker {
		err = s.client.Del(context.Background(), formatName(s.runID, markerSuffix)).Err()
	}
	_, _ = s.heartbeat.Close(), s.client.Close() // no data is pending
	if err != nil {
		return fmt.Errorf("could not delete the keys %s from %w; `lockscope clean` will", formatName(s.runID, "*"), s.wrapError(err))
	}
	return nil
}
