package cpu

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// reader reads a matrix's entries through its Trans.
type reader[T array.Float] struct {
	data         []T
	down, across int
	conjugate    bool
}

func read[T array.Float](m device.Matrix) reader[T] {
	r := reader[T]{elements[T](m.View), 1, m.View.Stride, m.Conjugated()}
	if m.Transposed() {
		r.down, r.across = r.across, r.down
	}
	return r
}

func (r reader[T]) at(i, j int) complex128 {
	v := array.Widen(r.data[i*r.down+j*r.across])
	if r.conjugate {
		return cmplx.Conj(v)
	}
	return v
}

func magnitude(v complex128) float64 {
	if imag(v) == 0 {
		return math.Abs(real(v))
	}
	return cmplx.Abs(v)
}

// scaled multiplies part by part when it can: a complex product would turn (Inf, 0) into (Inf, NaN).
func scaled(by, v complex128) complex128 {
	if imag(by) == 0 {
		return complex(real(by)*real(v), real(by)*imag(v))
	}
	return by * v
}

func (t typed[T]) fill(dst device.View, part device.Part, value float64) {
	v := array.Narrow[T](complex(value, 0))
	spread(t.ctx, dst.Cols, dst.Rows, func(left, right int) {
		for j := left; j < right; j++ {
			col := column[T](dst, j)
			for _, region := range regions() {
				for i, end := inPart(part&region, j, 0, len(col)); i < end; i++ {
					col[i] = v
				}
			}
		}
	})
}

func (typed[T]) shift(a device.View, by complex128, makeReal bool) {
	data := elements[T](a)
	for i := range min(a.Rows, a.Cols) {
		v := array.Widen(data[i*(a.Stride+1)]) + by
		if makeReal {
			v = complex(real(v), 0)
		}
		data[i*(a.Stride+1)] = array.Narrow[T](v)
	}
}

func (t typed[T]) add(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	if alpha == 0 {
		alpha, a, beta = beta, b, 0
	}
	if alpha == 0 {
		t.fill(dst, device.Full, 0)
		return
	}
	t.bySquares(dst, device.Full, func(top, left, rows, cols int) {
		var first, second square[T]
		var sumRoom, termRoom [squareSide]complex128
		first.load(a.Slice(top, left, rows, cols))
		if beta != 0 {
			second.load(b.Slice(top, left, rows, cols))
		}
		for j := range cols {
			sum := widen(sumRoom[:], first[j][:rows], a.Conjugated())
			for i, v := range sum {
				sum[i] = scaled(alpha, v)
			}
			if beta != 0 {
				for i, v := range widen(termRoom[:], second[j][:rows], b.Conjugated()) {
					sum[i] += scaled(beta, v)
				}
			}
			narrow(column[T](dst, left+j)[top:], sum)
		}
	})
}

func (t typed[T]) transpose(a device.View, part device.Part) {
	t.bySquares(a, device.Upper, func(top, left, rows, cols int) {
		var fromAbove, fromBelow square[T]
		above, below := a.Slice(top, left, rows, cols), a.Slice(left, top, cols, rows)
		if top == left {
			t.fill(above, device.Full&^part, 0)
			fromAbove.load(above.Matrix().T())
			fromAbove.store(above)
			return
		}
		// A square that is not loaded stays zero.
		if part&device.StrictUpper != 0 {
			fromAbove.load(above.Matrix().T())
		}
		if part&device.StrictLower != 0 {
			fromBelow.load(below.Matrix().T())
		}
		fromAbove.store(below)
		fromBelow.store(above)
	})
}

func (t typed[T]) mirror(a device.View) {
	t.bySquares(a, device.Upper, func(top, left, rows, cols int) {
		var image square[T]
		var room [squareSide]complex128
		image.load(a.Matrix().T().Slice(top, left, rows, cols))
		for j := range cols {
			narrow(column[T](a, left+j)[top:], widen(room[:], image[j][:min(rows, left+j-top)], true))
		}
	})
}

func (typed[T]) gather(dst, src, rows device.View) {
	order := array.Elements[int32](bytesOf(rows))[:dst.Rows]
	for j := range dst.Cols {
		to, from := column[T](dst, j), column[T](src, j)
		for i, row := range order {
			to[i] = from[row]
		}
	}
}

func (typed[T]) columnDots(dst, a, b device.View) {
	out := elements[T](dst)
	for j := range a.Cols {
		var sum complex128
		right := column[T](b, j)
		for i, v := range column[T](a, j) {
			sum += array.Widen(v) * array.Widen(right[i])
		}
		out[j] = array.Narrow[T](sum)
	}
}
