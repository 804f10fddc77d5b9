package redis

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/redis/go-redis/v9"

	"lockscope/engine/servers/internal/transport"
	"lockscope/engine/servers/local"
)

// Kind identifies this server in flags.
const Kind = "redis"

// Installation describes how to find and start a throwaway server.
var Installation = local.Installation{
	Kind: Kind, Programs: []string{"redis-server", "valkey-server"},
	Instructions: "Redis (Debian: apt install redis-server; macOS: brew install redis)",
	Configure: func(_ context.Context, program, directory string) (local.Config, error) {
		socket := filepath.Join(directory, "redis.sock")
		serve := []string{program, "--port", "0", "--unixsocket", socket, "--unixsocketperm", "700", "--dir", directory, "--save", ""}
		return local.Config{Serve: serve, CheckReady: local.NewSocketCheck(socket), Address: (&url.URL{Scheme: "unix", Path: socket}).String()}, nil
	},
}

// ParseAddress reads a URL, with or without its scheme. Its errors quote no value, which could be a password.
func ParseAddress(address string) (*redis.Options, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "redis://" + address
	}
	options, err := redis.ParseURL(address)
	if _, valid := transport.ParseURL(address); !valid || err != nil && !strings.Contains(err.Error(), "unexpected option") {
		return nil, errors.New("the Redis address cannot be read; write redis://:password@host:6379, with special characters percent-encoded")
	}
	return options, err // an unexpected option is reported by name only
}
