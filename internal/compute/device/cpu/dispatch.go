package cpu

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
)

// routines are the primitives of one dtype.
type routines interface {
	fill(dst device.View, part device.Part, value float64)
	shift(a device.View, by complex128, makeReal bool)
	add(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix)
	transpose(a device.View, part device.Part)
	mirror(a device.View)
	gather(dst, src, rows device.View)
	scan(a device.Matrix, part device.Part) device.ScanResult
	asymmetry(a device.View, shift, tolerance float64) device.Position
	norm1(a device.View) float64
	columnDots(dst, a, b device.View)
	project(y probe, term device.Term, x probe)
	gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View)
	trsm(a device.Matrix, part device.Part, b device.View)
	potrf(a device.View) int
	getrf(a device.View, pivots []int) int
}

// typed implements routines for one element type. Long routines give up when ctx ends.
type typed[T array.Float] struct {
	ctx  context.Context
	blas library[T]
}

// run calls work with the routines for v's dtype, unless the stream has failed or v is empty. others are the further
// views that work gives to the BLAS.
func (s *stream) run(v device.View, work func(routines), others ...device.View) {
	if s.failed() || v.Empty() {
		return
	}
	stride := v.Stride
	for _, other := range others {
		stride = max(stride, other.Stride)
	}
	var blas gonum.Implementation
	switch v.DType {
	case array.Float32:
		work(routinesOf[float32](s, v.DType, stride, realGemm[float32](blas.Sgemm)))
	case array.Float64:
		work(routinesOf[float64](s, v.DType, stride, realGemm[float64](blas.Dgemm)))
	case array.Complex64:
		work(routinesOf[complex64](s, v.DType, stride, complexGemm(blas.Cdotu)))
	case array.Complex128:
		work(routinesOf[complex128](s, v.DType, stride, complexGemm(blas.Zdotu)))
	default:
		panic(v.DType.String() + " is not a floating type")
	}
}

// routinesOf uses OpenBLAS if it is loaded and its integers, which usually have 32 bits, can hold the stride.
func routinesOf[T array.Float](s *stream, dtype array.DType, stride int, fallback gonumBLAS[T]) typed[T] {
	if s.openBLAS == nil || stride > s.openBLAS.LargestInt {
		return typed[T]{s.ctx, fallback}
	}
	return typed[T]{s.ctx, openBLAS[T]{openblas.For[T](s.openBLAS, dtype)}}
}

func (s *stream) Upload(dst device.View, src []byte) {
	if !s.failed() && len(src) > 0 {
		array.Copy(bytesOf(dst)[:len(src)], src)
	}
}

func (s *stream) Download(dst []byte, src device.View) {
	if !s.failed() && len(dst) > 0 {
		array.Copy(dst, bytesOf(src)[:len(dst)])
	}
}

func (s *stream) Fill(dst device.View, part device.Part, value float64) {
	s.run(dst, func(r routines) { r.fill(dst, part, value) })
}

func (s *stream) AddDiagonal(a device.View, by complex128, makeReal bool) {
	s.run(a, func(r routines) { r.shift(a, by, makeReal) })
}

func (s *stream) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	s.run(dst, func(r routines) { r.add(dst, alpha, a, beta, b) })
}

func (s *stream) Transpose(a device.View, part device.Part) {
	s.run(a, func(r routines) { r.transpose(a, part) })
}

func (s *stream) Symmetrize(a device.View) { s.run(a, func(r routines) { r.mirror(a) }) }

func (s *stream) GatherRows(dst, src, rows device.View) {
	s.run(dst, func(r routines) { r.gather(dst, src, rows) })
}

func (s *stream) Trttp(a device.View, part device.Part, packed device.View, first int) {
	s.packedRuns(a, part, packed, first, func(line, piece []byte) int { return copy(piece, line) })
}

func (s *stream) Tpttr(a device.View, part device.Part, packed device.View, first int) {
	s.packedRuns(a, part, packed, first, func(line, piece []byte) int { return copy(line, piece) })
}

// packedRuns calls move with each stretch of a column that packed has, and with the rest of packed.
func (s *stream) packedRuns(a device.View, part device.Part, packed device.View, first int, move func(line, piece []byte) int) {
	if s.failed() || packed.Empty() {
		return
	}
	layout := array.Packing{Spec: array.Spec{DType: a.DType, Shape: []int{a.Rows, a.Rows}}.WithOrder(true), Triangle: array.Upper}
	if part == device.Lower {
		layout.Triangle = array.Lower
	}
	size, rest := int64(a.DType.Size()), bytesOf(packed)
	for start, end := range layout.Ranges(int64(first)*size, int64(first+packed.Rows)*size) {
		gaps := start / size / int64(a.Rows) * int64(a.Stride-a.Rows) * size
		rest = rest[move(bytesOf(a)[start+gaps:end+gaps], rest):]
	}
}

func (s *stream) Scan(a device.Matrix, part device.Part, out *device.ScanResult) {
	*out = device.ScanResult{}
	s.run(a.View, func(r routines) { *out = r.scan(a, part) })
}

func (s *stream) FindAsymmetry(a device.View, shift, tolerance float64, out *device.Position) {
	*out = device.Position{}
	s.run(a, func(r routines) { *out = r.asymmetry(a, shift, tolerance) })
}

func (s *stream) Norm1(a device.View, out *float64) {
	*out = 0
	s.run(a, func(r routines) { *out = r.norm1(a) })
}

func (s *stream) ColumnDots(dst, a, b device.View) {
	s.run(dst, func(r routines) { r.columnDots(dst, a, b) })
}

func (s *stream) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	s.run(c, func(r routines) { r.gemm(alpha, a, b, beta, c) }, a.View, b.View)
}

func (s *stream) Trsm(a device.Matrix, part device.Part, b device.View) {
	s.run(b, func(r routines) { r.trsm(a, part, b) }, a.View)
}

func (s *stream) Potrf(a device.View, info *int) {
	*info = 0
	s.run(a, func(r routines) { *info = r.potrf(a) })
}

func (*stream) MaxGetrfEntries() int { return math.MaxInt }

func (s *stream) Getrf(a device.View, pivots []int, info *int) {
	*info = 0
	s.run(a, func(r routines) { *info = r.getrf(a, pivots) })
}
