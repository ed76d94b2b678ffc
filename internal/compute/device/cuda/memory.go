//go:build cuda

package cuda

import (
	"cmp"
	"math"
	"runtime"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// configurePool keeps freed memory for the next job, and stops the allocator from making one stream wait for another.
func (d *Device) configurePool(ordinal int) *problem.Call {
	if !d.uses.memoryPools {
		return nil
	}
	if failed := d.result("cuDeviceGetDefaultMemPool", d.GetDefaultMemPool(&d.pool, int32(ordinal))); failed != nil {
		return failed
	}
	for attribute, value := range map[int32]uint64{lib.PoolReleaseThreshold: math.MaxUint64, lib.PoolAllowInternalDependencies: 0} {
		if failed := d.result("cuMemPoolSetAttribute", d.MemPoolSetAttribute(d.pool, attribute, &value), "attribute", attribute); failed != nil {
			return failed
		}
	}
	return nil
}

// Trim implements device.Device.
func (d *Device) Trim() error {
	if !d.uses.memoryPools {
		return nil
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if failed := d.makeCurrent(); failed != nil {
		return explain(failed)
	}
	return explain(d.result("cuMemPoolTrimTo", d.MemPoolTrimTo(d.pool, 0)))
}

type buffer struct{ address lib.Pointer }

func (s *stream) Alloc(bytes int64) device.Buffer {
	if bytes <= 0 || s.stopped() {
		return &buffer{}
	}
	var b buffer
	var failed *problem.Call
	if s.uses.memoryPools {
		failed = s.result("cuMemAllocAsync", s.MemAllocAsync(&b.address, bytes, s.handle()), "bytes", bytes)
	} else {
		address, err := cu.MemAlloc(bytes)
		b.address, failed = lib.Pointer(address), s.check("cuMemAlloc", err, "bytes", bytes)
	}
	if !s.succeeded(failed) {
		return &buffer{}
	}
	return &b
}

func (s *stream) Free(b device.Buffer) {
	switch held := b.(*buffer); {
	case held.address == 0:
	case s.uses.memoryPools:
		s.succeeded(s.result("cuMemFreeAsync", s.MemFreeAsync(held.address, s.handle())))
		held.address = 0
	default:
		s.succeeded(cmp.Or(s.check("cuStreamSynchronize", s.queue.Synchronize()), s.check("cuMemFree", cu.MemFree(cu.DevicePtr(held.address)))))
		held.address = 0
	}
}

// borrow returns scratch memory as int32 entries. The stream's order keeps each user clear of the last.
func (s *stream) borrow(bytes int) device.View {
	if bytes > s.scratchBytes {
		s.Free(&s.scratch)
		s.scratch, s.scratchBytes = *s.Alloc(int64(bytes)).(*buffer), bytes
		if s.scratch.address == 0 {
			s.scratchBytes = 0
		}
	}
	return device.NewView(&s.scratch, array.Int32, bytes/4, 1)
}

// address is where a view's first entry lies.
func address(v device.View) lib.Pointer {
	return v.Buffer.(*buffer).address + lib.Pointer(v.Offset*v.DType.Size())
}
