//go:build cuda

package cuda

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// members launches the kernels of members.cu.
type members struct {
	s     *stream
	count int
}

func (s *stream) Batched(count int) device.Batched { return members{s, count} }

// launch runs a kernel with this many warps to a block, and a block for each of so many pieces of work as fill the card.
func (m members) launch(name string, pieces, warps int, v device.View, rest ...uint64) {
	if m.s.stopped() || v.Empty() {
		return
	}
	name += "_each"
	params, args := parameters(name, v, append([]uint64{uint64(v.BatchStride), uint64(m.count)}, rest...))
	err := m.s.kernels[kernelKey{name, v.DType}].Launch(1, 1, min(pieces, m.s.blocks), tile, warps, 1, 0, m.s.queue, params)
	args = append(args, "members", m.count)
	m.s.record(name, m.s.check("cuLaunchKernel", err, args...), args)
}

func (m members) Fill(dst device.View, part device.Part, value float64) {
	m.launch("fill", m.count, lanes, dst, uint64(part), math.Float64bits(value))
}

func (m members) AddDiagonal(a device.View, by complex128, makeReal bool) {
	m.launch("shift", m.count, lanes, a, math.Float64bits(real(by)), math.Float64bits(imag(by)), flag(makeReal))
}

func (m members) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	if alpha == 0 {
		alpha, a, beta = beta, b, 0
	}
	if alpha == 0 {
		m.Fill(dst, device.Full, 0)
		return
	}
	m.launch("add", m.count, lanes, dst, slices.Concat(term(alpha, a), term(beta, b), []uint64{uint64(a.View.BatchStride), uint64(b.View.BatchStride)})...)
}

func (m members) ColumnDots(dst, a, b device.View) {
	m.launch("column_dots", m.count, lanes, a, uint64(address(b)), uint64(b.Stride), uint64(b.BatchStride), uint64(address(dst)), uint64(dst.BatchStride))
}

func (m members) MultiplyProbe(y device.View, term device.Term, x device.View) {
	name, ending, reading := projection(y, term, x)
	steps := []uint64{uint64(y.BatchStride), uint64(x.BatchStride), 0}
	if term.Elementwise != nil {
		steps[2] = uint64(term.Elementwise.View.BatchStride)
	}
	m.launch(name, m.count, lanes, term.Matrix.View, slices.Concat(ending, reading, steps)...)
}

func (m members) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	if m.s.stopped() || c.Empty() {
		return
	}
	_, k := a.Dims()
	typed := m.s.BLAS.Typed[c.DType]
	args := []any{"transa", operation(a), "transb", operation(b), "m", c.Rows, "n", c.Cols, "k", k, "members", m.count}
	if m.s.uses.zeroStride || a.View.BatchStride != 0 && b.View.BatchStride != 0 {
		status := typed.GemmEach(m.s.blas, operation(a), operation(b), c.Rows, c.Cols, k, scalar(c.DType, alpha),
			address(a.View), a.View.Stride, a.View.BatchStride, address(b.View), b.View.Stride, b.View.BatchStride,
			scalar(c.DType, beta), address(c), c.Stride, c.BatchStride, m.count)
		library(m.s, typed.Prefix+"gemmStridedBatched_64", status, args...)
		return
	}
	if lists := m.addresses(a.View, b.View, c); !m.s.stopped() {
		status := typed.GemmBatched(m.s.blas, operation(a), operation(b), c.Rows, c.Cols, k, scalar(c.DType, alpha),
			lists[0], a.View.Stride, lists[1], b.View.Stride, scalar(c.DType, beta), lists[2], c.Stride, m.count)
		library(m.s, typed.Prefix+"gemmBatched_64", status, args...)
	}
}

// addresses puts an array of its members' addresses on the device for each view, and returns where the arrays are.
func (m members) addresses(views ...device.View) (arrays []lib.Pointer) {
	host := make([]byte, 0, 8*m.count*len(views))
	onDevice := m.s.borrow(cap(host))
	for _, v := range views {
		arrays = append(arrays, address(onDevice)+lib.Pointer(len(host)))
		for i := range m.count {
			host = binary.LittleEndian.AppendUint64(host, uint64(address(v.Member(i))))
		}
	}
	m.s.Upload(onDevice, host)
	return arrays
}

func strided(a device.Matrix) []uint64 {
	return []uint64{uint64(address(a.View)), uint64(a.View.Stride), uint64(a.Trans), uint64(a.View.BatchStride)}
}

func (m members) Trsm(a device.Matrix, part device.Part, b device.View) {
	m.launch("trsm", (m.count*b.Cols+lanes-1)/lanes, lanes, b, append(strided(a), uint64(part))...)
}

func (m members) factor(name string, dst, src device.Matrix, work device.View, rest ...uint64) {
	m.launch(name, m.count, tiles(work).x, work, slices.Concat(strided(dst), strided(src), rest)...)
}

func (m members) Potrf(dst, src device.Matrix, shift float64, work device.View) {
	m.factor("potrf", dst, src, work, math.Float64bits(shift))
}

func (m members) Getrf(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	m.collect(growth, func(numbers uint64) {
		m.factor("getrf", dst, src, work, math.Float64bits(real(shift)), math.Float64bits(imag(shift)),
			uint64(address(pivots)), uint64(pivots.BatchStride), numbers)
	})
}

func (m members) Laswp(a, pivots device.View, backwards bool) {
	m.launch("permute", (m.count*a.Cols+tile*lanes-1)/(tile*lanes), lanes, a,
		uint64(address(pivots)), uint64(pivots.Rows), uint64(pivots.BatchStride), flag(backwards))
}

// collect fetches a number for each member, which launch has a kernel write at an address.
func (m members) collect(out []float64, launch func(numbers uint64)) {
	numbers := m.s.borrow(8 * m.count)
	launch(uint64(address(numbers)))
	m.s.Download(unsafe.Slice((*byte)(unsafe.Pointer(&out[0])), 8*m.count), numbers)
}

func (m members) Reduce(a device.Matrix, what device.Reduction, out []float64) {
	if what <= device.Reduction(device.Full) {
		what = device.Reduction(a.PartOfView(device.Part(what)))
	}
	m.collect(out, func(numbers uint64) {
		m.launch("measure", m.count, lanes, a.View, uint64(what), uint64(a.Trans), numbers)
	})
}

func (m members) FindAsymmetry(a device.View, shift, tolerance float64, out []float64) {
	m.collect(out, func(numbers uint64) {
		m.launch("asymmetry", m.count, lanes, a, math.Float64bits(shift), math.Float64bits(tolerance), numbers)
	})
}

func (m members) CompareProbes(first, second device.View, out []float64) {
	m.collect(out, func(numbers uint64) {
		m.launch("gaps", m.count, lanes, first, uint64(address(second)), uint64(second.Stride), uint64(second.BatchStride), numbers)
	})
}
