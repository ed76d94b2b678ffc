package devicetest

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
)

// batchable wraps the primitives that a stream and a batch both have. Each checks its arguments, and defers inner's call until Sync.
type batchable struct {
	s     *stream
	inner device.Batchable
	// prefix goes before the name of each primitive, for Device.Fault.
	prefix string
}

func (b batchable) Fill(dst device.View, part device.Part, value float64) {
	b.s.enqueue(b.prefix+"Fill", func() { b.inner.Fill(dst, part, value) }, dst)
}

func (b batchable) AddDiagonal(a device.View, shift complex128, makeReal bool) {
	b.s.enqueue(b.prefix+"AddDiagonal", func() { b.inner.AddDiagonal(a, shift, makeReal) }, a)
}

func (b batchable) NormF(a device.View, part device.Part, scale float64, out []float64) {
	setAll(out, math.NaN())
	b.s.enqueue(b.prefix+"NormF", func() { b.inner.NormF(a, part, scale, out) }, a)
}

func (b batchable) Geam(dst device.View, alpha complex128, x device.Matrix, beta complex128, y device.Matrix) {
	b.s.enqueue(b.prefix+"Geam", func() { b.inner.Geam(dst, alpha, x, beta, y) }, dst)
}

func (b batchable) Gemm(alpha complex128, x, y device.Matrix, beta complex128, c device.View) {
	_, k := x.Dims()
	require(k > 0 && alpha != 0 && x.Trans != device.Conjugate && y.Trans != device.Conjugate,
		"Gemm: a case that kernels must handle themselves")
	b.s.enqueue(b.prefix+"Gemm", func() { b.inner.Gemm(alpha, x, y, beta, c) }, x.View, y.View, c)
}

func (b batchable) Trsm(a device.Matrix, part device.Part, x device.View) {
	require(a.Trans != device.Conjugate, "Trsm: BLAS cannot conjugate without transposing")
	b.s.enqueue(b.prefix+"Trsm", func() { b.inner.Trsm(a, part, x) }, a.View, x)
}

func (b batchable) ColumnDots(dst, x, y device.View) {
	b.s.enqueue(b.prefix+"ColumnDots", func() { b.inner.ColumnDots(dst, x, y) }, dst, x, y)
}

func (b batchable) MultiplyProbe(y device.View, term device.Term, x device.View) {
	rows, cols := term.Matrix.Dims()
	require(rows == y.Rows && cols == x.Rows, "MultiplyProbe: a %dx%d matrix from %d entries to %d", rows, cols, x.Rows, y.Rows)
	require(term.Matrix.View.Stride >= term.Matrix.View.Rows || term.Part&^device.Diagonal == 0, "MultiplyProbe: the columns overlap")
	b.s.enqueue(b.prefix+"MultiplyProbe", func() { b.inner.MultiplyProbe(y, term, x) }, y, x)
}

// batch wraps a device.Batched.
type batch struct {
	batchable
	inner device.Batched
}

func (s *stream) Batched(count int) device.Batched {
	inner := s.inner.Batched(count)
	return batch{batchable{s, inner, "Batched."}, inner}
}

func requireBatchedOrder(work device.View) {
	require(work.Rows <= device.MaxBatchedOrder && !work.Empty(), "a member is empty or too large")
}

func (b batch) Potrf(dst, src device.Matrix, shift float64, work device.View) {
	requireBatchedOrder(work)
	require(!src.Conjugated() && !dst.Conjugated(), "Batched.Potrf: a conjugated matrix")
	b.s.enqueue("Batched.Potrf", func() { b.inner.Potrf(dst, src, shift, work) }, dst.View, src.View, work)
}

func (b batch) Getrf(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	requireBatchedOrder(work)
	setAll(growth, math.NaN())
	b.s.enqueue("Batched.Getrf", func() { b.inner.Getrf(dst, src, shift, pivots, work, growth) }, dst.View, src.View, pivots, work)
}

func (b batch) Laswp(a, pivots device.View, backwards bool) {
	b.s.enqueue("Batched.Laswp", func() { b.inner.Laswp(a, pivots, backwards) }, a, pivots)
}

func (b batch) Reduce(a device.Matrix, what device.Reduction, out []float64) {
	setAll(out, math.NaN())
	b.s.enqueue("Batched.Reduce", func() { b.inner.Reduce(a, what, out) }, a.View)
}

func (b batch) RelativeNorm(dst, probe, a device.View, part device.Part) {
	b.s.enqueue("Batched.RelativeNorm", func() { b.inner.RelativeNorm(dst, probe, a, part) }, dst, probe)
}

func (b batch) FindAsymmetry(a device.View, shift, tolerance float64, out []float64) {
	setAll(out, math.NaN())
	b.s.enqueue("Batched.FindAsymmetry", func() { b.inner.FindAsymmetry(a, shift, tolerance, out) }, a)
}

func (b batch) CompareProbes(first, second device.View, out []float64) {
	setAll(out, math.NaN())
	b.s.enqueue("Batched.CompareProbes", func() { b.inner.CompareProbes(first, second, out) }, first, second)
}
