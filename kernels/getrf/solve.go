package getrf

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// This file solves a·x = b by LU. getrs is given the factors, and gesv computes them.

func getrs() op.Op {
	run := solve.Solver(solveWithFactors).Run
	return op.Op{
		Name:      "getrs",
		Summary:   "Solve with LU factors",
		Doc:       "Gives the `x` of op(a)·x = b, from the outputs of `getrf`.",
		Example:   `{"lu": [[4, 4], [0.25, 1]], "piv": [1, 1], "b": [5, 12]}`,
		Signature: "(n,n),(n),(n,k?)->(n,k?)",
		Operands: []op.Operand{
			{Name: "lu", Doc: "The packed factors of `a`."},
			{Name: "piv", Doc: "The pivots, counting from 0, in any dtype.", Use: op.OnHost, ValidateValues: validatePivots},
			solve.RightSides(),
		},
		Params:    op.Params{op.Trans("trans", "a")},
		Outputs:   []op.Output{solve.Solution()},
		DType:     op.PromoteToFloat(),
		Flops:     func(args op.Args) float64 { return 2 * solve.TriangleFlops(args) },
		Workspace: func(args op.Args) int64 { return solve.Workspace(args, args.Bytes(args.Dims["n"], args.Dims["k"]), 0) },
		Run:       run,
		Batched: &op.Batched{
			Workspace: func(args op.Args) int64 {
				return solve.BatchedWorkspace(args, array.Bytes(array.Int32, args.Dims["n"]))
			},
			Run: run,
		},
		Staged: stagedGetrs,
	}
}

func solveWithFactors(x *op.Exec, b device.View) (_ device.View, _ solve.Sides, err error) {
	f, trans := factors{lu: x.Input("lu")}, x.Args.Trans("trans")
	if x.Batch != nil {
		f.batchPivots = uploadBatchPivots(x)
	} else {
		f.pivots = make([]int, b.Rows)
		err = readPivots(f.pivots, x.HostInput("piv", 0))
	}
	if err == nil {
		err = validate.LU(x, "lu")
	}
	if err != nil {
		return b, nil, err
	}
	return f.solve(x, trans, b), f.sides(x, trans), nil
}

func validatePivots(piv array.Array) error { return readPivots(make([]int, piv.Len()), piv) }

// readPivots converts a caller's pivots, and refuses any that is out of range, which would be an illegal address on a GPU.
func readPivots(into []int, piv array.Array) error {
	for i := range into {
		v := piv.At(piv.Index(i, 0))
		if row := real(v); imag(v) == 0 && row >= 0 && row < float64(len(into)) && row == math.Trunc(row) {
			into[i] = int(row)
			continue
		}
		text := strconv.FormatFloat(real(v), 'g', -1, 64)
		if imag(v) != 0 {
			text = strconv.FormatComplex(v, 'g', -1, 128)
		}
		return problem.New(problem.BadPivots, "piv[%d] is %s, but a pivot is a whole number from 0 to %d", i, text, len(into)-1).
			In("piv").AtRow(i).WithHint("Pivots count from 0, as getrf and scipy.linalg.lu_factor give them. LAPACK's count from 1.")
	}
	return nil
}

func gesv() op.Op {
	return op.Op{
		Name:           "gesv",
		Summary:        "Solve a general system",
		Doc:            "Gives the `x` of (a + shift·I)·x = b, by LU with partial pivoting.",
		Example:        `{"a": [[1, 2], [4, 4]], "b": [5, 12]}`,
		Signature:      solve.Signature,
		Operands:       []op.Operand{{Name: "a", Doc: "A square matrix.", Use: op.Overwritten}, solve.RightSides()},
		Params:         op.Params{op.Shift(), op.CheckCondition(), op.ReportRCond(), op.Refine(), op.ProductMethod()},
		Outputs:        slices.Concat([]op.Output{solve.Solution()}, op.DeterminantOutputs(), []op.Output{op.RCondOutput()}),
		DType:          op.PromoteToFloat(),
		Flops:          func(args op.Args) float64 { return factorFlops(args) + 2*solve.TriangleFlops(args) },
		Workspace:      gesvWorkspace,
		EmulationBytes: emulationBytes,
		Run:            solve.Solver(factorAndSolve).Run,
		Batched:        &op.Batched{Workspace: batchedGesvWorkspace, Run: solve.Solver(factorAndSolveBatch).Run},
		Staged:         stagedGesv,
	}
}

func gesvWorkspace(args op.Args) int64 {
	temporary, kept := args.Bytes(args.Dims["n"], args.Dims["k"]), factorWorkspace(args)
	if triesRefinement(args) {
		temporary, kept = max(temporary, refinementWorkspace(args)), kept+refinementCheckPlan(args).Bytes
	}
	return solve.Workspace(args, temporary, kept)
}

func factorAndSolve(x *op.Exec, b device.View) (device.View, solve.Sides, error) {
	if triesRefinement(x.Args) {
		solution, sides, err := solveWithRefinement(x, b)
		why, gaveUp := errors.AsType[notRefined](err)
		if !gaveUp {
			return solution, sides, err
		}
		why.warn(x)
	}
	norm := solve.NormIfWanted(x.Args)
	f, err := factorizeInvertible(x, norm)
	if err != nil {
		return b, nil, err
	}
	return f.solve(x, device.NoTrans, b), f.sides(x, device.NoTrans), solve.EstimateCondition(x, f.triangles(), norm)
}

// factorizeInvertible factors the operand a, checks the factors, and refuses a zero pivot.
func factorizeInvertible(x *op.Exec, norm *float64) (factors, error) {
	f, info, err := factorize(x, norm)
	if err == nil {
		err = f.verify(x)
	}
	if err == nil && info > 0 {
		err = zeroPivot(x, info)
	}
	return f.factors, err
}
