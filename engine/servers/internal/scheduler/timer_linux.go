package scheduler

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// timer is a timerfd. On Linux an idle Go program's own timers fire up to a
// millisecond late, which would add a tenth to 10 ms of work.
type timer struct {
	descriptor int
	file       *os.File
}

func newTimer() (*timer, error) {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return &timer{}, fmt.Errorf("cannot create a timer: %w", err)
	}
	return &timer{descriptor, os.NewFile(uintptr(descriptor), "timer")}, nil
}

func (t *timer) reset(after time.Duration) {
	_ = unix.TimerfdSettime(t.descriptor, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}, nil) // valid arguments cannot fail
}

func (t *timer) wait() error {
	var expirations [8]byte
	_, err := t.file.Read(expirations[:])
	return err
}

func (t *timer) close() { _ = t.file.Close() }
