package cpu

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// members does the stream's primitives on each member.
type members struct {
	s     *stream
	count int
}

func (s *stream) Batched(count int) device.Batched { return members{s, count} }

// From these many entries OpenBLAS may start threads of its own, which would have to wait for ours: in a product or a
// factorization, and in the right sides of a solve.
const threadedEntries, threadedSides = 45 * 45, 512

// each shares the members among threads if all the views are small.
func (m members) each(work func(s *turn, i int), views ...device.View) {
	// A call costs about as much as a pass over this many entries.
	const callEntries = 512
	entries := 0
	for _, v := range views {
		entries = max(entries, v.Rows*v.Cols)
	}
	if entries >= threadedEntries {
		m.inTurn(0, m.count, work)
		return
	}
	spread(m.s.ctx, m.count, callEntries+entries, func(from, to int) { m.inTurn(from, to, work) })
}

// turn is one thread's run of members, which all use the first one's work memory, since that is in its cache. It has a
// stream of its own, as a stream notes the end of its context.
type turn struct {
	stream
	first int
}

func (m members) inTurn(from, to int, work func(s *turn, i int)) {
	own := turn{*m.s, from}
	for i := from; i < to && !own.failed(); i++ {
		work(&own, i)
	}
}

func (m members) Fill(dst device.View, part device.Part, value float64) {
	m.each(func(s *turn, i int) { s.Fill(dst.Member(i), part, value) }, dst)
}

func (m members) AddDiagonal(a device.View, by complex128, makeReal bool) {
	m.each(func(s *turn, i int) { s.AddDiagonal(a.Member(i), by, makeReal) }, a)
}

func (m members) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	m.each(func(s *turn, i int) { s.Geam(dst.Member(i), alpha, a.Member(i), beta, b.Member(i)) }, dst)
}

func (m members) ColumnDots(dst, a, b device.View) {
	m.each(func(s *turn, i int) { s.ColumnDots(dst.Member(i), a.Member(i), b.Member(i)) }, a)
}

func (m members) MultiplyProbe(y device.View, term device.Term, x device.View) {
	m.each(func(s *turn, i int) {
		one := term
		if one.Matrix = term.Matrix.Member(i); term.Elementwise != nil {
			one.Elementwise = new(term.Elementwise.Member(i))
		}
		s.MultiplyProbe(y.Member(i), one, x.Member(i))
	}, term.Matrix.View)
}

func (m members) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	m.each(func(s *turn, i int) { s.Gemm(alpha, a.Member(i), b.Member(i), beta, c.Member(i)) }, a.View, b.View, c)
}

func (m members) Trsm(a device.Matrix, part device.Part, b device.View) {
	solve := func(s *turn, i int) { s.Trsm(a.Member(i), part, b.Member(i)) }
	if b.Rows*b.Cols >= threadedSides {
		m.inTurn(0, m.count, solve)
	} else {
		m.each(solve, a.View, b)
	}
}

func (s *stream) assign(dst, src device.Matrix) {
	s.Geam(dst.View, 1, src.Apply(dst.Trans), 0, device.Matrix{})
}

func (m members) Potrf(dst, src device.Matrix, shift float64, work device.View) {
	m.each(func(s *turn, i int) {
		work, info := work.Member(s.first), 0
		s.assign(work.Matrix(), src.Member(i))
		s.AddDiagonal(work, complex(shift, 0), true)
		if s.Potrf(work, &info); info != 0 {
			s.Fill(work, device.Lower, math.NaN())
		}
		s.Fill(work, device.StrictUpper, 0)
		s.assign(dst.Member(i), work.Matrix())
	}, work)
}

func (m members) Getrf(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	m.each(func(s *turn, i int) {
		work, rows := work.Member(s.first), make([]int, pivots.Rows)
		if s.assign(work.Matrix(), src.Member(i)); shift != 0 {
			s.AddDiagonal(work, shift, false)
		}
		var info int
		before := s.measure(work.Matrix(), device.Reduction(device.Full))
		s.Getrf(work, rows, &info)
		growth[i] = s.measure(work.Matrix(), device.Reduction(device.Upper)) / before
		if info != 0 || math.IsNaN(s.measure(work.Matrix(), device.Reduction(device.StrictLower))) {
			growth[i] = math.NaN()
		}
		s.assign(dst.Member(i), work.Matrix())
		for j, row := range rows {
			columnOf(pivots.Member(i), 0).Set(j, complex(float64(row), 0))
		}
	}, work)
}

func (m members) Laswp(a, pivots device.View, backwards bool) {
	m.each(func(s *turn, i int) {
		rows := array.Elements[int32](bytesOf(pivots.Member(i))[:4*pivots.Rows])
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
	}, a)
}

func (m members) Reduce(a device.Matrix, what device.Reduction, out []float64) {
	m.each(func(s *turn, i int) { out[i] = s.measure(a.Member(i), what) }, a.View)
}

func (s *stream) measure(a device.Matrix, what device.Reduction) (found float64) {
	rows, cols := a.Dims()
	data := array.Array{Spec: array.Spec{DType: a.View.DType}, Data: bytesOf(a.View)}
	at := func(i, j int) complex128 {
		if a.Transposed() {
			i, j = j, i
		}
		return data.At(i + j*a.View.Stride)
	}
	switch what {
	case device.MinAbsDiagonal:
		found = math.Inf(1)
		for i := range min(rows, cols) {
			found = min(found, magnitude(at(i, i)))
		}
	case device.OneNorm:
		for j := range cols {
			var sum float64
			for i := range rows {
				sum += magnitude(at(i, j))
			}
			found = max(found, sum)
		}
	default:
		var survey device.ScanResult
		if s.Scan(a, device.Part(what), &survey); survey.NonFinite.Found {
			return math.NaN()
		}
		return survey.MaxAbs
	}
	return found
}

func (m members) FindAsymmetry(a device.View, shift, tolerance float64, out []float64) {
	m.each(func(s *turn, i int) {
		var at device.Position
		out[i] = 0
		if s.FindAsymmetry(a.Member(i), shift, tolerance, &at); at.Found {
			out[i] = 1
		}
	}, a)
}

func (m members) CompareProbes(first, second device.View, out []float64) {
	m.each(func(s *turn, i int) {
		var gap device.Residual
		s.CompareProbes(first.Member(i), second.Member(i), 0, &gap)
		if out[i] = gap.Max; gap.Compared < first.Rows {
			out[i] = math.NaN()
		}
	}, first)
}
