// Package store is the host memory that the server shares with its workers: the admission of requests to it, and the
// matrices that are stored in it.
package store

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alignment suits every dtype and DMA.
const alignment = 256

// Arena is one shared mapping. Its pages become resident when first used, and are then reused, never cleared.
type Arena struct {
	file     *os.File
	memory   []byte
	patience time.Duration
	// small is the largest extent that goes to the far end, and may pass the queue.
	small int64
	// shed, if set, frees some memory that only spares a read from disk, and reports whether there was any.
	shed func() bool

	mu      sync.Mutex
	holes   holes
	used    int64
	waiting []*claim
	// pressed is when a claim last found no room.
	pressed atomic.Pointer[time.Time]
}

// claim is a request for several extents: all of them or none.
type claim struct {
	sizes   []int64
	total   int64
	spans   []span
	granted chan struct{}
}

// NewArena maps this many bytes. A request that cannot fit now waits for patience at most.
func NewArena(bytes int64, patience time.Duration) (*Arena, error) {
	bytes -= bytes % alignment
	file, err := sharedFile(bytes)
	if err != nil {
		return nil, fmt.Errorf("making shared host memory: %w", err)
	}
	memory, err := Map(file, bytes)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Arena{file: file, memory: memory, patience: patience, small: min(1<<20, bytes/64), holes: holes{{0, bytes}}}, nil
}

// Map maps an arena's file, as each worker does.
func Map(file *os.File, bytes int64) ([]byte, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes of shared host memory: %w", bytes, err)
	}
	return memory, nil
}

// File is what workers map.
func (a *Arena) File() *os.File { return a.file }

// Size is the arena's size in bytes.
func (a *Arena) Size() int64 { return int64(len(a.memory)) }

// Used is the bytes that are held.
func (a *Arena) Used() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.used
}

// IsPressed reports whether a request is waiting for memory, or has lately been refused and is likely to be back.
func (a *Arena) IsPressed() bool {
	last := a.pressed.Load()
	return last != nil && time.Since(*last) < 2*a.patience
}

// Offset is where an extent starts, in terms that a worker shares.
func (a *Arena) Offset(extent []byte) int64 {
	if len(extent) == 0 {
		return 0
	}
	return int64(uintptr(unsafe.Pointer(&extent[0])) - uintptr(unsafe.Pointer(&a.memory[0])))
}

// try grants a claim if all of it fits now.
func (a *Arena) try(c *claim) bool {
	fits := a.holes.grant(c, a.small)
	if fits {
		a.used += c.total
	}
	return fits
}

// makeRoom sheds until a claim fits, or nothing is left to shed. It gives up the lock meanwhile.
func (a *Arena) makeRoom(c *claim) {
	for more := a.shed != nil; more; {
		if a.try(c) {
			a.giveBack(c.spans)
			c.spans = nil
			return
		}
		a.mu.Unlock()
		more = a.shed()
		a.mu.Lock()
	}
}

// shedForWaiting sheds for as long as anyone waits: what was in use when a claim came may have fallen idle since.
func (a *Arena) shedForWaiting() {
	for more := a.shed != nil; more; {
		a.mu.Lock()
		waiting := len(a.waiting) > 0
		a.mu.Unlock()
		more = waiting && a.shed()
	}
}

func (a *Arena) giveBack(spans []span) {
	for _, s := range spans {
		a.holes.give(s)
		a.used -= s.size
	}
}

// serveWaiting grants claims in order, and stops at the first that does not fit, so that large ones are not starved.
func (a *Arena) serveWaiting() {
	for len(a.waiting) > 0 && a.try(a.waiting[0]) {
		close(a.waiting[0].granted)
		a.waiting = slices.Delete(a.waiting, 0, 1)
	}
}
