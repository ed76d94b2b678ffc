package cpu

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
)

// members does one after another, since a call costs the CPU next to nothing.
type members struct {
	s     *stream
	count int
}

func (s *stream) Each(count int) device.Members { return members{s, count} }

func (m members) each(work func(i int)) {
	for i := 0; i < m.count && !m.s.failed(); i++ {
		work(i)
	}
}

func (m members) Fill(dst device.View, part device.Part, value float64) {
	m.each(func(i int) { m.s.Fill(dst.Member(i), part, value) })
}

func (m members) Shift(a device.View, by complex128, makeReal bool) {
	m.each(func(i int) { m.s.Shift(a.Member(i), by, makeReal) })
}

func (m members) Add(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	m.each(func(i int) { m.s.Add(dst.Member(i), alpha, a.Member(i), beta, b.Member(i)) })
}

func (m members) ColumnDots(dst, a, b device.View) {
	m.each(func(i int) { m.s.ColumnDots(dst.Member(i), a.Member(i), b.Member(i)) })
}

func (m members) Project(y device.View, term device.Term, x device.View) {
	m.each(func(i int) {
		one := term
		if one.Matrix = term.Matrix.Member(i); term.Times != nil {
			one.Times = new(term.Times.Member(i))
		}
		m.s.Project(y.Member(i), one, x.Member(i))
	})
}

func (m members) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	m.each(func(i int) { m.s.Gemm(alpha, a.Member(i), b.Member(i), beta, c.Member(i)) })
}

func (m members) Trsm(a device.Matrix, part device.Part, b device.View) {
	m.each(func(i int) { m.s.Trsm(a.Member(i), part, b.Member(i)) })
}

func (m members) assign(dst, src device.Matrix) {
	m.s.Add(dst.View, 1, src.Apply(dst.Trans), 0, device.Matrix{})
}

func (m members) PotrfFrom(dst, src device.Matrix, shift float64, work device.View) {
	m.each(func(i int) {
		var info int
		m.assign(work.Matrix(), src.Member(i))
		m.s.Shift(work, complex(shift, 0), true)
		if m.s.Potrf(work, &info); info != 0 {
			m.s.Fill(work, device.Lower, math.NaN())
		}
		m.s.Fill(work, device.Above, 0)
		m.assign(dst.Member(i), work.Matrix())
	})
}

func (m members) GetrfFrom(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	rows := make([]int, pivots.Rows)
	m.each(func(i int) {
		if m.assign(work.Matrix(), src.Member(i)); shift != 0 {
			m.s.Shift(work, shift, false)
		}
		var info int
		before := m.measure(work.Matrix(), device.Measure(device.Whole))
		m.s.Getrf(work, rows, &info)
		growth[i] = m.measure(work.Matrix(), device.Measure(device.Upper)) / before
		if info != 0 || math.IsNaN(m.measure(work.Matrix(), device.Measure(device.Below))) {
			growth[i] = math.NaN()
		}
		m.assign(dst.Member(i), work.Matrix())
		for j, row := range rows {
			columnOf(pivots.Member(i), 0).Set(j, complex(float64(row), 0))
		}
	})
}

func (m members) Permute(a, pivots device.View, backwards bool) {
	m.each(func(i int) {
		rows := matrix.Elements[int32](bytesOf(pivots.Member(i))[:4*pivots.Rows])
		for j := range a.Cols {
			column := columnOf(a.Member(i), j)
			for k := range rows {
				if backwards {
					k = len(rows) - 1 - k
				}
				one, other := column.At(k), column.At(int(rows[k]))
				column.Set(k, other)
				column.Set(int(rows[k]), one)
			}
		}
	})
}

func (m members) Measure(a device.Matrix, what device.Measure, out []float64) {
	m.each(func(i int) { out[i] = m.measure(a.Member(i), what) })
}

func (m members) measure(a device.Matrix, what device.Measure) (found float64) {
	rows, cols := a.Dims()
	data := matrix.Array{Spec: matrix.Spec{DType: a.View.DType}, Data: bytesOf(a.View)}
	at := func(i, j int) complex128 {
		if a.Transposed() {
			i, j = j, i
		}
		return data.At(i + j*a.View.Stride)
	}
	switch what {
	case device.LeastDiagonal:
		found = math.Inf(1)
		for i := range min(rows, cols) {
			found = min(found, cmplx.Abs(at(i, i)))
		}
	case device.Skew:
		for j := range cols {
			for i := j; i < rows; i++ {
				found = max(found, cmplx.Abs(at(i, j)-cmplx.Conj(at(j, i))))
			}
		}
	case device.OneNorm:
		for j := range cols {
			var sum float64
			for i := range rows {
				sum += cmplx.Abs(at(i, j))
			}
			found = max(found, sum)
		}
	default:
		var survey device.Survey
		if m.s.Scan(a, device.Part(what), &survey); survey.NonFinite.Found {
			return math.NaN()
		}
		return survey.Largest
	}
	return found
}

func (m members) Gaps(first, second device.View, out []float64) {
	m.each(func(i int) {
		var gap device.Gap
		m.s.Compare(first.Member(i), second.Member(i), 0, &gap)
		if out[i] = gap.Largest; gap.Compared < first.Rows {
			out[i] = math.NaN()
		}
	})
}
