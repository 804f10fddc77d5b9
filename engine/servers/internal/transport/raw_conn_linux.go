package transport

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// rawConn reads and writes without notifying Go's scheduler, which is safe because its socket never blocks.
// An ordinary call wakes the runtime's monitor thread each time the process has been idle, as it is
// before every reply, and that thread then takes CPU time from the servers.
type rawConn struct {
	net.Conn
	raw         syscall.RawConn
	read, write transfer
}

// transfer is one direction's call in progress. It is kept, with its bound method, so that a call allocates nothing.
type transfer struct {
	mutex     sync.Mutex // a net.Conn allows concurrent calls
	trap      uintptr
	data      []byte
	byteCount int
	errno     syscall.Errno
	method    func(descriptor uintptr) (done bool)
}

func newRawConn(conn net.Conn) net.Conn {
	raw, _ := conn.(syscall.Conn).SyscallConn() // a socket that has just been dialled has one
	c := &rawConn{Conn: conn, raw: raw, read: transfer{trap: syscall.SYS_READ}, write: transfer{trap: syscall.SYS_WRITE}}
	c.read.method, c.write.method = c.read.trySyscall, c.write.trySyscall
	return c
}

func (t *transfer) trySyscall(descriptor uintptr) (done bool) {
	byteCount, _, errno := syscall.RawSyscall(t.trap, descriptor, uintptr(unsafe.Pointer(unsafe.SliceData(t.data))), uintptr(len(t.data)))
	t.byteCount, t.errno = int(byteCount), errno
	return errno != syscall.EAGAIN
}

func (t *transfer) runSyscall(whenReady func(func(uintptr) bool) error, name string, data []byte) (int, error) {
	t.data = data
	if err := whenReady(t.method); err != nil {
		return 0, err
	}
	if t.errno != 0 {
		return 0, os.NewSyscallError(name, t.errno)
	}
	return t.byteCount, nil
}

func (c *rawConn) Read(buffer []byte) (int, error) {
	c.read.mutex.Lock()
	defer c.read.mutex.Unlock()
	count, err := c.read.runSyscall(c.raw.Read, "read", buffer)
	if count == 0 && err == nil && len(buffer) > 0 {
		return 0, io.EOF
	}
	return count, err
}

func (c *rawConn) Write(data []byte) (written int, err error) {
	c.write.mutex.Lock()
	defer c.write.mutex.Unlock()
	for count := 0; written < len(data) && err == nil; written += count {
		count, err = c.write.runSyscall(c.raw.Write, "write", data[written:])
	}
	return written, err
}
