//go:build cuda

package cuda

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/linalgd/linalgd/internal/problem"
)

// slabBytes is the unit of pinning: small enough that a quiet server pins little and no job waits long for the driver's
// lock, and large enough that splitting a copy costs nothing.
const slabBytes = 32 << 20

// pinner pins shared host memory in the background, slab by slab, as it comes into use. Until then copies are slower but
// right. Pinned slabs are never given back.
type pinner struct {
	memory []byte
	slabs  []slab
	wanted chan int
}

type slab struct {
	asked atomic.Bool
	// changing keeps a copy from being issued while the driver changes its mind about the memory.
	changing sync.RWMutex
}

func newPinner(d *Device, memory []byte, report func(error)) *pinner {
	count := (len(memory) + slabBytes - 1) / slabBytes
	p := &pinner{memory: memory, slabs: make([]slab, count), wanted: make(chan int, count)}
	if count == 0 {
		return p
	}
	go func() {
		runtime.LockOSThread()
		// One refusal ends pinning: the next slab would meet the same limit.
		failed := d.makeCurrent()
		for failed == nil {
			failed = p.pin(d, <-p.wanted)
		}
		report(problem.From(explain(failed)).WithHint("Copies through memory that is not pinned are slower but right. Lower --host-memory, or raise the limit on locked memory."))
	}()
	return p
}

func (p *pinner) pin(d *Device, index int) *problem.Call {
	p.slabs[index].changing.Lock()
	defer p.slabs[index].changing.Unlock()
	start := index * slabBytes
	size := min(slabBytes, len(p.memory)-start)
	return d.result("cuMemHostRegister", d.MemHostRegister(unsafe.Pointer(&p.memory[start]), size, 0), "offset", start, "bytes", size)
}

// withFirstSlab calls issue with as much of data as lies in one slab, since a copy that spans two registrations fails.
// It returns false if data is not in shared memory.
func (p *pinner) withFirstSlab(data []byte, issue func(piece []byte)) bool {
	offset := uintptr(unsafe.Pointer(&data[0])) - uintptr(unsafe.Pointer(unsafe.SliceData(p.memory)))
	if offset >= uintptr(len(p.memory)) {
		return false
	}
	index := int(offset / slabBytes)
	s := &p.slabs[index]
	s.changing.RLock()
	issue(data[:min(len(data), slabBytes-int(offset%slabBytes))])
	s.changing.RUnlock()
	if !s.asked.Swap(true) {
		p.wanted <- index
	}
	return true
}
