package servers

import (
	"time"

	"golang.org/x/sys/windows"
)

// getCPUTime returns the CPU time that this process has used.
func getCPUTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) // cannot fail on our own process
	var zero windows.Filetime
	return time.Duration(kernel.Nanoseconds() + user.Nanoseconds() - 2*zero.Nanoseconds())
}
