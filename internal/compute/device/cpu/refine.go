package cpu

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func columnOf(v device.View, j int) array.Array {
	return array.Array{Spec: array.NewSpec(v.DType, v.Rows), Data: bytesOf(v.Slice(0, j, v.Rows, 1))}
}

func sizeOf(column array.Array) (size float64) {
	for i := range column.Len() {
		size = max(size, cmplx.Abs(column.At(i)))
	}
	return size
}

func (s *stream) ScaleToSingle(dst, src, sizes device.View) {
	for j := 0; j < src.Cols && !s.failed(); j++ {
		to, from := columnOf(dst, j), columnOf(src, j)
		size := sizeOf(from)
		columnOf(sizes, 0).Set(j, complex(size, 0))
		if size == 0 {
			size = 1
		}
		for i := range src.Rows {
			to.Set(i, complex(real(from.At(i))/size, imag(from.At(i))/size))
		}
	}
}

func (s *stream) AddCorrection(x, by, sizes device.View) {
	for j := 0; j < x.Cols && !s.failed(); j++ {
		to, from, size := columnOf(x, j), columnOf(by, j), columnOf(sizes, 0).At(j)
		for i := range x.Rows {
			to.Set(i, to.At(i)+size*from.At(i))
		}
		columnOf(sizes, 0).Set(j, complex(sizeOf(to), 0))
	}
}

func (s *stream) GemmBF16x3(c, a, b device.View, _ device.Buffer) {
	s.Gemm(-1, a.Matrix(), b.Matrix(), 1, c)
}
