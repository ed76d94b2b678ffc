package getrf

import (
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// This file inverts a matrix: it factors a by LU, and solves a·inverse = I.
// A probe is a random vector, or a product with one: the check compares the probes of an equation's two sides.

func inv() op.Op {
	inverse := op.Output{Name: "inverse", Doc: "The inverse."}
	return op.Op{
		Name:      "inv",
		Summary:   "Invert a matrix",
		Doc:       "Gives the inverse of `a`, by LU with partial pivoting. Its `rcond` is exact, and costs next to nothing.",
		Example:   `{"a": [[1, 2], [4, 4]]}`,
		Signature: "(n,n)->(n,n)",
		Operands:  []op.Operand{{Name: "a", Doc: "A square matrix.", Use: op.Overwritten}},
		Params:    op.Params{op.CheckCondition(), op.ProductMethod()},
		Outputs:   slices.Concat([]op.Output{inverse}, op.DeterminantOutputs(), []op.Output{op.RCondOutput()}),
		DType:     op.PromoteToFloat(),
		Flops:     func(args op.Args) float64 { return factorFlops(args) + 2*math.Pow(float64(args.Dims["n"]), 3) },
		Workspace: func(args op.Args) int64 {
			return args.Bytes(args.Dims["n"]) + inverseWorkspace(args) + factorWorkspace(args)
		},
		EmulationBytes: emulationBytes,
		Run:            invert,
		Batched: &op.Batched{
			Workspace: func(args op.Args) int64 { return inverseWorkspace(args) + batchedFactorWorkspace(args) },
			Run:       invertBatch,
		},
	}
}

// inverseWorkspace is two matrices, as for the identity and its permutation, and the check.
func inverseWorkspace(args op.Args) int64 {
	n := args.Dims["n"]
	return args.Bytes(2, n, n) + inverseCheckPlan(args).Bytes
}

// inverseCheckPlan makes a probe for the inverse, and three for the factors.
func inverseCheckPlan(args op.Args) check.Plan {
	n := args.Dims["n"]
	return check.NewPlan(args, n, n, n, n, n, n)
}

func invert(x *op.Exec) error {
	n, norm := x.Args.Dims["n"], solve.NormIfWanted(x.Args)
	f, err := factorizeInvertible(x, norm)
	if err != nil {
		return err
	}
	inverse := f.solve(x, device.NoTrans, x.Identity(n))
	var inverseNorm float64
	if norm != nil {
		x.Norm1(inverse, &inverseNorm)
	}
	if _, err := validate.WarnOverflow(x, "the inverse", inverse.Matrix()); err != nil {
		return err
	}
	if norm != nil {
		solve.ReportCondition(x, n, *norm*inverseNorm)
	}
	return returnInverse(x, f, inverse)
}

func returnInverse(x *op.Exec, f factors, inverse device.View) error {
	// The right side is I, so its probe is the random vector c.X itself.
	c := inverseCheckPlan(x.Args).Begin(x)
	return f.sides(x, device.NoTrans).Verify(c, "a·inverse = I", c.X, x.Return("inverse", inverse.Matrix()))
}
