// Package latency spends a little processor time and address space to make small jobs quicker.
package latency

import (
	"runtime"
	"time"
)

// pollFor is how long Poll spins. It outlasts a small job, and the gap between jobs from a client that sends them in a loop.
const pollFor = 4 * time.Millisecond

// Poll spins on try for a few milliseconds, and reports whether it returned true. The caller then falls back on blocking.
// It pays because waking an idle core takes longer than a small job's kernel, and a job passes through several threads.
// With few cores there is none to spare, and Poll returns false at once.
func Poll(try func() bool) bool {
	const minCores = 8
	if runtime.GOMAXPROCS(0) < minCores {
		return false
	}
	for start := time.Now(); time.Since(start) < pollFor; {
		if try() {
			return true
		}
	}
	return false
}

// Ballast returns an allocation that is never touched, for a process to keep alive. Matrices live outside the Go heap, which
// is so small that without this the garbage collector would run every few dozen jobs.
func Ballast() []byte { return make([]byte, 16<<20) }
