//go:build !linux

package transport

import "net"

func newRawConn(conn net.Conn) net.Conn { return conn }
