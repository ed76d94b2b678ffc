package cpu

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (b batch) NormF(a device.View, part device.Part, scale float64, out []float64) {
	clear(out)
	b.run(func(r routines) { r.normF(a, part, scale, out) }, a)
}

func (b batch) RelativeNorm(dst, probe, a device.View, part device.Part) {
	if b.s.failed() {
		return
	}
	ratios, norms := array.Elements[float64](contents(dst).Data), make([]float64, b.count)
	b.NormF(probe.Slice(0, 0, probe.Rows, 1), device.Full, 1, ratios)
	b.NormF(a, part, 1, norms)
	for i, norm := range norms {
		if !a.Empty() && ratios[i] != 0 {
			ratios[i] /= norm
		}
	}
}

func (t typed[T]) normF(a device.View, part device.Part, scale float64, out []float64) {
	for m := range t.count {
		// If the squares overflow or underflow, they are summed again with each entry brought into range.
		factor, sum := 1.0, t.member(m).sumSquares(a, part, 1)
		if !isModerate(sum) {
			if factor = 0x1p600; sum > 1 {
				factor = 0x1p-600
			}
			sum = t.member(m).sumSquares(a, part, factor)
		}
		out[t.first+m] = math.Sqrt(sum) * scale / factor
	}
}

// sumSquares adds up |factor·entry|² over one matrix. It sums stretches of a column first, which keeps rounding errors small, and
// does not depend on the number of threads.
func (t typed[T]) sumSquares(a device.View, part device.Part, factor float64) float64 {
	const stretch = 1024
	data, summed := t.view(a).data, bandOf(part)
	if part != device.Full {
		// A Hermitian matrix has each of these entries twice, and the real part of the diagonal once.
		summed = bandOf(part &^ device.Diagonal)
	}
	perColumn := (a.Rows + stretch - 1) / stretch
	sumOf := func(i int) (sum float64) {
		j, top := i/perColumn, i%perColumn*stretch
		from, to := summed.clip(j, top, min(top+stretch, a.Rows))
		for row := from; row < to; row++ {
			v := load(&data[row+j*a.Stride])
			re, im := real(v)*factor, imag(v)*factor
			sum += re*re + im*im
		}
		if part != device.Full {
			if sum *= 2; top == 0 {
				diagonal := real(load(&data[j*(a.Stride+1)])) * factor
				sum += diagonal * diagonal
			}
		}
		return sum
	}
	count := perColumn * a.Cols
	if a.Rows*a.Cols <= pieceEntries {
		return sumRange(0, count, sumOf)
	}
	step := pieceEntries / min(stretch, a.Rows)
	pieces := make([]float64, (count+step-1)/step)
	parallelRanges(t.ctx, count, step, func(from, to int) { pieces[from/step] = sumRange(from, to, sumOf) })
	return sumRange(0, len(pieces), func(i int) float64 { return pieces[i] })
}

// sumRange adds up terms by halves.
func sumRange(from, to int, term func(int) float64) float64 {
	if to-from == 1 {
		return term(from)
	}
	middle := (from + to) / 2
	return sumRange(from, middle, term) + sumRange(middle, to, term)
}
