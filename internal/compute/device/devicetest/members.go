package devicetest

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
)

type members struct {
	s     *stream
	inner device.Members
}

func (s *stream) Each(count int) device.Members { return members{s, s.inner.Each(count)} }

func (m members) Fill(dst device.View, part device.Part, value float64) {
	m.s.later("Each.Fill", func() { m.inner.Fill(dst, part, value) }, dst)
}

func (m members) Shift(a device.View, by complex128, makeReal bool) {
	m.s.later("Each.Shift", func() { m.inner.Shift(a, by, makeReal) }, a)
}

func (m members) Add(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	m.s.later("Each.Add", func() { m.inner.Add(dst, alpha, a, beta, b) }, dst)
}

func (m members) ColumnDots(dst, a, b device.View) {
	m.s.later("Each.ColumnDots", func() { m.inner.ColumnDots(dst, a, b) }, dst, a, b)
}

func (m members) Project(y device.View, term device.Term, x device.View) {
	m.s.later("Each.Project", func() { m.inner.Project(y, term, x) }, y, term.Matrix.View, x)
}

func (m members) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	requireBLASProduct(alpha, a, b)
	m.s.later("Each.Gemm", func() { m.inner.Gemm(alpha, a, b, beta, c) }, a.View, b.View, c)
}

func (m members) Trsm(a device.Matrix, part device.Part, b device.View) {
	m.s.later("Each.Trsm", func() { m.inner.Trsm(a, part, b) }, a.View, b)
}

func requireMemberSize(work device.View) {
	if work.Rows > device.LargestMember || work.Empty() {
		panic("a member is empty or too large")
	}
}

func (m members) PotrfFrom(dst, src device.Matrix, shift float64, work device.View) {
	requireMemberSize(work)
	m.s.later("Each.PotrfFrom", func() { m.inner.PotrfFrom(dst, src, shift, work) }, dst.View, src.View, work)
}

func (m members) GetrfFrom(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	spoil(growth)
	requireMemberSize(work)
	m.s.later("Each.GetrfFrom", func() { m.inner.GetrfFrom(dst, src, shift, pivots, work, growth) }, dst.View, src.View, pivots, work)
}

func (m members) Permute(a, pivots device.View, backwards bool) {
	m.s.later("Each.Permute", func() { m.inner.Permute(a, pivots, backwards) }, a, pivots)
}

func spoil(out []float64) {
	for i := range out {
		out[i] = math.NaN()
	}
}

func (m members) Measure(a device.Matrix, what device.Measure, out []float64) {
	spoil(out)
	m.s.later("Each.Measure", func() { m.inner.Measure(a, what, out) }, a.View)
}

func (m members) Asymmetry(a device.View, shift, tolerance float64, out []float64) {
	spoil(out)
	m.s.later("Each.Asymmetry", func() { m.inner.Asymmetry(a, shift, tolerance, out) }, a)
}

func (m members) Gaps(first, second device.View, out []float64) {
	spoil(out)
	m.s.later("Each.Gaps", func() { m.inner.Gaps(first, second, out) }, first, second)
}
