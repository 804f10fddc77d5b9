package transport

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// Sockets tracks every connection to one server, so that none can hang when the server stops responding.
type Sockets struct {
	open   sync.Map // of *trackedConn
	outage atomic.Pointer[error]
}

type trackedConn struct {
	net.Conn
	sockets *Sockets
}

func (c *trackedConn) Close() error {
	c.sockets.open.Delete(c)
	return c.Conn.Close()
}

// Dial opens a tracked connection.
func (s *Sockets) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	tracked := &trackedConn{newRawConn(conn), s}
	s.open.Store(tracked, nil)
	return tracked, nil
}

// CountOpen returns the number of open connections.
func (s *Sockets) CountOpen() (count int) {
	for range s.open.Range {
		count++
	}
	return count
}

// CloseAll closes every connection.
func (s *Sockets) CloseAll() {
	for conn := range s.open.Range {
		_ = conn.(*trackedConn).Close() // it may be closed already
	}
}

// SetOutage records why the server is unavailable and closes every connection. A nil error ends the outage.
func (s *Sockets) SetOutage(err error) {
	if s.outage.Store(&err); err != nil {
		s.CloseAll()
	}
}

// GetOutage returns the error of the current outage, or nil.
func (s *Sockets) GetOutage() error {
	if err := s.outage.Load(); err != nil {
		return *err
	}
	return nil
}
