package potrf

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
)

// This file is the fast path of potrf and posv for a batch of small matrices. A member that is not positive definite is
// only marked for retry here, and gets its error when it runs by itself.

func batchedFactorWorkspace(args op.Args) int64 {
	n := args.Dims["n"]
	return args.Bytes(n, n) + checkPlan(args).Bytes
}

// factorBatch factors each member of the operand a into factor, zeros included, and checks it.
func factorBatch(x *op.Exec, factor device.Matrix) (solve.Factors, error) {
	part, toLower, err := validateA(x)
	if err != nil {
		return solve.Factors{}, err
	}
	work := x.New(factor.Dims())
	x.Batch.Potrf(factor.Apply(toLower), x.Input("a").Apply(toLower), real(x.Args.Shift()), work)
	x.Release(work)
	// Whatever goes wrong in a row of L makes that row's diagonal entry NaN or Inf.
	largest := x.Batch.Reduced(factor.View.Diagonal().Matrix(), device.Reduction(device.Full))
	x.Batch.Require(func(i int) bool { return largest[i] <= math.MaxFloat64 })
	solve.ReportDeterminants(x, factor.View, func(_ int, diagonal array.Array) solve.Determinant { return determinant(diagonal) })

	c, factors := checkPlan(x.Args).Begin(x), product(solve.Triangle{Matrix: factor, Part: part})
	// The check multiplies a + shift·I and L·Lᴴ by the random vector c.X. One factor is read in full, to check its zeros too.
	withZeros := factors
	withZeros.Right.Part = device.Full
	return factors, c.Verify(check.Equation{Expected: probeOfA(x, c, part), Actual: withZeros.Multiply(c, c.X)})
}

func runBatchedPotrf(x *op.Exec) error {
	n := x.Args.Dims["n"]
	_, err := factorBatch(x, x.NewOutput("factor", n, n))
	return err
}

func batchedPosvWorkspace(args op.Args) int64 {
	n := args.Dims["n"]
	return solve.BatchedWorkspace(args, args.Bytes(n, n)+batchedFactorWorkspace(args))
}

func factorAndSolveBatch(x *op.Exec, b device.View) (device.View, solve.Sides, error) {
	n := x.Args.Dims["n"]
	factors, err := factorBatch(x, x.New(n, n).Matrix())
	if err != nil {
		return b, nil, err
	}
	if x.Args.ChecksCondition() {
		// The operand may have only one triangle, but the factors' product is a + shift·I with both.
		whole := x.New(n, n)
		x.Gemm(1, factors.Left.Matrix, factors.Right.Matrix, 0, whole)
		norms := x.Batch.Reduced(whole.Matrix(), device.OneNorm)
		x.Release(whole)
		solve.InvertForConditions(x, factors, norms)
	}
	factors.Solve(x, b)
	return b, factors.Sides, nil
}
