package cpu

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
)

// probe is the two columns of one.
type probe struct{ values, bounds []complex128 }

func probeOf(v device.View) probe {
	if v.Empty() {
		return probe{}
	}
	return probe{column[complex128](v, 0), column[complex128](v, 1)}
}

func size(v complex128) float64 { return math.Abs(real(v)) + math.Abs(imag(v)) }

func (s *stream) Draw(x device.View, seed uint64) {
	if s.failed() {
		return
	}
	entry := func(bits uint32) float64 { return (float64(bits>>1) + 0x1p31) * 0x1p-32 * (1 - 2*float64(bits&1)) }
	p := probeOf(x)
	for i := range p.values {
		bits := device.Scramble(seed + uint64(i))
		re, im := entry(uint32(bits)), entry(uint32(bits>>32))
		p.values[i], p.bounds[i] = complex(re, im), complex(max(math.Abs(re), math.Abs(im)), 0)
	}
}

func (s *stream) Project(y device.View, term device.Term, x device.View) {
	s.run(term.Matrix.View, func(r routines) { r.project(probeOf(y), term, probeOf(x)) })
}

// projectedRows is how many rows are summed at once, so that the sums stay in the cache and off the heap.
const projectedRows = 256

func (t typed[T]) project(y probe, term device.Term, x probe) {
	rows, cols := term.Matrix.Dims()
	for top := 0; top < rows && t.ctx.Err() == nil; top += projectedRows {
		var values, line [projectedRows]complex128
		var bounds [projectedRows]float64
		bottom := min(top+projectedRows, rows)
		if term.Matrix.Transposed() {
			for i := top; i < bottom; i++ {
				for left, right := inPart(term.Part.T(), i, 0, cols); left < right; left += projectedRows {
					for k, v := range t.stretch(line[:min(projectedRows, right-left)], term, left, i) {
						values[i-top] += v * x.values[left+k]
						bounds[i-top] += (size(v) + term.Floor) * real(x.bounds[left+k])
					}
				}
			}
		} else {
			for j := range cols {
				from, to := inPart(term.Part, j, top, bottom)
				for k, v := range t.stretch(line[:max(0, to-from)], term, from, j) {
					values[from-top+k] += v * x.values[j]
					bounds[from-top+k] += (size(v) + term.Floor) * real(x.bounds[j])
				}
			}
		}
		for i := top; i < bottom; i++ {
			value, bound := values[i-top], bounds[i-top]
			if i < cols && term.Shift != 0 {
				value, bound = value+term.Shift*x.values[i], bound+size(term.Shift)*real(x.bounds[i])
			}
			y.values[i] += scaled(term.Scale, value)
			y.bounds[i] += complex(size(term.Scale)*bound+term.Slack, 0)
		}
	}
}

// inPart narrows a range of the rows of column j to a part, which may not be both sides without the diagonal.
func inPart(part device.Part, j, from, to int) (int, int) {
	onDiagonal := int(part & device.Diagonal / device.Diagonal)
	if part&device.Above == 0 {
		from = max(from, j+1-onDiagonal)
	}
	if part&device.Below == 0 {
		to = min(to, j+onDiagonal)
	}
	return from, to
}

// stretch fills into with the term's entries that lie down column j of its view, from row top.
func (typed[T]) stretch(into []complex128, term device.Term, top, j int) []complex128 {
	if len(into) == 0 {
		return nil
	}
	switch stored := any(column[T](term.Matrix.View, j)[top:][:len(into)]).(type) {
	case []float32:
		for i, v := range stored {
			into[i] = complex(float64(v), 0)
		}
	case []float64:
		for i, v := range stored {
			into[i] = complex(v, 0)
		}
	case []complex64:
		for i, v := range stored {
			into[i] = complex128(v)
		}
	case []complex128:
		copy(into, stored)
	}
	if term.Matrix.Conjugated() {
		for i, v := range into {
			into[i] = cmplx.Conj(v)
		}
	}
	if term.RealDiagonal && j >= top && j-top < len(into) {
		into[j-top] = complex(real(into[j-top]), 0)
	}
	if term.Times != nil {
		times := read[T](term.Times.Apply(term.Matrix.Trans & device.Transpose))
		for i := range into {
			into[i] *= times.at(top+i, j)
		}
	}
	return into
}

func (s *stream) Compare(first, second device.View, ceiling float64, out *device.Gap) {
	if *out = (device.Gap{}); s.failed() {
		return
	}
	a, b := probeOf(first), probeOf(second)
	for i, v := range b.values {
		difference, bound := a.values[i]-v, real(a.bounds[i])+real(b.bounds[i])
		out.Print += device.Scramble(device.Scramble(uint64(i)+math.Float64bits(real(v))) + math.Float64bits(imag(v)))
		if matrix.IsFinite(difference) && bound <= math.MaxFloat64 {
			if out.Compared++; difference != 0 {
				out.Largest = max(out.Largest, max(math.Abs(real(difference)), math.Abs(imag(difference)))/bound)
			}
		} else if real(a.bounds[i]) < ceiling {
			out.Lost++
		}
	}
}
