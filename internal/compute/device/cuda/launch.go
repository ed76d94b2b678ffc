//go:build cuda

package cuda

import (
	"math"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// These are TILE, WARPS and THREADS in common.cuh: a block is tile×warps threads, and works on tile×tile entries at a time.
const tile, warps, threads = 32, 8, tile * warps

// grid is how many blocks would have work, along x and y.
type grid struct{ x, y int }

// blockPerTile is the grid of a kernel that strides over a view's tiles.
func blockPerTile(v device.View) grid { return grid{ceilDiv(v.Rows, tile), ceilDiv(v.Cols, tile)} }

// blockPerTilePair is the grid of a kernel that strides over the tiles on and below the diagonal.
func blockPerTilePair(v device.View) grid {
	n := ceilDiv(v.Rows, tile)
	return grid{n * (n + 1) / 2, 1}
}

func blockPerColumn(v device.View) grid { return grid{v.Cols, 1} }

func threadPerRow(v device.View) grid { return grid{ceilDiv(v.Rows, threads), 1} }

// launch runs a kernel with no more blocks than fill the card. Its parameters are the view and then rest.
func (s *stream) launch(name string, g grid, v device.View, rest ...uint64) {
	if g.x > 0 && g.y > 0 {
		x := min(g.x, s.maxBlocks)
		s.launchAs(shape(x, min(g.y, s.maxBlocks/x), lib.Independent), name, v, rest...)
	}
}

// shape is a launch of x×y blocks of the usual size.
func shape(x, y int, mode lib.LaunchMode) lib.Launch {
	return lib.Launch{Grid: [3]uint32{uint32(x), uint32(y), 1}, Block: [3]uint32{tile, warps, 1}, Mode: mode}
}

// launchAs is launch with the grid, block and mode of l.
func (s *stream) launchAs(l lib.Launch, name string, v device.View, rest ...uint64) {
	if l.Function = s.function(kernelKey{name, v.DType}); l.Function == 0 {
		return
	}
	l.Stream = s.handle()
	l.Params = append([]uint64{pointer(v), uint64(v.Stride), uint64(v.Rows), uint64(v.Cols)}, rest...)
	args := []any{"kernel", name, "dtype", v.DType, "rows", v.Rows, "cols", v.Cols, "ld", v.Stride}
	s.record(name, s.result("cuLaunchKernelEx", s.LaunchKernel(l), args...), args)
}

// function returns a kernel that is ready to launch, or 0 if the stream has stopped. It may have to wait for the compiler.
func (s *stream) function(key kernelKey) lib.Handle {
	if s.stopped() {
		return 0
	}
	return s.awaitFunction(s.compiler.start(key, includeOf))
}

func (s *stream) awaitFunction(k *kernel) lib.Handle {
	if s.stopped() {
		return 0
	}
	if s.err = device.AwaitCompile(s.ctx, k.compiled); s.err != nil {
		return 0
	}
	if k.failed != nil {
		s.err = explain(k.failed)
		return 0
	}
	function, failed := s.load(k)
	s.succeeded(failed)
	return function
}

// load puts a compiled kernel on the card, if it is not there yet. The driver first waits for the kernels that are running.
// That cannot deadlock, because none of them waits for work that has yet to be queued, not even a cooperative one.
func (d *Device) load(k *kernel) (lib.Handle, *problem.Call) {
	k.loading.Lock()
	defer k.loading.Unlock()
	if !k.loaded.Load() {
		var module, function lib.Handle
		symbol := k.image.Symbols[0]
		if failed := d.result("cuModuleLoadData", d.ModuleLoadData(&module, k.image.Code), "kernel", symbol); failed != nil {
			return 0, failed
		}
		if failed := d.result("cuModuleGetFunction", d.ModuleGetFunction(&function, module, symbol), "kernel", symbol); failed != nil {
			return 0, failed
		}
		k.module, k.function = module, function
		k.loaded.Store(true)
	}
	return k.function, nil
}

// resultWords is the size of a reduction's result. See RESULT_WORDS in common.cuh.
const resultWords = 4

// launchReduction runs a kernel whose last parameters are RESULT_WORDS, and passes its result to deliver at the next wait.
func (s *stream) launchReduction(deliver func(words []uint64), name string, g grid, v device.View, rest ...uint64) {
	// Staging memory may start at any byte, so one word more leaves room to align them.
	staged := s.stage(8 * (resultWords + 1))
	first := unsafe.Pointer(&staged[-uintptr(unsafe.Pointer(&staged[0]))%8])
	words := unsafe.Slice((*uint64)(first), resultWords)
	// An empty grid is not launched.
	clear(words)
	// With unified addressing, pinned memory has the same address on the card.
	s.launch(name, g, v, append(rest, uint64(s.partialResult.address), uint64(uintptr(first)))...)
	s.afterMainQueue = append(s.afterMainQueue, func() { deliver(words) })
}

func (s *stream) zero(start lib.Pointer, bytes int) {
	if !s.stopped() {
		s.driverCall("cuMemsetD8Async", cu.MemsetD8Async(cu.DevicePtr(start), 0, int64(bytes), s.queue))
	}
}

// Every parameter of a kernel is one 64-bit word. These functions make them.

func pointer(v device.View) uint64 { return uint64(address(v)) }

func float(v float64) uint64 { return math.Float64bits(v) }

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
