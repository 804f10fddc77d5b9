// Package servers is the backend on real servers: SQL databases, each behind a dialect, and Redis or Valkey.
//
// It touches only tables and keys that it created. Their names begin with lockscope and the run's ID, and Close removes them.
package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers/redis"
)

// The names of the real backends.
const (
	LocalName  = "local"
	RemoteName = "remote"
)

// Backend is one run's servers. It connects to a database, or starts a throwaway server, when that is first needed.
// It is safe for concurrent use.
type Backend struct {
	runID     string
	databases map[config.Database]*database // an entry for every kind
	local     *Local                        // nil unless the backend starts the servers

	mutex sync.Mutex
	info  backend.Info

	redisMutex sync.Mutex
	redis      *redis.Server
	redisErr   error // why redis is nil; it matters only once a lane needs Redis

	runtimeCount atomic.Int64
	cpuPermille  atomic.Uint64
	// ctx is cancelled by Close, which then waits for the background goroutines.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup
	closeOnce  func() error
}

func newBackend(ctx context.Context, name string, address Address) *Backend {
	b := &Backend{runID: strings.ToLower(rand.Text()[:12]), databases: map[config.Database]*database{}, info: backend.Info{Name: name}}
	for _, kind := range databaseKinds {
		b.databases[kind.getName()] = newDatabase(kind, *address.getField(kind.Kind), b.runID)
	}
	b.ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
	b.closeOnce = sync.OnceValue(b.closeServers)
	b.background.Go(b.runMonitor)
	return b
}

// Connect returns a backend on servers that are already running. It connects at once to the given databases or,
// if none is given, to all that the address names.
func Connect(ctx context.Context, address Address, databases ...config.Database) (*Backend, error) {
	if err := address.Validate(); err != nil {
		return nil, err
	}
	if len(databases) == 0 {
		if databases = address.ListDatabases(); len(databases) == 0 {
			return nil, errors.New("the address names no database")
		}
	}
	b := newBackend(ctx, RemoteName, address)
	b.redisErr = errors.New("a lane needs Redis, and none is named; name one with --redis, or choose other lanes with --strategies")
	var connecting sync.WaitGroup
	if address.Redis != "" {
		connecting.Go(func() { b.connectRedis(ctx, address.Redis) })
	}
	err := b.openDatabases(ctx, databases)
	connecting.Wait()
	return b.closeOnError(err)
}

func (b *Backend) closeOnError(err error) (*Backend, error) {
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Backend) connectRedis(ctx context.Context, address string) {
	if b.redis, b.redisErr = redis.Connect(ctx, address, b.runID); b.redisErr == nil {
		b.updateInfo(func(info *backend.Info) { info.Redis = b.redis.Product })
	}
}

func (b *Backend) updateInfo(update func(*backend.Info)) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	update(&b.info)
}

// GetInfo implements backend.Backend. It lists the servers that have been used so far.
func (b *Backend) GetInfo() backend.Info {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.info
}

// CheckResources implements backend.Backend.
func (b *Backend) CheckResources(required backend.ResourceRequirements) error {
	if required.Redis {
		if err := b.requireRedis(); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(required.Connections)) {
		if db := b.databases[name]; b.local != nil && !db.isOpen() {
			// Starting a server takes seconds, so the lane's first call does it.
			if _, err := db.kind.FindProgram(); err != nil {
				return err
			}
			continue
		}
		db, err := b.getDatabase(b.ctx, name)
		if err == nil {
			err = db.checkConnectionLimits(required.Connections[name])
		}
		if err == nil {
			err = db.CheckRights(required)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckHealth implements backend.Backend. A Redis outage reaches only the lanes that use Redis, through their commands.
func (b *Backend) CheckHealth(name config.Database) error {
	return b.databases[name].sockets.GetOutage()
}

// Close implements backend.Backend.
func (b *Backend) Close() error {
	b.cancel()
	b.background.Wait()
	return b.closeOnce()
}

func (b *Backend) closeServers() (err error) {
	for _, db := range b.databases {
		if db.isOpen() {
			err = errors.Join(err, db.dropAndClose())
		}
	}
	if b.redis != nil {
		err = errors.Join(err, b.redis.Close())
	}
	if b.local != nil {
		return b.local.Close() // whatever could not be removed is deleted with the servers
	}
	return err
}

// runMonitor checks the databases' health, and averages this process's share of the CPUs over about two seconds.
func (b *Backend) runMonitor() {
	ticks, previousTime, previousCPU := time.Tick(500*time.Millisecond), time.Now(), getCPUTime()
	for {
		select {
		case <-b.ctx.Done():
			return
		case <-ticks:
		}
		now, cpu := time.Now(), getCPUTime()
		b.cpuPermille.Store((b.cpuPermille.Load() + uint64(1000*(cpu-previousCPU)/now.Sub(previousTime))/uint64(backend.CountCores())) / 2)
		previousTime, previousCPU = now, cpu
		for _, db := range b.databases {
			if !db.isOpen() {
				continue
			}
			if err := backend.RecoverPanic(func() error { return db.checkHealth(b.ctx) }); b.ctx.Err() == nil {
				db.sockets.SetOutage(err)
			}
		}
	}
}
