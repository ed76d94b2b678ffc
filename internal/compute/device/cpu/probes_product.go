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

// compareProduct gives each block of rows to one thread. Summing a block of columns at a time keeps its own rounding error small.
// ceiling is for Residual.NonFinite.
func (t typed[T]) compareProduct(term device.Term, xColumn, yColumn device.Matrix, ceiling float64, out *device.Residual) {
	const width = 256
	a, x, y := t.matrix(term.Matrix), t.matrix(xColumn), t.matrix(yColumn)
	rows, cols := term.Matrix.Dims()
	blockRows := blockHeight(rows)
	var mu sync.Mutex
	parallelFor(t.ctx, (rows+blockRows-1)/blockRows, blockRows*cols, func(from, to int) {
		var found device.Residual
		sums, parts := make([]probeEntry, min(blockRows, rows)), make([]probeEntry, min(blockRows, rows))
		for top := from * blockRows; top < to*blockRows; top += blockRows {
			height := min(blockRows, rows-top)
			clear(sums)
			for left := 0; left < cols; left += width {
				aBlock, xBlock := a, x
				aBlock.data, xBlock.data = a.data[top*a.rowStride+left*a.colStride:], x.data[left*x.rowStride:]
				multiplyBlock(parts[:height], aBlock, xBlock, min(width, cols-left), term.Floor)
				for i, part := range parts[:height] {
					sums[i] = probeEntry{sums[i].value + part.value, sums[i].bound + part.bound}
				}
			}
			for i, sum := range sums[:height] {
				expected := probeEntry{scaled(term.Scale, sum.value), abs1(term.Scale)*sum.bound + term.Slack}
				actual := load(&y.data[(top+i)*y.rowStride])
				compareRow(&found, top+i, expected, probeEntry{actual, abs1(actual)}, ceiling)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		out.Max, out.Checksum = max(out.Max, found.Max), out.Checksum+found.Checksum
		out.Compared, out.NonFinite = out.Compared+found.Compared, out.NonFinite+found.NonFinite
	})
}

// multiplyBlock sets product to a's first cols columns times x. It goes down the columns of a column-major a, and otherwise along the
// rows. floor is added to each absolute value.
func multiplyBlock[T array.Float](product []probeEntry, a, x strided[T], cols int, floor float64) {
	if a.colStride != 1 && len(product) > 1 {
		clear(product)
		for j := range cols {
			addColumn(product, a.data[j*a.colStride:][:len(product)], load(&x.data[j*x.rowStride]), floor)
		}
		return
	}
	for i := range product {
		product[i] = dotWithBound(cols, &a.data[i*a.rowStride], a.colStride, &x.data[0], x.rowStride, floor)
	}
}

func addColumn[T array.Float](product []probeEntry, column []T, v complex128, floor float64) {
	size := abs1(v) + floor
	if isComplex[T]() {
		for i := range column {
			u := load(&column[i])
			product[i] = probeEntry{product[i].value + u*v, product[i].bound + (abs1(u)+floor)*size}
		}
		return
	}
	for i := range column {
		u, sum := real(load(&column[i])), &product[i]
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
