//go:build unix

package servers

import (
	"syscall"
	"time"
)

// getCPUTime returns the CPU time that this process has used.
func getCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
