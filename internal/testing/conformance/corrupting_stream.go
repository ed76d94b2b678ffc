package conformance

import "github.com/linalgd/linalgd/internal/compute/device"

// corruptingStream is a stream that reports success and gives a wrong result: it corrupts what its nth arithmetic call writes.
type corruptingStream struct {
	device.Stream
	// nth counts down with each call. If it is still positive after a job, nothing was corrupted.
	nth     int
	corrupt func(s device.Stream, written device.View)
	// librariesOnly counts only the calls that go to a BLAS or LAPACK library.
	librariesOnly bool
	// corrupted names the primitive whose result was corrupted last.
	corrupted string
}

func (s *corruptingStream) wrote(primitive string, v device.View, byLibrary bool) {
	if v.Empty() || s.librariesOnly && !byLibrary {
		return
	}
	if s.nth--; s.nth == 0 {
		s.corrupted = primitive
		s.corrupt(s.Stream, v)
	}
}

func (s *corruptingStream) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	s.Stream.Geam(dst, alpha, a, beta, b)
	s.wrote("Geam", dst, false)
}

func (s *corruptingStream) Transpose(a device.View, part device.Part) {
	s.Stream.Transpose(a, part)
	s.wrote("Transpose", a, false)
}

func (s *corruptingStream) GatherRows(dst, src, rows device.View) {
	s.Stream.GatherRows(dst, src, rows)
	s.wrote("GatherRows", dst, false)
}

func (s *corruptingStream) ColumnDots(dst, a, b device.View) {
	s.Stream.ColumnDots(dst, a, b)
	s.wrote("ColumnDots", dst, false)
}

func (s *corruptingStream) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	s.Stream.Gemm(alpha, a, b, beta, c)
	s.wrote("Gemm", c, true)
}

func (s *corruptingStream) Trsm(a device.Matrix, part device.Part, b device.View) {
	s.Stream.Trsm(a, part, b)
	s.wrote("Trsm", b, true)
}

func (s *corruptingStream) Potrf(a device.View, info *int) {
	s.Stream.Potrf(a, info)
	s.wrote("Potrf", a, true)
}

func (s *corruptingStream) Getrf(a device.View, pivots []int, info *int) {
	s.Stream.Getrf(a, pivots, info)
	s.wrote("Getrf", a, true)
}

func (s *corruptingStream) Geqrf(a, tau device.View) {
	s.Stream.Geqrf(a, tau)
	s.wrote("Geqrf", a, true)
	s.wrote("Geqrf", a.Slice(0, 0, min(1, a.Rows), a.Cols), true)
	s.wrote("Geqrf", tau, true)
}

func (s *corruptingStream) Syevd(a, w device.View, vectors bool, info *int) {
	s.Stream.Syevd(a, w, vectors, info)
	s.wrote("Syevd", a, true)
	s.wrote("Syevd", w, true)
}

func (s *corruptingStream) Syevdx(a, w, v device.View, first int, info *int) {
	s.Stream.Syevdx(a, w, v, first, info)
	s.wrote("Syevdx", w.Slice(0, 0, v.Cols, 1), true)
	s.wrote("Syevdx", v, true)
}

func (s *corruptingStream) Gesvd(a, values, u, vh device.View, info *int) {
	s.Stream.Gesvd(a, values, u, vh, info)
	s.wrote("Gesvd", values, true)
	s.wrote("Gesvd", u, true)
	s.wrote("Gesvd", vh, true)
}

func (s *corruptingStream) Geev(a, w, v device.View, info *int) {
	s.Stream.Geev(a, w, v, info)
	s.wrote("Geev", w, true)
	s.wrote("Geev", v, true)
}

func (s *corruptingStream) Geqr2(panel, tau, v, y device.View) {
	s.Stream.Geqr2(panel, tau, v, y)
	for _, written := range []device.View{panel, tau, v, y} {
		s.wrote("Geqr2", written.Slice(0, 0, 1, 1), false)
	}
}

func (s *corruptingStream) InnerProducts(c, a, y device.View) {
	s.Stream.InnerProducts(c, a, y)
	s.wrote("InnerProducts", c, false)
}

func (s *corruptingStream) Hb2st(a, d, e device.View) {
	s.Stream.Hb2st(a, d, e)
	s.wrote("Hb2st", a.Slice(0, a.Cols-1, a.Rows-1, 1), false)
	s.wrote("Hb2st", d, false)
	s.wrote("Hb2st", e, false)
}

func (s *corruptingStream) UnmtrHb2st(a device.View, z device.Matrix) {
	s.Stream.UnmtrHb2st(a, z)
	s.wrote("UnmtrHb2st", z.View, false)
}

func (s *corruptingStream) Stebz(d, e, w device.View) {
	s.Stream.Stebz(d, e, w)
	s.wrote("Stebz", w, false)
}

func (s *corruptingStream) Laed4(equations device.Secular) {
	s.Stream.Laed4(equations)
	s.wrote("Laed4", equations.Offsets.Slice(0, 0, 1, 1), false)
}

func (s *corruptingStream) Laed3(equations device.Secular, z device.Matrix, rows, wanted device.View) {
	s.Stream.Laed3(equations, z, rows, wanted)
	s.wrote("Laed3", z.View, false)
}

func (s *corruptingStream) Getf2(panel device.Matrix, first int, pivots device.View) {
	s.Stream.Getf2(panel, first, pivots)
	rows, cols := panel.Dims()
	s.wrote("Getf2", panel.Slice(first, first, rows-first, min(device.Getf2Width(panel.View.DType), cols-first)).View, false)
}

func (s *corruptingStream) Laswp(a device.Matrix, pivots device.View) {
	s.Stream.Laswp(a, pivots)
	s.wrote("Laswp", a.View, false)
}

func (s *corruptingStream) TrsmRight(a device.Matrix, part device.Part, b device.View) {
	s.Stream.TrsmRight(a, part, b)
	s.wrote("TrsmRight", b, true)
}

func (s *corruptingStream) Reconstruct(alpha complex128, residues, rowNorms, columnNorms device.View, moduli device.Moduli,
	beta complex128, c, oldLow, low device.View,
) {
	s.Stream.Reconstruct(alpha, residues, rowNorms, columnNorms, moduli, beta, c, oldLow, low)
	s.wrote("Reconstruct", c, true)
}

func (s *corruptingStream) GemmBF16x3(c, a, b device.View, workspace device.Buffer) {
	s.Stream.GemmBF16x3(c, a, b, workspace)
	s.wrote("GemmBF16x3", c, true)
}

func (s *corruptingStream) AddCorrection(x, correction, scales device.View) {
	s.Stream.AddCorrection(x, correction, scales)
	s.wrote("AddCorrection", x, false)
}
