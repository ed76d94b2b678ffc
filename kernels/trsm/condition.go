package trsm

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/solve"
)

// panelWidth is how many columns are copied at a time to take their norms. A member of a batch fits in one panel.
const panelWidth = device.MaxBatchedOrder

// checkCondition reports rcond = 1/(‖t‖₁·‖t⁻¹‖₁), as LAPACK's trcon does.
func checkCondition(x *op.Exec, t solve.Triangle) error {
	n := t.Matrix.View.Rows
	if x.Batch != nil {
		whole := columns(x, t, 0, n)
		norms := x.Batch.Measured(whole.Matrix(), device.OneNorm)
		x.Release(whole)
		inverse := solve.Identity(x, n)
		t.Solve(x, inverse)
		solve.WatchConditions(x, norms, inverse)
		return nil
	}
	norms := make([]float64, n/panelWidth+1)
	for first := 0; first < n; first += panelWidth {
		panel := columns(x, t, first, min(panelWidth, n-first))
		x.Norm1(panel, &norms[first/panelWidth])
		x.Release(panel)
	}
	if err := x.Sync(); err != nil {
		return err
	}
	return solve.EstimateCondition(x, t, new(slices.Max(norms)))
}

// columns copies count columns of a triangle, with the zeros and ones that it implies. Rows that are all zero are left out.
func columns(x *op.Exec, t solve.Triangle, first, count int) device.View {
	top, bottom := 0, first+count
	if t.Part&device.StrictLower != 0 {
		top, bottom = first, t.Matrix.View.Rows
	}
	panel := x.Duplicate(t.Matrix.Slice(top, first, bottom-top, count))
	square := panel.Slice(first-top, 0, count, count)
	x.Fill(square, device.Full&^t.Part, 0)
	if t.Part&device.Diagonal == 0 {
		x.Fill(square, device.Diagonal, 1)
	}
	return panel
}
