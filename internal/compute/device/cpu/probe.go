package cpu

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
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

func (s *stream) RandomProbe(x device.View, seed uint64) {
	if s.failed() {
		return
	}
	entry := func(bits uint32) float64 { return (float64(bits>>1) + 0x1p31) * 0x1p-32 * (1 - 2*float64(bits&1)) }
	p := probeOf(x)
	for i := range p.values {
		bits := device.SplitMix64(seed + uint64(i))
		re, im := entry(uint32(bits)), entry(uint32(bits>>32))
		p.values[i], p.bounds[i] = complex(re, im), complex(max(math.Abs(re), math.Abs(im)), 0)
	}
}

func (s *stream) MultiplyProbe(y device.View, term device.Term, x device.View) {
	s.run(term.Matrix.View, func(r routines) { r.project(probeOf(y), term, probeOf(x)) })
}

func (s *stream) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	if *out = (device.Residual{}); s.failed() {
		return
	}
	a, b := probeOf(first), probeOf(second)
	for i, v := range b.values {
		difference, bound := a.values[i]-v, real(a.bounds[i])+real(b.bounds[i])
		out.Checksum += device.SplitMix64(device.SplitMix64(uint64(i)+math.Float64bits(real(v))) + math.Float64bits(imag(v)))
		if array.IsFinite(difference) && bound <= math.MaxFloat64 {
			if out.Compared++; difference != 0 {
				out.Max = max(out.Max, max(math.Abs(real(difference)), math.Abs(imag(difference)))/bound)
			}
		} else if real(a.bounds[i]) < ceiling {
			out.NonFinite++
		}
	}
}
