package cpu

// The primitives of device.Arrays for iterative refinement, which solves in single precision and corrects in double.

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// columnOf is column j of a view, as a vector.
func columnOf(v device.View, j int) array.Array {
	return array.Array{Spec: array.NewSpec(v.DType, v.Rows), Data: bytesOf(v.Slice(0, j, v.Rows, 1))}
}

func maxAbsOf(vector array.Array) (largest float64) {
	for i := range vector.Len() {
		largest = max(largest, cmplx.Abs(vector.At(i)))
	}
	return largest
}

func (s *stream) ScaleToSingle(dst, src, scales device.View) {
	for j := 0; j < src.Cols && !s.failed(); j++ {
		to, from := columnOf(dst, j), columnOf(src, j)
		scale := maxAbsOf(from)
		columnOf(scales, 0).Set(j, complex(scale, 0))
		if scale == 0 {
			scale = 1
		}
		for i := range src.Rows {
			to.Set(i, complex(real(from.At(i))/scale, imag(from.At(i))/scale))
		}
	}
}

func (s *stream) AddCorrection(x, correction, scales device.View) {
	for j := 0; j < x.Cols && !s.failed(); j++ {
		to, from, scale := columnOf(x, j), columnOf(correction, j), columnOf(scales, 0).At(j)
		for i := range x.Rows {
			to.Set(i, to.At(i)+scale*from.At(i))
		}
		columnOf(scales, 0).Set(j, complex(maxAbsOf(to), 0))
	}
}
