//go:build cuda

package cuda

import (
	"math"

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
		status := d.MemPoolSetAttribute(d.pool, attribute, &value)
		if failed := d.result("cuMemPoolSetAttribute", status, "attribute", attribute); failed != nil {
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
	return explain(d.inBackground(func() *problem.Call { return d.result("cuMemPoolTrimTo", d.MemPoolTrimTo(d.pool, 0)) }))
}

// buffer is an allocation. Its address is 0 if it is empty, has been freed, or could not be made.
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
		s.succeeded(s.check("cuStreamSynchronize", s.queue.Synchronize()))
		s.succeeded(s.check("cuMemFree", cu.MemFree(cu.DevicePtr(held.address))))
		held.address = 0
	}
}

// withScratch gives one primitive some device memory for its own use. The stream's reserved scratch serves if it is large
// enough, and the order of the queue keeps each user clear of the last. Anything larger is freed at once, since the server
// counts it against the job that needs it and no other.
func (s *stream) withScratch(bytes int, use func(device.View)) {
	var memory device.Buffer = &s.scratch
	if bytes > device.ScratchBytes {
		memory = s.Alloc(int64(bytes))
		defer s.Free(memory)
	}
	use(device.NewView(memory, array.Uint8, bytes, 1))
}

// address is where a view's first entry lies.
func address(v device.View) lib.Pointer {
	return v.Buffer.(*buffer).address + lib.Pointer(v.Offset*v.DType.Size())
}
