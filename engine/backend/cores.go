package backend

import "runtime"

// CountCores returns how many cores the process can use. The screen sets GOMAXPROCS above that.
func CountCores() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }
