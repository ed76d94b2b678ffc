// Package trtri inverts a triangular matrix.
//
// It solves a·inverse = I by substitution, one block of columns at a time. A block needs only the part of a that lies
// at or beyond its own diagonal block, since the rest of its columns is zero. For a lower triangle:
//
//	⎡A₁₁  0 ⎤ ⎡X₁₁  0 ⎤   ⎡I 0⎤           ⎡X₁₁⎤       ⎡I⎤
//	⎣A₂₁ A₂₂⎦·⎣X₂₁ X₂₂⎦ = ⎣0 I⎦    so     ⎣X₂₁⎦ = a⁻¹·⎣0⎦    and    X₂₂ = A₂₂⁻¹·I
//
// cuSOLVER has a trtri, but it takes twice as long as even one Trsm on the whole identity.
//
// A probe is a random vector, or a product with one: the check compares the probes of an equation's two sides.
package trtri

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Ops declares trtri.
func Ops() op.Set {
	return op.Set{{
		Name:      "trtri",
		Summary:   "Invert a triangular matrix",
		Doc:       "Gives the inverse of a triangular `a`. Without `uplo`, the triangle is the one that is not zero.",
		Example:   `{"a": [[2, 0], [1, 4]]}`,
		Signature: "(n,n)->(n,n)",
		Operands:  []op.Operand{{Name: "a", Doc: "A triangular matrix.", Triangular: true}},
		Params:    op.Params{op.Uplo(), op.UnitDiagonal(), op.CheckCondition()},
		Outputs: []op.Output{
			{Name: "inverse", Doc: "The inverse, with zeros in the other triangle.", Triangle: knownTriangle},
			op.RCondOutput(),
		},
		DType:     op.PromoteToFloat(),
		Flops:     func(args op.Args) float64 { return math.Pow(float64(args.Dims["n"]), 3) / 3 },
		Workspace: workspace,
		Run:       run,
		Batched:   &op.Batched{Workspace: workspace, Run: run},
	}}
}

// knownTriangle is the one that uplo names. Without uplo it is not known until the values are seen.
func knownTriangle(args op.Args) array.Triangle { return array.Triangle(args.Text("uplo")) }

// workspace is the inverse and the check, and for a moment either a's diagonal or the columns whose norms are taken.
func workspace(args op.Args) int64 {
	n := args.Dims["n"]
	return args.Bytes(n, n) + max(args.Bytes(n), solve.NormsWorkspace(args)) + checkPlan(args).Bytes
}

// checkPlan plans the check of a·inverse = I, which makes a probe for each of the two matrices.
func checkPlan(args op.Args) check.Plan {
	n := args.Dims["n"]
	return check.NewPlan(args, n, n, n, n)
}

func run(x *op.Exec) error {
	part, err := validate.Triangle(x, "a")
	if err != nil {
		return err
	}
	a := solve.Triangle{Matrix: x.Input("a"), Part: part}
	inverse := invert(x, a)
	if _, err := validate.WarnOverflow(x, "the inverse", inverse.Matrix()); err != nil {
		return err
	}
	if x.Args.ChecksCondition() {
		if err := reportCondition(x, a, inverse); err != nil {
			return err
		}
	}
	// The right side is I, so its probe is the random vector c.X itself. The inverse is read in full, so its zeros are checked too.
	c := checkPlan(x.Args).Begin(x)
	return solve.Sides(a.Sides).Verify(c, "a·inverse = I", c.X, x.Return("inverse", inverse.Matrix()))
}

// blockWidth gives at most four blocks. More would save arithmetic, but leave each solve too few right sides to keep a GPU busy.
func blockWidth(n int) int { return max(1024, (n+3)/4) }

func invert(x *op.Exec, a solve.Triangle) device.View {
	n := x.Args.Dims["n"]
	inverse, isLower := x.Identity(n), a.Part&device.StrictLower != 0
	for first := 0; first < n; first += blockWidth(n) {
		width := min(blockWidth(n), n-first)
		top, height := 0, first+width
		if isLower {
			top, height = first, n-first
		}
		corner := solve.Triangle{Matrix: a.Matrix.Slice(top, top, height, height), Part: a.Part}
		corner.Solve(x, inverse.Slice(top, first, height, width))
	}
	// A solve may leave −0 in the other triangle, or NaN where it has overflowed.
	x.Fill(inverse, device.Full&^(a.Part|device.Diagonal), 0)
	return inverse
}

// reportCondition reports rcond = 1/(‖a‖₁·‖inverse‖₁). With the inverse at hand, that needs no estimate.
func reportCondition(x *op.Exec, a solve.Triangle, inverse device.View) error {
	norms, err := a.Norms(x)
	if err != nil {
		return err
	}
	if x.Batch != nil {
		solve.ReportConditions(x, norms, inverse)
		return nil
	}
	var inverseNorm float64
	x.Norm1(inverse, &inverseNorm)
	if err := x.Sync(); err != nil {
		return err
	}
	solve.ReportCondition(x, inverse.Rows, norms[0]*inverseNorm)
	return nil
}
