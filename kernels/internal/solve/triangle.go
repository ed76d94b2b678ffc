package solve

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// Triangle is a triangular matrix: the given part of Matrix, and zeros elsewhere. If the part lacks Diagonal, the
// diagonal is all ones.
type Triangle struct {
	Matrix device.Matrix
	Part   device.Part
}

// Apply transposes or conjugates the triangle.
func (t Triangle) Apply(trans device.Trans) Triangle {
	if trans&device.Transpose != 0 {
		t.Part = t.Part.T()
	}
	return Triangle{t.Matrix.Apply(trans), t.Part}
}

// Solve overwrites b with t⁻¹·b.
func (t Triangle) Solve(x *op.Exec, b device.View) {
	if t.Matrix.Trans != device.Conjugate {
		x.Trsm(t.Matrix, t.Part, b)
		return
	}
	// BLAS cannot conjugate without transposing, but conj(t)·x = b is the same as t·conj(x) = conj(b).
	x.Conjugate(b)
	x.Trsm(t.Matrix.View.Matrix(), t.Part, b)
	x.Conjugate(b)
}

// Term is the triangle as a factor in a check, which multiplies it by a probe: a random vector, or a product with one.
func (t Triangle) Term() device.Term {
	term := device.Term{Matrix: t.Matrix, Part: t.Part, Scale: 1}
	if t.Part&device.Diagonal == 0 {
		term.Shift = 1
	}
	return term
}

// Sides takes the probes of b and of the solution, and gives those of the two sides of t·x = b.
func (t Triangle) Sides(c *check.Check, b, solution device.View) (expected, actual device.View) {
	return b, c.Multiply(solution, t.Term())
}

// Columns copies count columns of the triangle, with the zeros and ones that it implies. It leaves out the rows in
// which all of those columns are zero.
func (t Triangle) Columns(x *op.Exec, first, count int) device.View {
	top, bottom := 0, first+count
	if t.Part&device.StrictLower != 0 {
		top, bottom = first, t.Order()
	}
	panel := x.Duplicate(t.Matrix.Slice(top, first, bottom-top, count))
	square := panel.Slice(first-top, 0, count, count)
	x.Fill(square, device.Full&^t.Part, 0)
	if t.Part&device.Diagonal == 0 {
		x.Fill(square, device.Diagonal, 1)
	}
	return panel
}

// normPanelWidth is how many columns Norms copies at a time. A member of a batch fits in one panel.
const normPanelWidth = device.MaxBatchedOrder

// NormsWorkspace is the memory that Norms takes for a moment, or 0 if the call does not check the condition.
func NormsWorkspace(args op.Args) int64 {
	if n := args.Dims["n"]; args.ChecksCondition() {
		return args.Bytes(n, min(n, normPanelWidth))
	}
	return 0
}

// Norms gives the triangle's 1-norm: one value, or one for each member of a batch. In a batch, they are there after Sync.
func (t Triangle) Norms(x *op.Exec) ([]float64, error) {
	n := t.Order()
	if x.Batch != nil {
		whole := t.Columns(x, 0, n)
		defer x.Release(whole)
		return x.Batch.Reduced(whole.Matrix(), device.OneNorm), nil
	}
	norms := make([]float64, n/normPanelWidth+1)
	for first := 0; first < n; first += normPanelWidth {
		panel := t.Columns(x, first, min(normPanelWidth, n-first))
		x.Norm1(panel, &norms[first/normPanelWidth])
		x.Release(panel)
	}
	err := x.Sync()
	return []float64{slices.Max(norms)}, err
}

// Factors is a matrix given as the product Left·Right.
type Factors struct{ Left, Right Triangle }

// Apply transposes or conjugates the product.
func (f Factors) Apply(trans device.Trans) Factors {
	if trans&device.Transpose != 0 {
		f.Left, f.Right = f.Right, f.Left
	}
	return Factors{f.Left.Apply(trans), f.Right.Apply(trans)}
}

// Solve overwrites b with (Left·Right)⁻¹·b.
func (f Factors) Solve(x *op.Exec, b device.View) {
	f.Left.Solve(x, b)
	f.Right.Solve(x, b)
}

// Multiply returns Left·Right·probe.
func (f Factors) Multiply(c *check.Check, probe device.View) device.View {
	return c.Multiply(probe, f.Left.Term(), f.Right.Term())
}

// Sides is Triangle.Sides for Left·Right·x = b.
func (f Factors) Sides(c *check.Check, b, solution device.View) (expected, actual device.View) {
	return b, f.Multiply(c, solution)
}
