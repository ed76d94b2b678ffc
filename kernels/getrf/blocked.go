package getrf

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// blocked is a right-looking blocked LU of a matrix whose rows are contiguous, so that a swap moves whole cache lines.
// For each panel of columns [A₁₁; A₂₁], as in LAPACK's getrf:
//
//	P·[A₁₁; A₂₁] = [L₁₁; L₂₁]·U₁₁      factorPanel
//	U₁₂ = L₁₁⁻¹·A₁₂, after the swaps P    update
//	A₂₂ = A₂₂ − L₂₁·U₁₂                  update
type blocked struct {
	device.Stream
	a          device.Matrix
	rows, cols int
	// pivots counts each panel's rows from that panel's first row.
	pivots device.View
	// bf16x3Workspace, if set, makes the products use GemmBF16x3, which is faster and less exact than Gemm.
	bf16x3Workspace device.Buffer
}

// factorBlocked queues the factorization of f.lu, in panels of this width. The function that it returns fills f.pivots, after Sync.
func factorBlocked(x *op.Exec, f factors, width int, useBF16x3 bool) (finishPivots func() error) {
	b := blocked{Stream: x.Stream, a: f.lu, pivots: x.NewOf(array.Int32, len(f.pivots), 1)}
	defer x.Release(b.pivots)
	b.rows, b.cols = f.lu.Dims()
	if useBF16x3 {
		workspace := x.NewOf(array.Uint8, int(device.GemmBF16x3Workspace(x.DType, b.cols, b.rows, min(width, len(f.pivots)))), 1)
		defer x.Release(workspace)
		b.bf16x3Workspace = workspace.Buffer
	}
	b.factor(width)
	host := array.NewArray(array.NewSpec(array.Int32, len(f.pivots)))
	x.Download(host.Data, b.pivots)
	return func() error {
		for i, row := range array.Elements[int32](host.Data) {
			f.pivots[i] = i/width*width + int(row)
		}
		return checkPivots(x, f.pivots, b.rows)
	}
}

// factor looks one panel ahead. Factoring a panel is a chain of small steps that leaves most of the device idle, so it
// runs on a second queue while the main queue applies the previous panel to the rest of the matrix.
func (b blocked) factor(width int) {
	// The two queues cannot share one workspace.
	ahead := b
	ahead.bf16x3Workspace = nil
	var previous span.Span
	for {
		next := span.Of(previous.End, min(previous.End+width, b.pivots.Rows))
		ready := b.RecordEvent()
		b.UseQueue(device.LookAheadQueue)
		b.WaitEvent(ready)
		ahead.update(previous, next)
		ahead.factorPanel(next)
		factored := b.RecordEvent()

		b.UseQueue(device.MainQueue)
		b.update(previous, span.Of(next.End, b.cols))
		b.swapRows(previous, span.Of(0, previous.Start))
		b.WaitEvent(factored)
		if next.Len() == 0 {
			return
		}
		previous = next
	}
}

// block is the given rows and columns.
func (b blocked) block(rows, columns span.Span) device.Matrix {
	return span.Block(b.a, rows, columns)
}

// below is the given columns, from one row down.
func (b blocked) below(row int, columns span.Span) device.Matrix {
	return b.block(span.Of(row, b.rows), columns)
}

func (b blocked) pivotsOf(panel span.Span) device.View {
	return span.Entries(b.pivots, panel)
}

// factorPanel factors a panel in strips as wide as Getf2 takes.
func (b blocked) factorPanel(panel span.Span) {
	for strip := range panel.Split(device.Getf2Width(b.a.View.DType)) {
		b.Getf2(b.below(panel.Start, panel), strip.Start-panel.Start, b.pivotsOf(panel))
		b.subtractProduct(strip, span.Of(strip.End, panel.End))
	}
}

// update applies a factored panel to columns on its right.
func (b blocked) update(panel, columns span.Span) {
	if panel.Len() == 0 || columns.Len() == 0 {
		return
	}
	b.swapRows(panel, columns)
	b.TrsmRight(b.block(panel, panel).T(), device.StrictUpper, b.block(panel, columns).View)
	b.subtractProduct(panel, columns)
}

// swapRows makes a panel's row swaps in other columns.
func (b blocked) swapRows(panel, columns span.Span) {
	if columns.Len() > 0 {
		b.Laswp(b.below(panel.Start, columns), b.pivotsOf(panel))
	}
}

// subtractProduct sets A₂₂ = A₂₂ − L₂₁·U₁₂, for L₂₁ in the factored columns and A₂₂ in the others.
func (b blocked) subtractProduct(factored, columns span.Span) {
	// The views hold the transposes, so U comes first.
	a22, u12, l21 := b.below(factored.End, columns).View, b.block(factored, columns).View, b.below(factored.End, factored).View
	switch {
	case a22.Empty():
	case b.bf16x3Workspace != nil:
		b.GemmBF16x3(a22, u12, l21, b.bf16x3Workspace)
	default:
		b.Gemm(-1, u12.Matrix(), l21.Matrix(), 1, a22)
	}
}
