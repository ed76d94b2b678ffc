package devicetest

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func requireNorms(primitive string, norms device.View, count int) {
	require(norms.DType == array.Float64 && norms.Rows == count && norms.Cols == 1, "%s: %d norms for %d", primitive, norms.Rows, count)
}

// requireAligned checks the 16 bytes on which a GPU wants each column of a plane to start.
func requireAligned(primitive string, v device.View, dtype array.DType) {
	require(v.DType == dtype && (v.Offset|v.Stride|v.BatchStride)*dtype.Size()%16 == 0, "%s: %+v is not aligned %s", primitive, v, dtype)
}

func requirePadded(primitive string, dst device.View, a device.Matrix, norms device.View) {
	rows, cols := a.Dims()
	requireNorms(primitive, norms, cols)
	requireAligned(primitive, dst, array.Int8)
	require(rows <= dst.Rows && dst.Rows%device.DepthMultiple == 0 && cols <= dst.Cols && dst.Cols%device.ColumnMultiple == 0,
		"%s: %dx%d is not a padded %dx%d", primitive, dst.Rows, dst.Cols, rows, cols)
}

func (s *stream) ColumnNorms(norms device.View, a device.Matrix) {
	_, cols := a.Dims()
	requireNorms("ColumnNorms", norms, cols)
	s.enqueue("ColumnNorms", func() { s.inner.ColumnNorms(norms, a) }, norms, a.View)
}

func (s *stream) Magnitudes(dst device.View, a device.Matrix, norms device.View, scale, lowest, highest float64) {
	requirePadded("Magnitudes", dst, a, norms)
	s.enqueue("Magnitudes", func() { s.inner.Magnitudes(dst, a, norms, scale, lowest, highest) }, dst, a.View, norms)
}

func (s *stream) Residues(dst device.View, a device.Matrix, norms device.View, moduli device.Moduli) {
	requirePadded("Residues", dst, a, norms)
	s.enqueue("Residues", func() { s.inner.Residues(dst, a, norms, moduli) }, dst, a.View, norms)
}

func (s *stream) GemmInt8(c, a, b device.View, planes int) {
	requireAligned("GemmInt8", c, array.Int32)
	requireAligned("GemmInt8", a, array.Int8)
	requireAligned("GemmInt8", b, array.Int8)
	require(a.Rows == b.Rows && a.Rows <= device.MaxOzakiDepth && c.Rows == a.Cols && c.Cols == b.Cols, "GemmInt8: the shapes do not fit")
	s.enqueue("GemmInt8", func() { s.inner.GemmInt8(c, a, b, planes) }, c, a, b)
}

func (s *stream) MinInt32(a device.View, out *int) {
	require(!a.Empty() && s.current == device.MainQueue, "MinInt32 needs some entries, and the main queue")
	*out = -1
	s.enqueue("MinInt32", func() { s.inner.MinInt32(a, out) }, a)
}

func (s *stream) Reconstruct(alpha complex128, residues, rowNorms, columnNorms device.View, moduli device.Moduli, beta complex128,
	c, oldLow, low device.View,
) {
	requireAligned("Reconstruct", residues, array.Int32)
	requireNorms("Reconstruct", rowNorms, c.Rows)
	requireNorms("Reconstruct", columnNorms, c.Cols)
	require(oldLow.Empty() || oldLow == low && beta == 1, "Reconstruct: a later piece must have oldLow = low and beta = 1")
	if !low.Empty() {
		requireAligned("Reconstruct", low, device.LowPartType(c.DType))
		require(low.Rows == c.Rows && low.Cols == c.Cols, "Reconstruct: the low parts do not fit c")
	}
	work := func() { s.inner.Reconstruct(alpha, residues, rowNorms, columnNorms, moduli, beta, c, oldLow, low) }
	s.enqueue("Reconstruct", work, residues, c)
}
