package cpu

import (
	"math"
	"sync"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (s *stream) CompareProduct(term device.Term, x, y device.Matrix, ceiling float64, out *device.Residual) {
	*out = device.Residual{}
	s.run(func(r routines) { r.compareProduct(term, x, y, ceiling, out) }, term.Matrix.View)
}

// compareProduct gives each block of rows to one thread. It sums a few terms at a time, which keeps its own rounding error small.
func (t typed[T]) compareProduct(term device.Term, xColumn, yColumn device.Matrix, ceiling float64, out *device.Residual) {
	const width = 256
	a, x, y := t.matrix(term.Matrix), t.matrix(xColumn), t.matrix(yColumn)
	rows, cols := term.Matrix.Dims()
	blockRows := blockHeight(rows)
	var mu sync.Mutex
	parallelFor(t.ctx, (rows+blockRows-1)/blockRows, blockRows*cols, func(from, to int) {
		var own device.Residual
		sums, parts := make([]probeEntry, min(blockRows, rows)), make([]probeEntry, min(blockRows, rows))
		for top := from * blockRows; top < to*blockRows; top += blockRows {
			height := min(blockRows, rows-top)
			clear(sums)
			for left := 0; left < cols; left += width {
				block, terms := a, x
				block.data, terms.data = a.data[top*a.rowStride+left*a.colStride:], x.data[left*x.rowStride:]
				multiplyBlock(parts[:height], block, terms, min(width, cols-left), term.Floor)
				for i, part := range parts[:height] {
					sums[i] = probeEntry{sums[i].value + part.value, sums[i].bound + part.bound}
				}
			}
			for i, sum := range sums[:height] {
				expected := probeEntry{scaled(term.Scale, sum.value), abs1(term.Scale)*sum.bound + term.Slack}
				actual := load(&y.data[(top+i)*y.rowStride])
				compareRow(&own, top+i, expected, probeEntry{actual, abs1(actual)}, ceiling)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		out.Max, out.Checksum = max(out.Max, own.Max), out.Checksum+own.Checksum
		out.Compared, out.NonFinite = out.Compared+own.Compared, out.NonFinite+own.NonFinite
	})
}

// multiplyBlock sets y to the product of a's first cols columns with x, reading a in the order in which it lies. floor is added to
// each absolute value.
func multiplyBlock[T array.Float](y []probeEntry, a, x strided[T], cols int, floor float64) {
	if a.colStride != 1 && len(y) > 1 {
		clear(y)
		for j := range cols {
			addColumn(y, a.data[j*a.colStride:][:len(y)], load(&x.data[j*x.rowStride]), floor)
		}
		return
	}
	for i := range y {
		y[i] = dotWithBound(cols, &a.data[i*a.rowStride], a.colStride, &x.data[0], x.rowStride, floor)
	}
}

func addColumn[T array.Float](y []probeEntry, column []T, v complex128, floor float64) {
	size := abs1(v) + floor
	if isComplex[T]() {
		for i := range column {
			u := load(&column[i])
			y[i] = probeEntry{y[i].value + u*v, y[i].bound + (abs1(u)+floor)*size}
		}
		return
	}
	for i := range column {
		u, sum := real(load(&column[i])), &y[i]
		sum.value, sum.bound = complex(real(sum.value)+u*real(v), 0), sum.bound+(math.Abs(u)+floor)*size
	}
}

func dotWithBound[T array.Float](n int, a *T, aStride int, x *T, xStride int, floor float64) (sum probeEntry) {
	if isComplex[T]() {
		for j := range n {
			u, v := load(offsetBy(a, j*aStride)), load(offsetBy(x, j*xStride))
			sum = probeEntry{sum.value + u*v, sum.bound + (abs1(u)+floor)*(abs1(v)+floor)}
		}
		return sum
	}
	var value, bound float64
	for j := range n {
		u, v := real(load(offsetBy(a, j*aStride))), real(load(offsetBy(x, j*xStride)))
		value, bound = value+u*v, bound+(math.Abs(u)+floor)*(math.Abs(v)+floor)
	}
	return probeEntry{complex(value, 0), bound}
}
