package cpu

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
)

// tile is the side of the squares in which transposing loops run, so that both sides stay in the cache.
const tile = 32

func elements[T matrix.Number](v device.View) []T { return matrix.Elements[T](bytesOf(v)) }

func column[T matrix.Number](v device.View, j int) []T { return elements[T](v)[j*v.Stride:][:v.Rows] }

// reader reads a matrix's entries through its Trans.
type reader[T matrix.Number] struct {
	data         []T
	down, across int
	conjugate    bool
}

func read[T matrix.Number](m device.Matrix) reader[T] {
	r := reader[T]{elements[T](m.View), 1, m.View.Stride, m.Conjugated()}
	if m.Transposed() {
		r.down, r.across = r.across, r.down
	}
	return r
}

func (r reader[T]) at(i, j int) complex128 {
	v := matrix.Widen(r.data[i*r.down+j*r.across])
	if r.conjugate {
		return cmplx.Conj(v)
	}
	return v
}

// byTiles visits every position of a rows×cols matrix.
func byTiles(rows, cols int, visit func(i, j int)) {
	for left := 0; left < cols; left += tile {
		for top := 0; top < rows; top += tile {
			for j := left; j < min(left+tile, cols); j++ {
				for i := top; i < min(top+tile, rows); i++ {
					visit(i, j)
				}
			}
		}
	}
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

func (typed[T]) fill(dst device.View, part device.Part, value float64) {
	v := matrix.Narrow[T](complex(value, 0))
	for j := range dst.Cols {
		col := column[T](dst, j)
		for i := range col {
			if part&device.PartOf(i, j) != 0 {
				col[i] = v
			}
		}
	}
}

func (typed[T]) shift(a device.View, by complex128, makeReal bool) {
	data := elements[T](a)
	for i := range min(a.Rows, a.Cols) {
		v := matrix.Widen(data[i*(a.Stride+1)]) + by
		if makeReal {
			v = complex(real(v), 0)
		}
		data[i*(a.Stride+1)] = matrix.Narrow[T](v)
	}
}

func (t typed[T]) add(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	if alpha == 0 {
		alpha, a, beta = beta, b, 0
	}
	if alpha == 0 {
		t.fill(dst, device.Whole, 0)
		return
	}
	out, first, second := elements[T](dst), read[T](a), reader[T]{}
	if beta != 0 {
		second = read[T](b)
	}
	byTiles(dst.Rows, dst.Cols, func(i, j int) {
		v := scaled(alpha, first.at(i, j))
		if beta != 0 {
			v += scaled(beta, second.at(i, j))
		}
		out[i+j*dst.Stride] = matrix.Narrow[T](v)
	})
}

func (t typed[T]) transpose(a device.View, part device.Part) {
	if part != device.Whole {
		t.fill(a, device.Whole&^part, 0)
	}
	data := elements[T](a)
	byTiles(a.Rows, a.Cols, func(i, j int) {
		if i > j {
			data[i+j*a.Stride], data[j+i*a.Stride] = data[j+i*a.Stride], data[i+j*a.Stride]
		}
	})
}

func (typed[T]) mirror(a device.View) {
	data, adjoint := elements[T](a), read[T](a.Matrix().H())
	byTiles(a.Rows, a.Cols, func(i, j int) {
		if i < j {
			data[i+j*a.Stride] = matrix.Narrow[T](adjoint.at(i, j))
		}
	})
}

func (typed[T]) gather(dst, src, rows device.View) {
	order := matrix.Elements[int32](bytesOf(rows))[:dst.Rows]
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
			sum += matrix.Widen(v) * matrix.Widen(right[i])
		}
		out[j] = matrix.Narrow[T](sum)
	}
}
