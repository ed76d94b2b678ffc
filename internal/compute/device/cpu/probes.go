package cpu

// The primitives of device.Probes. A probe has two columns: a vector, and the bounds on its rounding errors.

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (s *stream) RandomProbe(x device.View, seed uint64) {
	if s.failed() || x.Empty() {
		return
	}
	// The lowest bit gives the sign, and the other 31 a number from 0.5 to 1.
	uniform := func(bits uint32) float64 { return (float64(bits>>1) + 0x1p31) * 0x1p-32 * (1 - 2*float64(bits&1)) }
	probe := array.Elements[complex128](bytesOf(x))
	for i := range x.Rows {
		bits := device.SplitMix64(seed + uint64(i))
		re, im := uniform(uint32(bits)), uniform(uint32(bits>>32))
		probe[i], probe[x.Stride+i] = complex(re, im), complex(max(math.Abs(re), math.Abs(im)), 0)
	}
}

func (b batch) MultiplyProbe(y device.View, term device.Term, x device.View) {
	b.run(func(r routines) { r.multiplyProbe(y, term, x) }, term.Matrix.View)
}

// multiplyProbe gives each row to one thread, which always sums it in the same order, so the bits do not depend on the threads.
func (t typed[T]) multiplyProbe(y device.View, term device.Term, x device.View) {
	// The rows of a large column-major matrix are summed a narrow block at a time, so that it is read down its columns.
	const blockRows, blockCols = 512, 8
	rows, cols := term.Matrix.Dims()
	width := cols
	if !term.Matrix.Transposed() && rows*cols > maxUnbufferedEntries {
		width = blockCols
	}
	p := probeProduct[T]{Term: term, count: t.count, entries: t.matrix(term.Matrix), band: bandOf(term.Part.T())}
	p.x, p.y = stridedOf[complex128](x.Matrix(), t.first), stridedOf[complex128](y.Matrix(), t.first)
	if term.Elementwise != nil {
		p.factors = t.matrix(*term.Elementwise)
	}
	parallelFor(t.ctx, (rows+blockRows-1)/blockRows, blockRows*cols, func(from, to int) {
		for top := from * blockRows; top < to*blockRows; top += blockRows {
			for left := 0; left < cols; left += width {
				p.addBlock(top, min(top+blockRows, rows), left, min(left+width, cols))
			}
		}
	})
}

// probeProduct is the arguments of one MultiplyProbe, for one group.
type probeProduct[T array.Float] struct {
	device.Term
	count int
	// entries is the term's Matrix, and factors its Elementwise.
	entries, factors strided[T]
	// band is the term's Part, transposed, so that it gives the columns of a row.
	band band
	x, y strided[complex128]
}

// addBlock adds to y the product of a block of the term with x.
func (p *probeProduct[T]) addBlock(top, bottom, left, right int) {
	scale := abs1(p.Scale)
	for i := top; i < bottom; i++ {
		from, to := p.band.clip(i, left, right)
		shifted, slack := p.Shift != 0 && left <= i && i < right, 0.0
		if left == 0 {
			slack = p.Slack
		}
		for m := range p.count {
			var value complex128
			var bound float64
			x, at := p.x.data[m*p.x.next:], m*p.entries.next+i*p.entries.down+from*p.entries.across
			if !isComplex[T]() && p.Elementwise == nil {
				// A real entry takes half of the arithmetic.
				for j := from; j < to; j, at = j+1, at+p.entries.across {
					v := real(load(&p.entries.data[at]))
					value += complex(v*real(x[j]), v*imag(x[j]))
					bound += (math.Abs(v) + p.Floor) * real(x[p.x.across+j])
				}
			} else {
				for j := from; j < to; j, at = j+1, at+p.entries.across {
					v := conjugateIf(p.entries.conjugate, load(&p.entries.data[at]))
					if p.RealDiagonal && j == i {
						v = complex(real(v), 0)
					}
					if f := &p.factors; p.Elementwise != nil {
						v *= conjugateIf(f.conjugate, load(&f.data[m*f.next+i*f.down+j*f.across]))
					}
					value += v * x[j]
					bound += (abs1(v) + p.Floor) * real(x[p.x.across+j])
				}
			}
			if shifted {
				value += p.Shift * x[i]
				bound += abs1(p.Shift) * real(x[p.x.across+i])
			}
			p.y.data[m*p.y.next+i] += scaled(p.Scale, value)
			p.y.data[m*p.y.next+p.y.across+i] += complex(scale*bound+slack, 0)
		}
	}
}

// rowResidual is the ratio of device.Residual.Max for row i of two probes, whose columns are the given distances apart.
// finite is false if the row cannot be compared.
func rowResidual(a []complex128, aStride int, b []complex128, bStride, i int) (ratio float64, finite bool) {
	difference, bound := a[i]-b[i], real(a[aStride+i])+real(b[bStride+i])
	if !array.IsFinite(difference) || !(bound <= math.MaxFloat64) {
		return 0, false
	}
	if difference == 0 {
		return 0, true
	}
	return max(math.Abs(real(difference)), math.Abs(imag(difference))) / bound, true
}

func (s *stream) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	*out = device.Residual{}
	if s.failed() || first.Empty() {
		return
	}
	a, b := array.Elements[complex128](bytesOf(first)), array.Elements[complex128](bytesOf(second))
	for i, v := range b[:second.Rows] {
		out.Checksum += device.SplitMix64(device.SplitMix64(uint64(i)+math.Float64bits(real(v))) + math.Float64bits(imag(v)))
		if ratio, finite := rowResidual(a, first.Stride, b, second.Stride, i); finite {
			out.Compared++
			out.Max = max(out.Max, ratio)
		} else if real(a[first.Stride+i]) < ceiling {
			out.NonFinite++
		}
	}
}

func (b batch) CompareProbes(first, second device.View, out []float64) {
	clear(out)
	if b.s.failed() || first.Empty() {
		return
	}
	x, y := stridedOf[complex128](first.Matrix(), 0), stridedOf[complex128](second.Matrix(), 0)
	parallelFor(b.s.ctx, b.count, memberEntries+4*first.Rows, func(from, to int) {
		for m := from; m < to; m++ {
			var largest float64
			for i := range first.Rows {
				ratio, finite := rowResidual(x.data[m*x.next:], x.across, y.data[m*y.next:], y.across, i)
				if !finite {
					ratio = math.NaN()
				}
				largest = max(largest, ratio)
			}
			out[m] = largest
		}
	})
}
