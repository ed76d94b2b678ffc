package devicetest

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
)

type members struct {
	s     *stream
	inner device.Batched
}

func (s *stream) Batched(count int) device.Batched { return members{s, s.inner.Batched(count)} }

func (m members) Fill(dst device.View, part device.Part, value float64) {
	m.s.later("Batched.Fill", func() { m.inner.Fill(dst, part, value) }, dst)
}

func (m members) AddDiagonal(a device.View, by complex128, makeReal bool) {
	m.s.later("Batched.AddDiagonal", func() { m.inner.AddDiagonal(a, by, makeReal) }, a)
}

func (m members) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	m.s.later("Batched.Geam", func() { m.inner.Geam(dst, alpha, a, beta, b) }, dst)
}

func (m members) ColumnDots(dst, a, b device.View) {
	m.s.later("Batched.ColumnDots", func() { m.inner.ColumnDots(dst, a, b) }, dst, a, b)
}

func (m members) MultiplyProbe(y device.View, term device.Term, x device.View) {
	m.s.later("Batched.MultiplyProbe", func() { m.inner.MultiplyProbe(y, term, x) }, y, term.Matrix.View, x)
}

func (m members) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	requireBLASProduct(alpha, a, b)
	m.s.later("Batched.Gemm", func() { m.inner.Gemm(alpha, a, b, beta, c) }, a.View, b.View, c)
}

func (m members) Trsm(a device.Matrix, part device.Part, b device.View) {
	m.s.later("Batched.Trsm", func() { m.inner.Trsm(a, part, b) }, a.View, b)
}

func requireMemberSize(work device.View) {
	if work.Rows > device.MaxBatchedOrder || work.Empty() {
		panic("a member is empty or too large")
	}
}

func (m members) Potrf(dst, src device.Matrix, shift float64, work device.View) {
	requireMemberSize(work)
	m.s.later("Batched.Potrf", func() { m.inner.Potrf(dst, src, shift, work) }, dst.View, src.View, work)
}

func (m members) Getrf(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	spoil(growth)
	requireMemberSize(work)
	m.s.later("Batched.Getrf", func() { m.inner.Getrf(dst, src, shift, pivots, work, growth) }, dst.View, src.View, pivots, work)
}

func (m members) Laswp(a, pivots device.View, backwards bool) {
	m.s.later("Batched.Laswp", func() { m.inner.Laswp(a, pivots, backwards) }, a, pivots)
}

func spoil(out []float64) {
	for i := range out {
		out[i] = math.NaN()
	}
}

func (m members) Reduce(a device.Matrix, what device.Reduction, out []float64) {
	spoil(out)
	m.s.later("Batched.Reduce", func() { m.inner.Reduce(a, what, out) }, a.View)
}

func (m members) FindAsymmetry(a device.View, shift, tolerance float64, out []float64) {
	spoil(out)
	m.s.later("Batched.FindAsymmetry", func() { m.inner.FindAsymmetry(a, shift, tolerance, out) }, a)
}

func (m members) CompareProbes(first, second device.View, out []float64) {
	spoil(out)
	m.s.later("Batched.CompareProbes", func() { m.inner.CompareProbes(first, second, out) }, first, second)
}
