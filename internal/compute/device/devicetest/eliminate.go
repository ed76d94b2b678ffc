package devicetest

import (
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (s *stream) PanelWidth(rows, cols int) int {
	return s.inner.PanelWidth(rows, cols)
}

func requireRowMajor(matrices ...device.Matrix) {
	for _, m := range matrices {
		if m.Trans != device.Transpose {
			panic("elimination needs transposed views")
		}
	}
}

func (s *stream) Getf2(panel device.Matrix, first int, pivots device.View) {
	requireRowMajor(panel)
	if rows, cols := panel.Dims(); cols > rows || first >= cols || pivots.Rows != cols {
		panic("Getf2: the strip or the pivots do not fit the panel")
	}
	s.later("Getf2", func() { s.inner.Getf2(panel, first, pivots) }, panel.View, pivots)
}

func (s *stream) Laswp(a device.Matrix, pivots device.View) {
	requireRowMajor(a)
	s.later("Laswp", func() { s.inner.Laswp(a, pivots) }, a.View, pivots)
}

func (s *stream) TrsmUnitLower(l, b device.Matrix) {
	requireRowMajor(l, b)
	s.later("TrsmUnitLower", func() { s.inner.TrsmUnitLower(l, b) }, l.View, b.View)
}
