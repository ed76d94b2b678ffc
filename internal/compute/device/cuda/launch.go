//go:build cuda

package cuda

import (
	"math"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// A block of kernels.cu is tile×lanes threads, and works on tile×tile entries at a time.
const tile, lanes = 32, 8

// maxStridedAxes is MAX_AXES in kernels.cu.
const maxStridedAxes = array.MaxAxes + 2

// grid is how many blocks would have work, along each of two axes.
type grid struct{ x, y int }

// tiles is the grid of a kernel that strides over tiles.
func tiles(v device.View) grid { return grid{(v.Rows + tile - 1) / tile, (v.Cols + tile - 1) / tile} }

// tilePairs is the grid of a kernel that strides over the tiles of a triangle.
func tilePairs(v device.View) grid { return grid{tiles(v).x * (tiles(v).x + 1) / 2, 1} }

// launch runs a kernel on a view, with no more blocks than fill the card. Every parameter is 8 bytes wide, because cu
// copies exactly that.
func (s *stream) launch(name string, g grid, v device.View, rest ...uint64) {
	if s.stopped() || g.x == 0 || g.y == 0 {
		return
	}
	g.x = min(g.x, s.blocks)
	g.y = min(g.y, s.blocks/g.x)
	params, args := parameters(name, v, rest)
	err := s.kernels[kernelKey{name, v.DType}].Launch(g.x, g.y, 1, tile, lanes, 1, 0, s.queue, params)
	s.record(name, s.check("cuLaunchKernel", err, args...), args)
}

// launchTogether runs a kernel whose blocks wait for each other. Were they started as room came free, two jobs could
// each hold a part of the card and wait for the rest for ever.
func (s *stream) launchTogether(name string, blocks int, v device.View, rest ...uint64) {
	s.launchBy("cuLaunchCooperativeKernel", s.cooperative.Launch, name, blocks, v, rest)
}

// launchCluster runs a kernel as one cluster, whose blocks start together and can write to each other's shared memory.
func (s *stream) launchCluster(name string, blocks int, v device.View, rest ...uint64) {
	s.launchBy("cuLaunchKernelEx", s.cooperative.LaunchCluster, name, blocks, v, rest)
}

func (s *stream) launchBy(call string, launcher func(lib.Launch) lib.Result, name string, blocks int, v device.View, rest []uint64) {
	if s.stopped() {
		return
	}
	params, args := parameters(name, v, rest)
	status := launcher(lib.Launch{
		Kernel: s.kernelHandle(name, v.DType), Stream: s.handle(), Blocks: uint32(blocks), Width: tile, Height: lanes, Params: params,
	})
	s.record(name, s.result(call, status, args...), args)
}

// kernelHandle is the driver's handle, which cu keeps to itself as the only field of a Function.
func (d *Device) kernelHandle(name string, dtype array.DType) lib.Handle {
	kernel := d.kernels[kernelKey{name, dtype}]
	return *(*lib.Handle)(unsafe.Pointer(&kernel))
}

// parameters gives the address of each of a kernel's parameters, and what to say of them if it fails.
func parameters(name string, v device.View, rest []uint64) (params []unsafe.Pointer, args []any) {
	values := append([]uint64{uint64(address(v)), uint64(v.Stride), uint64(v.Rows), uint64(v.Cols)}, rest...)
	for i := range values {
		params = append(params, unsafe.Pointer(&values[i]))
	}
	return params, []any{"kernel", name, "dtype", v.DType, "rows", v.Rows, "cols", v.Cols, "ld", v.Stride}
}

// collect launches a kernel whose last parameter is a few zeroed words, and hands them to deliver at the next wait.
func (s *stream) collect(deliver func(words []uint64), name string, g grid, v device.View, rest ...uint64) {
	words := make([]uint64, 4)
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
	out := s.borrow(len(bytes))
	if s.stopped() || !s.driverCall("cuMemsetD8Async", cu.MemsetD8Async(cu.DevicePtr(address(out)), 0, int64(len(bytes)), s.queue)) {
		return
	}
	s.launch(name, g, v, append(rest, uint64(address(out)))...)
	s.Download(bytes, out)
	s.afterWait = append(s.afterWait, func() { deliver(words) })
}

// entry decodes the word in which a kernel keeps the first position that it found, counted by rows.
func entry(word uint64, cols int) device.Position {
	if word == 0 {
		return device.Position{}
	}
	return device.Position{Found: true, Row: int(^word) / cols, Col: int(^word) % cols}
}

func (s *stream) Copy(dst, src device.View) {
	if dst.DType == src.DType && dst.Contiguous() && src.Contiguous() {
		if bytes := array.Bytes(dst.DType, dst.Rows, dst.Cols); bytes > 0 && !s.stopped() {
			err := cu.MemcpyDtoDAsync(cu.DevicePtr(address(dst)), cu.DevicePtr(address(src)), bytes, s.queue)
			s.driverCall("cuMemcpyDtoDAsync", err, "bytes", bytes)
		}
		return
	}
	s.launch("copy", tiles(dst), dst, uint64(address(src)), uint64(src.Stride), uint64(src.DType))
}

func (s *stream) CopyStrided(dst device.View, src array.Array, first int) {
	if dst.Empty() {
		return
	}
	spec := src.Coalesced()
	start := address(device.View{Buffer: src.Buffer, DType: src.DType, Offset: spec.Offset})
	// The kernel's last parameter is the struct Axes, whose fields are the words from the count on.
	words := append(make([]uint64, 0, 4+2*maxStridedAxes), uint64(start), uint64(src.DType), uint64(first), uint64(len(spec.Shape)))
	for axis, length := range slices.Backward(spec.Shape) {
		words = append(words, uint64(length), uint64(spec.Strides[axis]))
	}
	s.launchBy("cuLaunchKernel", s.cooperative.LaunchPlain, "copy_strided", min(rowsOf(dst).x, s.blocks), dst, words[:cap(words)])
}

func (s *stream) Fill(dst device.View, part device.Part, value float64) {
	s.launch("fill", tiles(dst), dst, uint64(part), math.Float64bits(value))
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func (s *stream) AddDiagonal(a device.View, by complex128, makeReal bool) {
	s.launch("shift", grid{tiles(a.Diagonal()).y, 1}, a, math.Float64bits(real(by)), math.Float64bits(imag(by)), flag(makeReal))
}

func (s *stream) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	if alpha == 0 {
		alpha, a, beta = beta, b, 0
	}
	if alpha == 0 {
		s.Fill(dst, device.Full, 0)
		return
	}
	s.launch("add", tiles(dst), dst, append(term(alpha, a), term(beta, b)...)...)
}

func term(scalar complex128, m device.Matrix) []uint64 {
	if scalar == 0 {
		return make([]uint64, 5)
	}
	return []uint64{math.Float64bits(real(scalar)), math.Float64bits(imag(scalar)), uint64(address(m.View)), uint64(m.View.Stride), uint64(m.Trans)}
}

func (s *stream) Transpose(a device.View, part device.Part) {
	s.launch("transpose", tilePairs(a), a, uint64(part))
}

func (s *stream) Symmetrize(a device.View) { s.launch("mirror", tilePairs(a), a) }

func (s *stream) GatherRows(dst, src, rows device.View) {
	s.launch("gather", tiles(dst), dst, uint64(address(src)), uint64(src.Stride), uint64(address(rows)))
}

func (s *stream) Trttp(a device.View, part device.Part, packed device.View, first int) {
	s.pack(a, part, packed, first, 0)
}

func (s *stream) Tpttr(a device.View, part device.Part, packed device.View, first int) {
	s.pack(a, part, packed, first, 1)
}

func (s *stream) pack(a device.View, part device.Part, packed device.View, first int, backwards uint64) {
	s.launch("pack", rowsOf(packed), a, uint64(part), uint64(address(packed)), uint64(first), uint64(packed.Rows), backwards)
}

func (s *stream) Scan(a device.Matrix, part device.Part, out *device.ScanResult) {
	_, cols := a.Dims()
	rowStep, colStep := cols, 1
	if a.Transposed() {
		rowStep, colStep = 1, cols
	}
	s.collect(func(words []uint64) {
		*out = device.ScanResult{NonFinite: entry(words[0], cols), MaxAbs: math.Float64frombits(words[1]), NonZero: a.PartOfView(device.Part(words[2]))}
	}, "scan", tiles(a.View), a.View, uint64(a.PartOfView(part)), uint64(rowStep), uint64(colStep))
}

func (s *stream) FindAsymmetry(a device.View, shift, tolerance float64, out *device.Position) {
	s.collect(func(words []uint64) { *out = entry(words[0], a.Cols) }, "asymmetry", tilePairs(a), a,
		math.Float64bits(shift), math.Float64bits(tolerance))
}

func (s *stream) Norm1(a device.View, out *float64) {
	s.collect(func(words []uint64) { *out = math.Float64frombits(words[0]) }, "norm1", grid{a.Cols, 1}, a)
}

func (s *stream) ColumnDots(dst, a, b device.View) {
	s.launch("column_dots", grid{a.Cols, 1}, a, uint64(address(b)), uint64(b.Stride), uint64(address(dst)))
}
