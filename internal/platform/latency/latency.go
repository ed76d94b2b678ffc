// Package latency spends a little processor time and address space to make small jobs quicker.
package latency

import (
	"runtime"
	"time"
)

// pollFor covers a short job, or the time from one to the next for a caller who sends them in a loop.
const pollFor = 4 * time.Millisecond

// Poll tries something again and again for a moment, before its caller falls back on sleeping, and reports whether it
// succeeded. Waking an idle core takes longer than a small job's kernel, and a job crosses several threads. A process
// with few cores has none to spare for this.
func Poll(try func() bool) bool {
	const ampleCores = 8
	if runtime.GOMAXPROCS(0) < ampleCores {
		return false
	}
	for start := time.Now(); time.Since(start) < pollFor; {
		if try() {
			return true
		}
	}
	return false
}

// Ballast is heap that is never touched, for a process to keep alive. With matrices kept elsewhere the heap is so small
// that the collector would otherwise run every few dozen jobs.
func Ballast() []byte { return make([]byte, 16<<20) }
