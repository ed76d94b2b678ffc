package potrf

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// This file solves a·x = b by Cholesky: L·y = b, and then Lᴴ·x = y. potrs is given the factor, and posv computes it.

func potrs() op.Op {
	run := solve.Solver(solveWithFactor).Run
	return op.Op{
		Name:      "potrs",
		Summary:   "Solve with a Cholesky factor",
		Doc:       "Gives the `x` of a·x = b, from the factor of `a`. Without `uplo`, the factor's triangle is the one that is not zero.",
		Example:   `{"factor": [[2, 0], [1, 3]], "b": [8, 22]}`,
		Signature: solve.Signature,
		Operands:  []op.Operand{{Name: "factor", Doc: "L or U, as `potrf` gives it.", Triangular: true}, solve.RightSides()},
		Params:    op.Params{op.Uplo()},
		Outputs:   []op.Output{solve.Solution()},
		DType:     op.PromoteToFloat(),
		Flops:     func(args op.Args) float64 { return 2 * solve.TriangleFlops(args) },
		Workspace: func(args op.Args) int64 { return solve.Workspace(args, 0, 0) },
		Run:       run,
		Batched:   &op.Batched{Workspace: func(args op.Args) int64 { return solve.BatchedWorkspace(args, 0) }, Run: run},
		Staged:    stagedPotrs,
	}
}

func solveWithFactor(x *op.Exec, b device.View) (device.View, solve.Sides, error) {
	part, err := validate.Triangle(x, "factor")
	if err != nil {
		return b, nil, err
	}
	factors := product(solve.Triangle{Matrix: x.Input("factor"), Part: part})
	factors.Solve(x, b)
	return b, factors.Sides, nil
}

func posv() op.Op {
	return op.Op{
		Name:           "posv",
		Summary:        "Solve a positive definite system",
		Doc:            "Gives the `x` of (a + shift·I)·x = b, by Cholesky. It reads `a` as `potrf` does.",
		Example:        `{"a": [[4, 2], [2, 10]], "b": [8, 22]}`,
		Signature:      solve.Signature,
		Operands:       []op.Operand{positiveDefinite(), solve.RightSides()},
		Params:         op.Params{op.Uplo(), op.Shift(), op.CheckCondition(), op.ReportRCond(), op.ProductMethod()},
		Outputs:        slices.Concat([]op.Output{solve.Solution()}, op.DeterminantOutputs(), []op.Output{op.RCondOutput()}),
		DType:          op.PromoteToFloat(),
		Validate:       requireRealShift,
		Flops:          func(args op.Args) float64 { return factorFlops(args) + 2*solve.TriangleFlops(args) },
		Workspace:      func(args op.Args) int64 { return solve.Workspace(args, 0, factorWorkspace(args)) },
		EmulationBytes: emulationBytes,
		Run:            solve.Solver(factorAndSolve).Run,
		Batched:        &op.Batched{Workspace: batchedPosvWorkspace, Run: solve.Solver(factorAndSolveBatch).Run},
		Staged:         stagedPosv,
	}
}

func factorAndSolve(x *op.Exec, b device.View) (device.View, solve.Sides, error) {
	norm := solve.NormIfWanted(x.Args)
	f, err := factorize(x, norm)
	if err != nil {
		return b, nil, err
	}
	factors := product(f.Triangle)
	factors.Solve(x, b)
	if err := f.verify(x, factors); err != nil {
		return b, nil, err
	}
	return b, factors.Sides, solve.EstimateCondition(x, factors, norm)
}
