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

// compareProduct goes through the matrix in blocks, as multiplyProbe does. Summing each block by itself also keeps the check's own
// rounding error small.
func (t typed[T]) compareProduct(term device.Term, xColumn, yColumn device.Matrix, ceiling float64, out *device.Residual) {
	const blockRows, maxWidth = 128, 1024
	a, x, y := t.matrix(term.Matrix), t.matrix(xColumn), t.matrix(yColumn)
	rows, cols := term.Matrix.Dims()
	width := min(blockWidth(term.Matrix), maxWidth)
	var mu sync.Mutex
	parallelFor(t.ctx, (rows+blockRows-1)/blockRows, blockRows*cols, func(from, to int) {
		var own device.Residual
		for top := from * blockRows; top < to*blockRows; top += blockRows {
			var block [blockRows]probeEntry
			sums := block[:min(blockRows, rows-top)]
			for left := 0; left < cols; left += width {
				for i := range sums {
					row := &a.data[(top+i)*a.rowStride+left*a.colStride]
					part := dotWithBound(min(width, cols-left), row, a.colStride, &x.data[left*x.rowStride], x.rowStride, term.Floor)
					sums[i] = probeEntry{sums[i].value + part.value, sums[i].bound + part.bound}
				}
			}
			for i, sum := range sums {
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

// dotWithBound is the dot product of n entries, and the same in absolute values, each of which has floor added.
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
