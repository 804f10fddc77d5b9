package servers

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"lockscope/engine/config"
	"lockscope/engine/servers/local"
	"lockscope/engine/servers/redis"
)

// Local is a set of throwaway servers, and their addresses.
type Local struct {
	Servers map[string]*local.Server // by kind
	Address Address
	mutex   sync.Mutex
}

// CanStartLocal reports whether the database is installed, on a system where the local backend works.
func CanStartLocal(name config.Database) bool {
	_, err := findDatabaseKind(name).FindProgram()
	return runtime.GOOS != "windows" && err == nil
}

// StartLocal starts exactly the given servers.
func StartLocal(ctx context.Context, installations ...local.Installation) (*Local, error) {
	started := &Local{Servers: map[string]*local.Server{}}
	for _, installation := range installations {
		if _, err := started.startServer(ctx, installation); err != nil {
			return nil, errors.Join(err, started.Close())
		}
	}
	return started, nil
}

func (l *Local) startServer(ctx context.Context, installation local.Installation) (address string, err error) {
	server, err := local.Start(ctx, installation)
	if err != nil {
		return "", err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.Servers[installation.Kind], *l.Address.getField(installation.Kind) = server, server.GetAddress()
	return server.GetAddress(), nil
}

// Close kills the servers and deletes their data.
func (l *Local) Close() (err error) {
	for _, server := range l.Servers {
		err = errors.Join(err, server.Close())
	}
	return err
}

// StartAndConnect returns a backend on throwaway servers. It starts the given databases at once, and any other server when a lane needs it.
func StartAndConnect(ctx context.Context, databases ...config.Database) (*Backend, error) {
	b := newBackend(ctx, LocalName, Address{})
	b.local = &Local{Servers: map[string]*local.Server{}}
	return b.closeOnError(b.openDatabases(ctx, databases))
}

// requireRedis starts a throwaway Redis the first time, which takes milliseconds.
func (b *Backend) requireRedis() error {
	b.redisMutex.Lock()
	defer b.redisMutex.Unlock()
	if b.redis == nil && b.redisErr == nil {
		var address string
		if address, b.redisErr = b.local.startServer(b.ctx, redis.Installation); b.redisErr == nil {
			b.connectRedis(b.ctx, address)
		}
	}
	return b.redisErr
}

// getRedis returns nil until a lane has required Redis.
func (b *Backend) getRedis() *redis.Server {
	b.redisMutex.Lock()
	defer b.redisMutex.Unlock()
	return b.redis
}
