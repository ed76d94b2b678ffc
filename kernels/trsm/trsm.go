// Package trsm solves op(a)·x = b for a triangular a, by substitution.
package trsm

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Ops declares trsm.
func Ops() op.Set {
	run := solve.Solver(substitute).Run
	return op.Set{{
		Name:      "trsm",
		Summary:   "Solve a triangular system",
		Doc:       "Gives the `x` of op(a)·x = b. Without `uplo`, the triangle is the one that is not zero.",
		Example:   `{"a": [[2, 0], [1, 3]], "b": [2, 7]}`,
		Signature: solve.Signature,
		Operands:  []op.Operand{{Name: "a", Doc: "A triangular matrix.", Triangular: true}, solve.RightSides()},
		Params: op.Params{
			op.Uplo(), op.Trans("trans", "a"), op.UnitDiagonal(),
			// The estimate takes five times as long as a solve with one right side.
			op.CheckCondition().WithDefault(false), op.ReportRCond(),
		},
		Outputs:   []op.Output{solve.Solution(), op.RCondOutput()},
		DType:     op.PromoteToFloat(),
		Flops:     solve.TriangleFlops,
		Workspace: func(args op.Args) int64 { return solve.Workspace(args, solve.NormsWorkspace(args), 0) },
		Run:       run,
		Batched: &op.Batched{
			Workspace: func(args op.Args) int64 { return solve.BatchedWorkspace(args, solve.NormsWorkspace(args)) },
			Run:       run,
		},
	}}
}

func substitute(x *op.Exec, b device.View) (device.View, solve.Sides, error) {
	part, err := validate.Triangle(x, "a")
	if err != nil {
		return b, nil, err
	}
	triangle := solve.Triangle{Matrix: x.Input("a"), Part: part}.Apply(x.Args.Trans("trans"))
	triangle.Solve(x, b)
	if x.Args.ChecksCondition() {
		err = checkCondition(x, triangle)
	}
	return b, triangle.Sides, err
}

// checkCondition reports rcond = 1/(‖t‖₁·‖t⁻¹‖₁), as LAPACK's trcon does.
func checkCondition(x *op.Exec, t solve.Triangle) error {
	norms, err := t.Norms(x)
	if err != nil {
		return err
	}
	if x.Batch != nil {
		solve.InvertForConditions(x, t, norms)
		return nil
	}
	return solve.EstimateCondition(x, t, &norms[0])
}
