package getrf

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// method is how a matrix is to be factored.
type method struct {
	shift complex128
	// norm, if not nil, receives the 1-norm of a + shift·I.
	norm *float64
	// rough is for factors that only have to be good enough for refinement.
	rough bool
}

// decompose consumes a and factors a + shift·I in whichever of two ways the device does faster. The pivots
// may be used once the stream has been waited for and accept has passed them.
func (m method) decompose(x *op.Exec, a device.Matrix) (f factors, accept func() error) {
	rows, cols := a.Dims()
	width := x.PanelWidth(rows, cols)
	// Getrf and Norm1 read columns.
	if width == 0 || m.norm != nil {
		a = x.ColumnMajor(a).Matrix()
	}
	if m.shift != 0 {
		x.AddDiagonal(a.View, m.shift, false)
	}
	if m.norm != nil {
		x.Norm1(a.View, m.norm)
	}

	f = factors{lu: a, pivots: make([]int, min(rows, cols))}
	if width == 0 {
		return f, factorRecursively(x, a.View, f.pivots)
	}
	f.lu = x.ColumnMajor(a.T()).Matrix().T()
	countFromTop := factorBlocked(x, f, width, m.rough)
	return f, func() error {
		countFromTop()
		return checkPivots(x, f.pivots, rows)
	}
}

// checkPivots refuses pivots that no LU can give. Using one could be an illegal address.
func checkPivots(x *op.Exec, pivots []int, rows int) error {
	for i, row := range pivots {
		if row < i || row >= rows {
			return problem.New(problem.DeviceError, "the device's getrf swapped row %d with row %d of %s", i, row, x.Args.Describe("a"))
		}
	}
	return nil
}
