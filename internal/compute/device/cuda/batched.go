//go:build cuda

package cuda

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// batched implements device.Batched for a batch of count members, with the kernels of batched.cu and batched_lapack.cu.
type batched struct {
	s     *stream
	count int
}

func (s *stream) Batched(count int) device.Batched { return batched{s, count} }

// launch runs a kernel with a block for each member. Its parameters are the view, its batch stride, the count and then rest.
func (b batched) launch(name string, v device.View, rest ...uint64) {
	b.launchBlocks(name, b.count, warps, v, rest...)
}

// launchBlocks is launch for a kernel that has work for some other number of blocks, or has another size of block.
func (b batched) launchBlocks(name string, blocks, blockWarps int, v device.View, rest ...uint64) {
	if !v.Empty() {
		l := lib.Launch{Grid: [3]uint32{1, 1, uint32(min(blocks, b.s.maxBlocks))}, Block: [3]uint32{tile, uint32(blockWarps), 1}}
		b.s.launchAs(l, name, v, append([]uint64{uint64(v.BatchStride), uint64(b.count)}, rest...)...)
	}
}

// download fetches numbers, such as one for each member. launch starts a kernel that writes them at the address that it is given.
func (b batched) download(out []float64, launch func(numbers uint64)) {
	b.s.withScratch(8*len(out), func(numbers device.View) {
		launch(pointer(numbers))
		b.s.Download(unsafe.Slice((*byte)(unsafe.Pointer(&out[0])), 8*len(out)), numbers)
	})
}

// matrixParams is MATRIX_PARAMS in batched.cu.
func matrixParams(a device.Matrix) []uint64 {
	return []uint64{pointer(a.View), uint64(a.View.Stride), uint64(a.Trans), uint64(a.View.BatchStride)}
}

func (b batched) Fill(dst device.View, part device.Part, value float64) {
	b.launch("fill_batched", dst, uint64(part), float(value))
}

func (b batched) AddDiagonal(a device.View, shift complex128, makeReal bool) {
	b.launch("add_diagonal_batched", a, float(real(shift)), float(imag(shift)), flag(makeReal))
}

func (b batched) Geam(dst device.View, alpha complex128, x device.Matrix, beta complex128, y device.Matrix) {
	if alpha == 0 {
		alpha, x, beta = beta, y, 0
	}
	if alpha == 0 {
		b.Fill(dst, device.Full, 0)
		return
	}
	strides := []uint64{uint64(x.View.BatchStride), uint64(y.View.BatchStride)}
	b.launch("geam_batched", dst, slices.Concat(geamTerm(alpha, x), geamTerm(beta, y), strides)...)
}

func (b batched) ColumnDots(dst, x, y device.View) {
	b.launch("column_dots_batched", x, pointer(y), uint64(y.Stride), uint64(y.BatchStride), pointer(dst), uint64(dst.BatchStride))
}

func (b batched) MultiplyProbe(y device.View, term device.Term, x device.View) {
	template, update, read := multiplyProbeArgs(y, term, x)
	strides := []uint64{uint64(y.BatchStride), uint64(x.BatchStride), 0}
	if term.Elementwise != nil {
		strides[2] = uint64(term.Elementwise.View.BatchStride)
	} else if x.Rows <= tile {
		transposed := []uint64{flag(term.Matrix.Transposed())}
		b.launchBlocks("multiply_probe_by_rows", ceilDiv(b.count*y.Rows, threads), warps, term.Matrix.View,
			slices.Concat(update, read, strides[:2], transposed)...)
		return
	}
	b.launch("multiply_probe_batched"+template, term.Matrix.View, slices.Concat(update, read, strides)...)
}

func (b batched) Gemm(alpha complex128, x, y device.Matrix, beta complex128, c device.View) {
	s := b.s
	if s.stopped() || c.Empty() {
		return
	}
	_, k := x.Dims()
	typed := s.BLAS.Typed[c.DType]
	args := []any{"transa", operation(x), "transb", operation(y), "m", c.Rows, "n", c.Cols, "k", k, "members", b.count}
	if s.uses.zeroStride || x.View.BatchStride != 0 && y.View.BatchStride != 0 {
		status := typed.GemmStridedBatched(s.blas, operation(x), operation(y), c.Rows, c.Cols, k, scalar(c.DType, alpha),
			address(x.View), x.View.Stride, x.View.BatchStride, address(y.View), y.View.Stride, y.View.BatchStride,
			scalar(c.DType, beta), address(c), c.Stride, c.BatchStride, b.count)
		libraryCall(s, typed.Prefix+"gemmStridedBatched_64", status, args...)
		return
	}

	// The other form of the call takes a list of the members' addresses for each matrix.
	var lists []byte
	for _, v := range []device.View{x.View, y.View, c} {
		for i := range b.count {
			lists = binary.LittleEndian.AppendUint64(lists, pointer(v.Member(i)))
		}
	}
	s.withScratch(len(lists), func(onDevice device.View) {
		s.Upload(onDevice, lists)
		if s.stopped() {
			return
		}
		list := func(i int) lib.Pointer { return address(onDevice) + lib.Pointer(8*b.count*i) }
		status := typed.GemmBatched(s.blas, operation(x), operation(y), c.Rows, c.Cols, k, scalar(c.DType, alpha),
			list(0), x.View.Stride, list(1), y.View.Stride, scalar(c.DType, beta), list(2), c.Stride, b.count)
		libraryCall(s, typed.Prefix+"gemmBatched_64", status, args...)
	})
}

func (b batched) Trsm(a device.Matrix, part device.Part, x device.View) {
	b.launchBlocks("trsm_batched", ceilDiv(b.count*x.Cols, warps), warps, x, append(matrixParams(a), uint64(part))...)
}

// factorize launches a kernel whose blocks have a thread for each row.
func (b batched) factorize(name string, dst, src device.Matrix, work device.View, rest ...uint64) {
	b.launchBlocks(name, b.count, ceilDiv(work.Rows, tile), work, slices.Concat(matrixParams(dst), matrixParams(src), rest)...)
}

func (b batched) Potrf(dst, src device.Matrix, shift float64, work device.View) {
	b.factorize("potrf_batched", dst, src, work, float(shift))
}

func (b batched) Getrf(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	b.download(growth, func(numbers uint64) {
		b.factorize("getrf_batched", dst, src, work,
			float(real(shift)), float(imag(shift)), pointer(pivots), uint64(pivots.BatchStride), numbers)
	})
}

func (b batched) Laswp(a, pivots device.View, backwards bool) {
	b.launchBlocks("laswp_batched", ceilDiv(b.count*a.Cols, threads), warps, a,
		pointer(pivots), uint64(pivots.Rows), uint64(pivots.BatchStride), flag(backwards))
}

func (b batched) Reduce(a device.Matrix, what device.Reduction, out []float64) {
	if what <= device.Reduction(device.Full) {
		what = device.Reduction(a.PartOfView(device.Part(what)))
	}
	b.download(out, func(numbers uint64) { b.launch("reduce_batched", a.View, uint64(what), uint64(a.Trans), numbers) })
}

func (b batched) FindAsymmetry(a device.View, shift, tolerance float64, out []float64) {
	b.download(out, func(numbers uint64) { b.launch("find_asymmetry_batched", a, float(shift), float(tolerance), numbers) })
}

func (b batched) CompareProbes(first, second device.View, out []float64) {
	b.download(out, func(numbers uint64) {
		b.launch("compare_probes_batched", first, pointer(second), uint64(second.Stride), uint64(second.BatchStride), numbers)
	})
}
