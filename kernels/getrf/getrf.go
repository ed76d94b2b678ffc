// Package getrf is the LU factorization P·(a + shift·I) = L·U with partial pivoting, and the solves and the inverse that
// use it. recursive.go chooses among the algorithms. The files named streamed are the path for matrices that no device can hold.
//
// A probe is a random vector, or a product with one: the check compares the probes of an equation's two sides.
package getrf

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Ops declares getrf, getrs, gesv and inv.
func Ops() op.Set { return op.Set{getrf(), getrs(), gesv(), inv()} }

func getrf() op.Op {
	return op.Op{
		Name:    "getrf",
		Summary: "LU factorization with partial pivoting",
		Doc: "Factors a + shift·I, square or not, as `scipy.linalg.lu_factor` does. A singular matrix succeeds, with `info` " +
			"and the warning `singular`.",
		Example:   `{"a": [[1, 2], [4, 4]]}`,
		Signature: "(m,n)->(m,n),(p); p=min(m,n)",
		Operands:  []op.Operand{{Name: "a", Doc: "A matrix.", Use: op.Overwritten}},
		Params:    op.Params{op.Shift(), op.ProductMethod()},
		Outputs: append([]op.Output{
			{Name: "lu", Doc: "U, with L below its diagonal. L's own diagonal is all ones."},
			{Name: "piv", Doc: "Row i was swapped with row piv[i], counting from 0.", DType: array.Int32, OnHost: true},
		}, op.DeterminantOutputs()...),
		DType:          op.PromoteToFloat(),
		Validate:       requireInt32Rows,
		Flops:          factorFlops,
		Workspace:      getrfWorkspace,
		EmulationBytes: emulationBytes,
		Run:            runGetrf,
		Batched: &op.Batched{
			Applies:   func(args op.Args) bool { return args.Dims["m"] <= device.MaxBatchedOrder },
			Workspace: batchedFactorWorkspace,
			Run:       runBatchedGetrf,
		},
		Staged: stagedGetrf,
	}
}

func requireInt32Rows(args op.Args) error {
	if args.Dims["m"] > math.MaxInt32 && args.Dims["n"] > 0 {
		return problem.New(problem.TooLarge, "%s has more rows than int32 pivots can name", args.Describe("a")).In("a")
	}
	return nil
}

// factorFlops is 2n³/3 for a square matrix.
func factorFlops(args op.Args) float64 {
	m, n := args.Operands["a"].Dims()
	long, short := float64(max(m, n)), float64(min(m, n))
	return short * short * (long - short/3)
}

// factorWorkspace is the memory of factorize, beyond what it needs for a moment for a vector or a transposition.
func factorWorkspace(args op.Args) int64 {
	m, n := args.Operands["a"].Dims()
	return device.GetrfWorkspace(args.DType, m, n) + checkPlan(args).Bytes
}

func getrfWorkspace(args op.Args) int64 {
	m, n := args.Dims["m"], args.Dims["n"]
	temporary := max(args.TransposeBytes(m, n), args.Bytes(min(m, n)))
	if args.Verifies() && n > 0 {
		// The check permutes the rows of a probe.
		temporary = max(temporary, array.Bytes(array.Int32, m))
	}
	return temporary + factorWorkspace(args)
}

// checkPlan plans the check of L·U = P·a, which makes a probe for each of a, P, U and L.
func checkPlan(args op.Args) check.Plan {
	m, n := args.Operands["a"].Dims()
	return check.NewPlan(args, m, n, m, m, min(m, n), m)
}

func runGetrf(x *op.Exec) error {
	f, info, err := factorize(x, nil)
	if err != nil {
		return err
	}
	reportPivots(x, f.factors, info)
	return f.verify(x)
}

// reportPivots sets the output piv, and warns of a zero pivot.
func reportPivots(x *op.Exec, f factors, info int) {
	if info > 0 {
		x.Warn(api.WarnSingular, "%s", zeroPivot(x, info))
	}
	for i, piv := 0, array.Elements[int32](x.HostOutput("piv").Data); i < len(piv); i++ {
		piv[i] = int32(f.pivots[i])
	}
}

// factorization is factors that have yet to be verified.
type factorization struct {
	factors
	check *check.Check
	// ofA is the check's probe of a + shift·I, taken before that was overwritten, and ofLU is that of L·U.
	ofA, ofLU device.View
}

func (f factorization) verify(x *op.Exec) error {
	e := check.Equation{Text: "L·U = P·a", Terms: len(f.pivots), MayOverflow: check.AlwaysMayOverflow}
	if f.check.Active() {
		e.Expected, e.Actual = f.check.NewProbe(f.ofA.Rows), f.ofLU
		f.permuteInto(x, e.Expected, f.ofA, false)
	}
	return f.check.Verify(e)
}

// factorize validates the operand a and factors it in place. info is the place of the first zero pivot, from 1, or 0 if
// there is none. If norm is not nil, it receives the 1-norm of a + shift·I.
func factorize(x *op.Exec, norm *float64) (f factorization, info int, err error) {
	scan, err := validate.Finite(x, "a", device.Full)
	if err == nil {
		err = validate.Shift(x, "a")
	}
	if err != nil {
		return f, 0, err
	}
	shift := x.Args.Shift()
	f.check = checkPlan(x.Args).Begin(x)
	f.ofA = f.check.Multiply(f.check.X, check.Shifted(x.Input("a"), shift))

	var finishPivots func() error
	f.factors, finishPivots = queueLU(x, x.Input("a"), options{shift: shift, norm: norm})
	// All that needs no pivots is queued while the device factors. Only getrf has an output lu.
	f.lu = x.Return("lu", f.lu)
	f.ofLU = f.triangles().Multiply(f.check, f.check.X)
	diagonal := x.DownloadDiagonal(f.lu.View)
	// WarnOverflow waits for the stream, so the pivots and the diagonal are there after it.
	largest, err := validate.WarnOverflow(x, "the factorization", f.lu)
	if err == nil {
		err = finishPivots()
	}
	if err == nil {
		err = warnOfGrowth(x, f.lu, scan.MaxAbs+cmplx.Abs(shift), largest)
	}
	if err != nil {
		return f, 0, err
	}
	return f, reportDiagonal(x, f.factors, diagonal), nil
}

// reportDiagonal sets info and the determinant, and returns info. That is taken from U's diagonal, not from the library, since the
// diagonal is what a solve will divide by.
func reportDiagonal(x *op.Exec, f factors, diagonal array.Array) (info int) {
	info = validate.FirstZero(diagonal)
	x.Scalars.Info = &info
	if rows, cols := f.lu.Dims(); rows == cols {
		determinant(diagonal, f.pivots).Report(x)
	}
	return info
}

// maxGrowth is how much larger than a's entries those of U may become before half of the digits are lost.
func maxGrowth(dtype array.DType) float64 { return 1 / math.Sqrt(dtype.Eps()) }

// warnOfGrowth warns if elimination was unstable. The check cannot see that, since it measures errors against the
// factors. before is the largest magnitude in a, and after the largest in L and U.
func warnOfGrowth(x *op.Exec, lu device.Matrix, before, after float64) error {
	if after <= before*maxGrowth(x.DType) {
		return nil
	}
	// The largest may have been in L, whose entries do not scale with the matrix.
	var u device.ScanResult
	x.Scan(lu, device.Upper, &u)
	err := x.Sync()
	if err == nil {
		warnIfUnstable(x, before, u.MaxAbs)
	}
	return err
}

// warnIfUnstable is warnOfGrowth, given the largest magnitudes in a and in U.
func warnIfUnstable(x *op.Exec, ofA, ofU float64) {
	if ofU > ofA*maxGrowth(x.DType) {
		x.Warn(api.WarnUnstable, "elimination made the entries of %s grow %.3g times, and its rounding errors with them",
			x.Args.Describe("a"), ofU/ofA)
	}
}

// determinant is the product of U's diagonal, with a change of sign for each row swap.
func determinant[Row int | int32](diagonal array.Array, pivots []Row) solve.Determinant {
	d := solve.NewDeterminant()
	for i, row := range pivots {
		if int(row) == i {
			d.Multiply(diagonal.At(i))
		} else {
			d.Multiply(-diagonal.At(i))
		}
	}
	return d
}

func zeroPivot(x *op.Exec, info int) *problem.Problem {
	return problem.New(problem.Singular, "the pivot U[%d,%d] of %s is exactly zero", info-1, info-1, x.Args.Describe("a")).
		In("a").WithInfo(info).WithHint("The matrix has no inverse. With gesv, a small shift makes it invertible.")
}
