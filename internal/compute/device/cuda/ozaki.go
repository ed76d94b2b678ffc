//go:build cuda

package cuda

// The primitives of device.Ozaki, whose kernels are in ozaki.cu.

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

func (s *stream) ColumnNorms(norms device.View, a device.Matrix) {
	columnsPerBlock := warps
	if a.Transposed() {
		columnsPerBlock = 16
	}
	s.launchAs(shape(ceilDiv(norms.Rows, columnsPerBlock), 1, lib.Independent), "column_norms", a.View, uint64(a.Trans), pointer(norms))
}

// convert launches a kernel that fills the int8 planes dst from a factor.
func (s *stream) convert(name string, dst device.View, a device.Matrix, norms device.View, rest ...uint64) {
	l := shape(dst.Rows/device.DepthMultiple, dst.Cols/device.ColumnMultiple, lib.Independent)
	s.launchAs(l, name, a.View, append([]uint64{uint64(a.Trans), pointer(norms), pointer(dst), uint64(dst.Stride)}, rest...)...)
}

func (s *stream) Magnitudes(dst device.View, a device.Matrix, norms device.View, scale, lowest, highest float64) {
	s.convert("magnitudes", dst, a, norms, float(scale), float(lowest), float(highest))
}

func (s *stream) Residues(dst device.View, a device.Matrix, norms device.View, moduli device.Moduli) {
	rest := []uint64{uint64(dst.BatchStride), float(1 / moduli.Limit), uint64(moduli.Planes())}
	s.convert("residues", dst, a, norms, append(rest, planesParameter(a.View.DType, moduli)...)...)
}

// GemmInt8 makes a call for each plane, unless the planes are small. For large ones, a strided batch takes a quarter longer on an H200.
func (s *stream) GemmInt8(c, a, b device.View, planes int) {
	one, zero := unsafe.Pointer(new(int32(1))), unsafe.Pointer(new(int32(0)))
	if device.IsSmallPlane(c.Rows, c.Cols) && planes > 1 && !s.stopped() {
		status := s.BLAS.GemmStridedBatchedEx(s.blas, lib.OpT, lib.OpN, c.Rows, c.Cols, a.Rows, one,
			address(a), lib.Int8, a.Stride, a.BatchStride, address(b), lib.Int8, b.Stride, b.BatchStride, zero,
			address(c), lib.Int32, c.Stride, c.BatchStride, planes, lib.Compute32I, lib.DefaultAlgorithm)
		libraryCall(s, "cublasGemmStridedBatchedEx_64", status, "dtype", a.DType, "m", c.Rows, "n", c.Cols, "k", a.Rows, "count", planes)
		return
	}
	for plane := 0; plane < planes && !s.stopped(); plane++ {
		status := s.BLAS.GemmEx(s.blas, lib.OpT, lib.OpN, c.Rows, c.Cols, a.Rows, one,
			address(a.Member(plane)), lib.Int8, a.Stride, address(b.Member(plane)), lib.Int8, b.Stride, zero,
			address(c.Member(plane)), lib.Int32, c.Stride, lib.Compute32I, lib.DefaultAlgorithm)
		libraryCall(s, "cublasGemmEx_64", status, "dtype", a.DType, "m", c.Rows, "n", c.Cols, "k", a.Rows, "ldc", c.Stride)
	}
}

func (s *stream) MinInt32(a device.View, out *int) {
	s.launchReduction(func(words []uint64) { *out = int(math.MaxUint32 - words[0]) }, "min_entry", blockPerColumn(a), a)
}

func (s *stream) Reconstruct(alpha complex128, residues, rowNorms, columnNorms device.View, moduli device.Moduli, beta complex128,
	c, oldLow, low device.View,
) {
	params := []uint64{
		uint64(addressOrNull(oldLow)), uint64(addressOrNull(low)), uint64(low.Stride),
		pointer(residues), uint64(residues.Stride), uint64(residues.BatchStride), pointer(rowNorms), pointer(columnNorms),
		float(real(alpha)), float(imag(alpha)), float(real(beta)), float(imag(beta)),
	}
	l := shape(ceilDiv(c.Rows, threads*4/parts(c.DType)), c.Cols, lib.Independent)
	s.launchAs(l, fmt.Sprintf("reconstruct<%t>", !low.Empty()), c, append(params, weightsParameter(moduli)...)...)
}
