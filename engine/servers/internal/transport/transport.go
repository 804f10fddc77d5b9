// Package transport holds what the clients of all servers share: sockets, URLs and network errors.
package transport

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

// Timeout bounds a connection attempt or a health check, so that an unreachable server is reported within five seconds.
const Timeout = 3 * time.Second

// ParseURL also refuses a password with an unescaped /, ? or #, whose first part would be parsed as the host and be printed.
func ParseURL(text string) (parsed *url.URL, valid bool) {
	parsed, err := url.Parse(text)
	return parsed, err == nil && (parsed.Host == "" || !strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@"))
}

// WrapError prefixes the server's name, and reduces a network error to its cause.
func WrapError(serverName string, err error) error {
	if netErr, is := errors.AsType[net.Error](err); is && netErr.Timeout() {
		err = errors.New("timed out")
	} else if errors.Is(err, net.ErrClosed) {
		err = errors.New("connection lost")
	} else if opErr, is := errors.AsType[*net.OpError](err); is {
		err = opErr.Err
	}
	return fmt.Errorf("%s: %w", serverName, err)
}

// NewUnreachableError adds advice to the error of a first connection attempt.
func NewUnreachableError(err error, flagName string) error {
	return fmt.Errorf("cannot reach %w; start one with `docker compose up -d --wait`, name yours with --%s, or use --backend local", err, flagName)
}
