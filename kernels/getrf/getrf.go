// Package getrf is the LU factorization P·(a + shift·I) = L·U with partial pivoting, in 2n³/3 operations for a square
// matrix, and the solves and the inverse that use it.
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

// Ops returns getrf, getrs, gesv and inv.
func Ops() op.Set {
	return op.Set{
		{
			Name: "getrf", Operands: []string{"a"}, Required: 1, Outputs: []string{"lu", "piv"}, Plan: planGetrf,
			Params: []op.Param{op.Shift()}, Findings: op.FactorFindings(),
		},
		{
			Name: "getrs", Operands: []string{"lu", "piv", "b"}, Required: 3, Outputs: []string{"x"}, Plan: planGetrs,
			Params: []op.Param{op.Trans("trans")}, Stacked: stackedPivots,
		},
		{
			Name: "gesv", Operands: []string{"a", "b"}, Required: 2, Outputs: []string{"x"}, Plan: planGesv,
			Params: []op.Param{op.Shift(), op.CheckCondition(), op.ReportRCond(), op.Refine()}, Findings: op.SolverFindings(),
		},
		{
			Name: "inv", Operands: []string{"a"}, Required: 1, Outputs: []string{"inverse"}, Plan: planInv,
			Params: []op.Param{op.CheckCondition()}, Findings: op.SolverFindings(),
		},
	}
}

func factorFlops(m, n int) float64 {
	long, short := float64(max(m, n)), float64(min(m, n))
	return short * short * (long - short/3)
}

func planGetrf(args op.Args) (*op.Plan, error) {
	if len(args.Operands["a"].Shape) != 2 {
		return nil, args.Mismatch("a", "must be a matrix")
	}
	m, n := args.Operands["a"].Dims()
	if m > math.MaxInt32 && n > 0 {
		return nil, problem.New(problem.TooLarge, "%s has more rows than int32 pivots can name", args.Describe("a")).In("a")
	}
	dtype, err := args.DType("a", "shift")
	if err != nil {
		return nil, err
	}
	steps := min(m, n)
	return &op.Plan{
		DType: dtype, Reads: []string{"a"}, Consumes: []string{"a"}, Flops: op.Flops(dtype, factorFlops(m, n)),
		Outputs:  []array.Spec{array.NewSpec(dtype, m, n), array.NewSpec(array.Int32, steps)},
		Scratch:  max(op.LayoutBytes(dtype, m, n), array.Bytes(dtype, steps), orderBytes(args, m, n)) + audit(args).Bytes,
		Together: getrfTogether(args, dtype),
		Run: func(x *op.Exec) error {
			f, info, err := factorize(x, nil, true)
			if err != nil {
				return err
			}
			if info > 0 {
				x.Warn(api.WarnSingular, "%s", zeroPivot(x, info))
			}
			swaps := array.Elements[int32](x.HostOutput(1))
			for i, row := range f.pivots {
				swaps[i] = int32(row)
			}
			return f.judge(x)
		},
	}, nil
}

// audit plans the check of a factorization.
func audit(args op.Args) check.Plan {
	m, n := args.Operands["a"].Dims()
	return check.NewPlan(args, m, n, m, m, min(m, n), m)
}

// orderBytes is the memory of the rows' order, for a check that has to permute them.
func orderBytes(args op.Args, m, n int) int64 {
	if !args.Verifies() || n == 0 {
		return 0
	}
	return array.Bytes(array.Int32, m)
}

// attempt is a factorization that has yet to be checked. given is the probe of a + shift·I, from before it was overwritten,
// and found that of L·U.
type attempt struct {
	factors
	check        *check.Check
	given, found device.View
}

func (f attempt) judge(x *op.Exec) error {
	claim := check.Claim{Text: "L·U = P·a", Terms: len(f.pivots), MayOverflow: check.Always}
	if f.check.Active() {
		claim.Given, claim.Found = f.check.Zero(f.given.Rows), f.found
		f.gather(x, claim.Given, f.given, false)
	}
	return f.check.Judge(claim)
}

// factorize screens and factors the operand a. info is the place of the first zero pivot, from 1, or 0 if there is
// none. If norm is not nil, it receives the 1-norm of a + shift·I. If returned, the factors are the first output.
func factorize(x *op.Exec, norm *float64, returned bool) (f attempt, info int, err error) {
	shift := x.Args.Scalar("shift", 0)
	survey, err := validate.Finite(x, "a", device.Full)
	if err == nil {
		err = validate.Shift(x, "a", shift)
	}
	if err != nil {
		return f, 0, err
	}
	f.check = audit(x.Args).Begin(x)
	f.given = f.check.Times(f.check.X, device.Term{Matrix: x.Input("a"), Part: device.Full, Shift: shift, Scale: 1})
	var accept func() error
	// All that needs no pivots is queued while the device factors.
	if f.factors, accept = (method{shift: shift, norm: norm}).decompose(x, x.Input("a")); returned {
		f.lu = x.Return(0, f.lu)
	}
	f.found = f.triangles().Times(f.check, f.check.X)
	rows, cols := f.lu.Dims()
	diagonal := x.Diagonal(f.lu.View)
	// Overflow waits for the stream, so the pivots and the diagonal are there after it.
	largest, err := validate.Overflow(x, "the factorization", f.lu)
	if err == nil {
		err = accept()
	}
	if err == nil {
		err = watchGrowth(x, f.lu, survey.MaxAbs+cmplx.Abs(shift), largest)
	}
	if err != nil {
		return f, 0, err
	}

	// The diagonal is what a solve divides by, so it has the last word on info.
	info = validate.FirstZero(diagonal)
	x.Findings.Info = &info
	if rows == cols {
		determinant(diagonal, f.pivots).Report(x)
	}
	return f, info, nil
}

// watchGrowth warns if U has entries so much larger than the matrix's that half of the digits are lost. The check
// cannot, since it measures errors against the factors.
func watchGrowth(x *op.Exec, lu device.Matrix, before, after float64) error {
	most := before / math.Sqrt(x.DType.Eps())
	if after <= most {
		return nil
	}
	// The largest may have been in L, whose entries do not scale with the matrix.
	var u device.ScanResult
	x.Scan(lu, device.Upper, &u)
	err := x.Sync()
	if err == nil && u.MaxAbs > most {
		x.Warn(api.WarnUnstable, "elimination made the entries of %s grow %.3g times, and its rounding errors with them",
			x.Args.Describe("a"), u.MaxAbs/before)
	}
	return err
}

// determinant is the product of U's diagonal, with a change of sign for each row swap.
func determinant[Row int | int32](diagonal array.Array, pivots []Row) solve.Determinant {
	product := solve.NewDeterminant()
	for i, row := range pivots {
		if int(row) == i {
			product.Multiply(diagonal.At(i))
		} else {
			product.Multiply(-diagonal.At(i))
		}
	}
	return product
}

func zeroPivot(x *op.Exec, info int) *problem.Problem {
	return problem.New(problem.Singular, "the pivot U[%d,%d] of %s is exactly zero", info-1, info-1, x.Args.Describe("a")).
		In("a").WithInfo(info).WithHint("The matrix has no inverse. With gesv, a small shift makes it regular.")
}
