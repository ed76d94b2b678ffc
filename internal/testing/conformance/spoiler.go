package conformance

import "github.com/linalgd/linalgd/internal/compute/device"

// spoiler is a stream that reports success and gives a wrong result: it spoils what its nth arithmetic call writes.
type spoiler struct {
	device.Stream
	nth   int
	spoil func(s device.Stream, written device.View)
	// librariesOnly leaves our own kernels out of the count.
	librariesOnly bool
	// spoiled names the primitive whose result was spoiled last.
	spoiled string
}

func (s *spoiler) wrote(primitive string, v device.View, byLibrary bool) {
	if v.Empty() || s.librariesOnly && !byLibrary {
		return
	}
	if s.nth--; s.nth == 0 {
		s.spoiled = primitive
		s.spoil(s.Stream, v)
	}
}

func (s *spoiler) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	s.Stream.Geam(dst, alpha, a, beta, b)
	s.wrote("Geam", dst, false)
}

func (s *spoiler) Transpose(a device.View, part device.Part) {
	s.Stream.Transpose(a, part)
	s.wrote("Transpose", a, false)
}

func (s *spoiler) GatherRows(dst, src, rows device.View) {
	s.Stream.GatherRows(dst, src, rows)
	s.wrote("GatherRows", dst, false)
}

func (s *spoiler) ColumnDots(dst, a, b device.View) {
	s.Stream.ColumnDots(dst, a, b)
	s.wrote("ColumnDots", dst, false)
}

func (s *spoiler) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	s.Stream.Gemm(alpha, a, b, beta, c)
	s.wrote("Gemm", c, true)
}

func (s *spoiler) Trsm(a device.Matrix, part device.Part, b device.View) {
	s.Stream.Trsm(a, part, b)
	s.wrote("Trsm", b, true)
}

func (s *spoiler) Potrf(a device.View, info *int) {
	s.Stream.Potrf(a, info)
	s.wrote("Potrf", a, true)
}

func (s *spoiler) Getrf(a device.View, pivots []int, info *int) {
	s.Stream.Getrf(a, pivots, info)
	s.wrote("Getrf", a, true)
}

func (s *spoiler) Getf2(panel device.Matrix, first int, pivots device.View) {
	s.Stream.Getf2(panel, first, pivots)
	rows, cols := panel.Dims()
	s.wrote("Getf2", panel.Slice(first, first, rows-first, min(device.Getf2Width(panel.View.DType), cols-first)).View, false)
}

func (s *spoiler) Laswp(a device.Matrix, pivots device.View) {
	s.Stream.Laswp(a, pivots)
	s.wrote("Laswp", a.View, false)
}

func (s *spoiler) TrsmUnitLower(l, b device.Matrix) {
	s.Stream.TrsmUnitLower(l, b)
	s.wrote("TrsmUnitLower", b.View, true)
}

func (s *spoiler) GemmBF16x3(c, a, b device.View, room device.Buffer) {
	s.Stream.GemmBF16x3(c, a, b, room)
	s.wrote("GemmBF16x3", c, true)
}

func (s *spoiler) AddCorrection(x, by, sizes device.View) {
	s.Stream.AddCorrection(x, by, sizes)
	s.wrote("AddCorrection", x, false)
}
