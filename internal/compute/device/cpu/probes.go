package cpu

import (
	"math"
	"runtime"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// The primitives of device.Probes. A probe has two columns: a vector, and the bounds on its rounding errors.
// A typed[T] works on a group: t.count members of a batch. offsetBy(p, n) is the pointer p + n, with no bounds check.

func (s *stream) RandomProbe(x, rest device.View, seed uint64) {
	s.Fill(rest, device.Full, 0)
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
	rows, cols := term.Matrix.Dims()
	blockRows, width := blockHeight(rows), blockWidth(term.Matrix)
	if x.Rows != cols || y.Rows != rows || x.Cols != 2 || y.Cols != 2 {
		panic("the probes do not fit the term")
	}
	p := probeProduct[T]{Term: term, count: t.count, entries: t.matrix(term.Matrix), band: bandOf(term.Part.T())}
	p.x, p.y = stridedOf[complex128](x.Matrix(), t.group), stridedOf[complex128](y.Matrix(), t.group)
	if term.Elementwise != nil {
		p.factors = t.matrix(*term.Elementwise)
	}
	addBlock := p.addBlock
	if !isComplex[T]() && term.Elementwise == nil && imag(term.Scale) == 0 && imag(term.Shift) == 0 {
		addBlock = p.addRealBlock
	}
	parallelFor(t.ctx, (rows+blockRows-1)/blockRows, blockRows*cols, func(from, to int) {
		for top := from * blockRows; top < to*blockRows; top += blockRows {
			for left := 0; left < cols; left += width {
				addBlock(top, min(top+blockRows, rows), left, min(left+width, cols))
			}
		}
	})
}

// blockHeight is how many rows to sum together. It is few enough for every thread to get some.
func blockHeight(rows int) int {
	return min(max(rows/(piecesPerThread*runtime.GOMAXPROCS(0)), 128), 512)
}

// blockWidth is how many terms of a row to sum before they are added to the rest. One running sum of n equal terms errs by about
// n·eps/5, which a check would blame on the result. Blocks of about √n terms leave √n·eps.
func blockWidth(a device.Matrix) int {
	rows, cols := a.Dims()
	root := int(math.Sqrt(float64(cols)))
	if !a.Transposed() && rows*cols > maxUnbufferedEntries {
		// A narrow block of a column-major matrix is read down its columns.
		return max(8, root/8)
	}
	return max(256, root)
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
	scale, slack := abs1(p.Scale), p.slack(left)
	for m := range p.count {
		for i := top; i < bottom; i++ {
			var value complex128
			var bound float64
			from, to := p.band.clip(i, left, right)
			x, row := m*p.x.batchStride, m*p.entries.batchStride+i*p.entries.rowStride
			for j := from; j < to; j++ {
				v := conjugateIf(p.entries.conjugate, load(&p.entries.data[row+j*p.entries.colStride]))
				if p.RealDiagonal && j == i {
					v = complex(real(v), 0)
				}
				if f := &p.factors; p.Elementwise != nil {
					v *= conjugateIf(f.conjugate, load(&f.data[m*f.batchStride+i*f.rowStride+j*f.colStride]))
				}
				value += v * p.x.data[x+j]
				bound += (abs1(v) + p.Floor) * real(p.x.data[x+p.x.colStride+j])
			}
			if p.Shift != 0 && left <= i && i < right {
				value += p.Shift * p.x.data[x+i]
				bound += abs1(p.Shift) * real(p.x.data[x+p.x.colStride+i])
			}
			p.y.data[m*p.y.batchStride+i] += scaled(p.Scale, value)
			p.y.data[m*p.y.batchStride+p.y.colStride+i] += complex(scale*bound+slack, 0)
		}
	}
}

// addRealBlock is addBlock for a term that is real and has no Elementwise, in half of the arithmetic.
func (p *probeProduct[T]) addRealBlock(top, bottom, left, right int) {
	scale, absScale, shift, floor, slack := real(p.Scale), abs1(p.Scale), real(p.Shift), p.Floor, p.slack(left)
	for m := range p.count {
		// The first entries of this member's matrix and probes.
		entries, x, y := &p.entries.data[m*p.entries.batchStride], &p.x.data[m*p.x.batchStride], &p.y.data[m*p.y.batchStride]
		for i := top; i < bottom; i++ {
			var re, im, bound float64
			from, to := p.band.clip(i, left, right)
			row, step, bounds := offsetBy(entries, i*p.entries.rowStride), p.entries.colStride, offsetBy(x, p.x.colStride)
			for j := from; j < to; j++ {
				v := real(load(offsetBy(row, j*step)))
				re += v * real(*offsetBy(x, j))
				im += v * imag(*offsetBy(x, j))
				bound += (math.Abs(v) + floor) * real(*offsetBy(bounds, j))
			}
			if shift != 0 && left <= i && i < right {
				re += shift * real(*offsetBy(x, i))
				im += shift * imag(*offsetBy(x, i))
				bound += math.Abs(shift) * real(*offsetBy(x, p.x.colStride+i))
			}
			*offsetBy(y, i) += complex(scale*re, scale*im)
			*offsetBy(y, p.y.colStride+i) += complex(absScale*bound+slack, 0)
		}
	}
}

// slack is what a block adds to each bound. Only the first block of a row adds the term's Slack.
func (p *probeProduct[T]) slack(left int) float64 {
	if left > 0 {
		return 0
	}
	return p.Slack
}

// residual is the ratio of device.Residual.Max for one row, or NaN if the row is not finite.
func residual(difference complex128, bound float64) float64 {
	size := math.Float64frombits(max(magnitudeBits(real(difference)), magnitudeBits(imag(difference))))
	if bound == 0 && size == 0 {
		return 0
	}
	return size/bound + 0*size + 0*bound // 0·Inf is NaN
}

func (s *stream) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	*out = device.Residual{}
	if s.failed() || first.Empty() {
		return
	}
	a, b := array.Elements[complex128](bytesOf(first)), array.Elements[complex128](bytesOf(second))
	for i, v := range b[:second.Rows] {
		compareRow(out, i, probeEntry{a[i], real(a[first.Stride+i])}, probeEntry{v, real(b[second.Stride+i])}, ceiling)
	}
}

// probeEntry is one row of a probe.
type probeEntry struct {
	value complex128
	bound float64
}

// compareRow adds row i of two probes to out.
func compareRow(out *device.Residual, i int, first, second probeEntry, ceiling float64) {
	v := second.value
	out.Checksum += device.SplitMix64(device.SplitMix64(uint64(i)+math.Float64bits(real(v))) + math.Float64bits(imag(v)))
	if ratio := residual(first.value-v, first.bound+second.bound); !math.IsNaN(ratio) {
		out.Compared++
		out.Max = max(out.Max, ratio)
	} else if first.bound < ceiling {
		out.NonFinite++
	}
}

func (b batch) CompareProbes(first, second device.View, out []float64) {
	clear(out)
	if b.s.failed() || first.Empty() {
		return
	}
	all := group{count: b.count}
	x := stridedOf[complex128](first.Slice(0, 0, first.Rows, 2).Matrix(), all)
	y := stridedOf[complex128](second.Slice(0, 0, first.Rows, 2).Matrix(), all)
	parallelFor(b.s.ctx, b.count, smallEntryCost*(memberEntries+4*first.Rows), func(from, to int) {
		for m := from; m < to; m++ {
			var largest uint64
			for i := range first.Rows {
				a, b := &x.data[m*x.batchStride+i], &y.data[m*y.batchStride+i]
				largest = max(largest, magnitudeBits(residual(*a-*b, real(*offsetBy(a, x.colStride))+real(*offsetBy(b, y.colStride)))))
			}
			out[m] = math.Float64frombits(largest)
		}
	})
}
