package getrf

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// This file is the fast path of getrf, getrs, gesv and inv for a batch of small matrices. A member that is singular, not
// finite or unstable is only marked for retry here, and gets its error or warning when it runs by itself.

// batchedFactorWorkspace is the memory of factorBatch for one member.
func batchedFactorWorkspace(args op.Args) int64 {
	m, n := args.Operands["a"].Dims()
	return args.Bytes(m, n) + array.Bytes(array.Int32, min(m, n)) + checkPlan(args).Bytes
}

// factorBatch factors each member of the operand a into lu, and checks it.
func factorBatch(x *op.Exec, lu device.Matrix) (factors, error) {
	a, shift := x.Input("a"), x.Args.Shift()
	m, n := a.Dims()
	f := factorization{factors: factors{lu: lu, batchPivots: x.NewOf(array.Int32, min(m, n), 1)}}
	work, growth := x.New(m, n), make([]float64, x.Batch.Count)
	x.Batch.Getrf(lu, a, shift, f.batchPivots, work, growth)
	x.Release(work)
	// growth is known only to within a factor of 2.
	limit := maxGrowth(x.DType) / 2
	x.Batch.Require(func(i int) bool { return growth[i] <= limit })

	piv, pivotCount := x.HostOutput("piv").Data, min(m, n)*x.Batch.Count
	if piv == nil && solve.WantsDeterminant(x) {
		piv = make([]byte, array.Bytes(array.Int32, pivotCount))
	}
	if piv != nil {
		x.Download(piv, device.NewView(f.batchPivots.Buffer, array.Int32, pivotCount, 1))
	}
	solve.ReportDeterminants(x, lu.View, func(i int, diagonal array.Array) solve.Determinant {
		return determinant(diagonal, array.Elements[int32](piv)[i*n:][:n])
	})

	// The check multiplies a + shift·I and L·U by the same random vector, and compares the products.
	f.check = checkPlan(x.Args).Begin(x)
	f.ofA = f.check.Multiply(f.check.X, check.Shifted(a, shift))
	f.ofLU = f.triangles().Multiply(f.check, f.check.X)
	return f.factors, f.verify(x)
}

func runBatchedGetrf(x *op.Exec) error {
	_, err := factorBatch(x, x.NewOutput("lu", x.Args.Dims["m"], x.Args.Dims["n"]))
	return err
}

// uploadBatchPivots copies getrs's operand piv to the device. A bad pivot is left as 0, which is safe, and its member is retried.
func uploadBatchPivots(x *op.Exec) device.View {
	n := x.Args.Dims["n"]
	pivots := make([]int, x.Batch.Count*n)
	for i := range x.Batch.Count {
		if readPivots(pivots[i*n:][:n], x.HostInput("piv", i)) != nil {
			x.Batch.MarkForRetry(i)
		}
	}
	return x.UploadIndices(pivots)
}

// normsOfA is the 1-norm of each member of a + shift·I. With a shift, it needs a temporary copy of a.
func normsOfA(x *op.Exec) []float64 {
	if x.Args.Shift() == 0 {
		return x.Batch.Reduced(x.Input("a"), device.OneNorm)
	}
	shifted := x.Duplicate(x.Input("a"))
	defer x.Release(shifted)
	x.AddDiagonal(shifted, x.Args.Shift(), false)
	return x.Batch.Reduced(shifted.Matrix(), device.OneNorm)
}

func batchedGesvWorkspace(args op.Args) int64 {
	n := args.Dims["n"]
	return solve.BatchedWorkspace(args, args.Bytes(n, n)+batchedFactorWorkspace(args))
}

func factorAndSolveBatch(x *op.Exec, b device.View) (device.View, solve.Sides, error) {
	if x.Args.Refines() {
		notRefined("that is faster for a batch of small matrices").warn(x)
	}
	f, err := factorBatch(x, x.New(b.Rows, b.Rows).Matrix().T())
	if err != nil {
		return b, nil, err
	}
	if x.Args.ChecksCondition() {
		// Row swaps do not change the 1-norm of an inverse.
		solve.InvertForConditions(x, f.triangles(), normsOfA(x))
	}
	return f.solve(x, device.NoTrans, b), f.sides(x, device.NoTrans), nil
}

func invertBatch(x *op.Exec) error {
	n := x.Args.Dims["n"]
	f, err := factorBatch(x, x.New(n, n).Matrix().T())
	if err != nil {
		return err
	}
	inverse := f.solve(x, device.NoTrans, x.Identity(n))
	if x.Args.ChecksCondition() {
		solve.ReportConditions(x, normsOfA(x), inverse)
	} else if _, err := validate.WarnOverflow(x, "the inverse", inverse.Matrix()); err != nil {
		return err
	}
	return returnInverse(x, f, inverse)
}
