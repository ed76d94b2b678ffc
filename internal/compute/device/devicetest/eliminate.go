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

func (s *stream) Eliminate(panel device.Matrix, first int, pivots device.View) {
	requireRowMajor(panel)
	if rows, cols := panel.Dims(); cols > rows || first >= cols || pivots.Rows != cols {
		panic("Eliminate: the strip or the pivots do not fit the panel")
	}
	s.later("Eliminate", func() { s.inner.Eliminate(panel, first, pivots) }, panel.View, pivots)
}

func (s *stream) SwapRows(a device.Matrix, pivots device.View) {
	requireRowMajor(a)
	s.later("SwapRows", func() { s.inner.SwapRows(a, pivots) }, a.View, pivots)
}

func (s *stream) Substitute(l, b device.Matrix) {
	requireRowMajor(l, b)
	s.later("Substitute", func() { s.inner.Substitute(l, b) }, l.View, b.View)
}
