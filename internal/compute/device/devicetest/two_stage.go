package devicetest

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// PrefersTwoStage has the test device take a GPU's path.
func (*stream) PrefersTwoStage(array.DType, int, bool) bool { return true }

func (s *stream) Geqr2(panel, tau, v, y device.View) {
	require(panel.Cols == device.Bandwidth && tau.Rows == panel.Cols, "Geqr2: the panel or tau has the wrong width")
	require(v.Rows == panel.Rows && v.Cols == panel.Cols && y.Rows == v.Rows && y.Cols == v.Cols, "Geqr2: v or y has the wrong shape")
	s.enqueue("Geqr2", func() { s.inner.Geqr2(panel, tau, v, y) }, panel, tau, v, y)
}

func (s *stream) InnerProducts(c, a, y device.View) {
	require(y.Cols == device.Bandwidth && y.Rows == a.Rows && c.Rows == a.Cols && c.Cols == y.Cols, "InnerProducts: the shapes do not fit")
	s.enqueue("InnerProducts", func() { s.inner.InnerProducts(c, a, y) }, c, a, y)
}

func (s *stream) Hb2st(a, d, e device.View) {
	require(a.Rows == a.Cols && d.Rows == a.Rows && e.Rows == a.Rows-1, "Hb2st: d or e does not fit the matrix")
	s.enqueue("Hb2st", func() { s.inner.Hb2st(a, d, e) }, a, d, e)
}

func (s *stream) UnmtrHb2st(a device.View, z device.Matrix) {
	require(z.Trans == device.Transpose && z.View.Cols == a.Rows, "UnmtrHb2st needs a transposed view, with the rows of a")
	s.enqueue("UnmtrHb2st", func() { s.inner.UnmtrHb2st(a, z) }, a, z.View)
}

func (s *stream) Stebz(d, e, w device.View) {
	require(e.Rows == d.Rows-1 && w.Rows == d.Rows, "Stebz: e or w does not fit the matrix")
	s.enqueue("Stebz", func() { s.inner.Stebz(d, e, w) }, d, e, w)
}

func (s *stream) Laed4(equations device.Secular) {
	s.enqueue("Laed4", func() { s.inner.Laed4(equations) }, equations.Poles, equations.Weights, equations.Origins, equations.Offsets)
}

func (s *stream) Laed3(equations device.Secular, z device.Matrix, rows, wanted device.View) {
	require(z.Trans == device.Transpose && z.View.Cols == rows.Rows*rows.Cols && z.View.Rows == wanted.Rows,
		"Laed3 needs a transposed view that fits rows and wanted")
	s.enqueue("Laed3", func() { s.inner.Laed3(equations, z, rows, wanted) }, z.View, rows, wanted)
}

func (s *stream) Rot(z device.Matrix, rotations device.Rotations) {
	require(z.Trans == device.Transpose && z.View.Cols%rotations.Counts.Rows == 0, "Rot needs a transposed view, in equal groups")
	s.enqueue("Rot", func() { s.inner.Rot(z, rotations) }, z.View, rotations.Pairs, rotations.Coefficients)
}
