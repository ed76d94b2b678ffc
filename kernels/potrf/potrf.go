// Package potrf is the Cholesky factorization a + shift·I = L·Lᴴ = Uᴴ·U of a Hermitian positive definite matrix, in
// n³/3 operations, and the solves that use it.
package potrf

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Ops returns potrf, potrs and posv.
func Ops() op.Set {
	return op.Set{
		{
			Name: "potrf", Operands: []string{"a"}, Required: 1, Outputs: []string{"factor"}, Plan: planPotrf,
			Params: []op.Param{op.Uplo(), op.Shift()}, Findings: op.FactorFindings(),
		},
		{
			Name: "potrs", Operands: []string{"factor", "b"}, Required: 2, Outputs: []string{"x"}, Plan: planPotrs,
			Params: []op.Param{op.Uplo()},
		},
		{
			Name: "posv", Operands: []string{"a", "b"}, Required: 2, Outputs: []string{"x"}, Plan: planPosv,
			Params: []op.Param{op.Uplo(), op.Shift(), op.CheckCondition(), op.ReportRCond()}, Findings: op.SolverFindings(),
		},
	}
}

func factorFlops(n int) float64 { return math.Pow(float64(n), 3) / 3 }

func planPotrf(args op.Args) (*op.Plan, error) {
	n, err := args.Square("a")
	if err != nil {
		return nil, err
	}
	if err := requireRealShift(args); err != nil {
		return nil, err
	}
	dtype, err := args.DType("a", "shift")
	if err != nil {
		return nil, err
	}
	triangle := array.Lower
	if args.Uplo() == device.Upper {
		triangle = array.Upper
	}
	return &op.Plan{
		DType: dtype, Reads: []string{"a"}, Consumes: []string{"a"}, Outputs: []array.Spec{array.NewSpec(dtype, n, n)},
		Triangle: triangle, Flops: op.Flops(dtype, factorFlops(n)), Scratch: array.Bytes(dtype, n) + audit(args).Bytes,
		Together: potrfTogether(args, n, dtype),
		Run: func(x *op.Exec) error {
			factor, err := factorize(x, nil)
			if err != nil {
				return err
			}
			// Outputs are in C order, in which U is already. Transposing L zeroes the other triangle on the way.
			stored := factor.Matrix.View
			if factor.Part == device.Upper {
				x.Fill(stored, device.StrictUpper, 0)
			} else {
				x.Transpose(stored, device.Lower)
			}
			// One of the two is read whole, so that the zeros are checked too.
			factors := product(solve.Triangle{Matrix: x.Return(0, stored.Matrix().T()), Part: factor.Part})
			factors.Right.Part = device.Full
			return factor.judge(x, factors)
		},
	}, nil
}

// audit plans the check of a factorization.
func audit(args op.Args) check.Plan {
	n, _ := args.Operands["a"].Dims()
	return check.NewPlan(args, n, n, n, n, n)
}

func requireRealShift(args op.Args) error {
	if imag(args.Scalar("shift", 0)) == 0 {
		return nil
	}
	return problem.New(problem.BadRequest, "shift must be real, or a + shift*I is not Hermitian").WithHint("Use getrf or gesv.")
}

// attempt is a factorization that has yet to be judged. The host does that while the device gets on with the next step.
type attempt struct {
	// Triangle is L, or U if uplo is upper. Either way it is stored in the lower triangle of its view.
	solve.Triangle
	info     int
	diagonal array.Array
	// given is the check's probe of a + shift·I, taken before that was overwritten.
	check *check.Check
	given device.View
}

// probeOfA is the check's probe of a + shift·I, of which only part is read.
func probeOfA(x *op.Exec, c *check.Check, part device.Part) device.View {
	a := x.Input("a")
	probe := c.Times(c.X, device.Term{Matrix: a, Part: part, RealDiagonal: true, Shift: x.Args.Scalar("shift", 0), Scale: 1})
	c.Add(probe, device.Term{Matrix: a.H(), Part: device.Full &^ part, Scale: 1}, c.X)
	return probe
}

// factorize screens and factors the operand a. If norm is not nil, it receives the 1-norm of a + shift·I.
func factorize(x *op.Exec, norm *float64) (f attempt, err error) {
	part, shift := x.Args.Uplo(), x.Args.Scalar("shift", 0)
	if part == device.Full {
		part, err = device.Lower, validate.Hermitian(x, "a", real(shift))
	} else {
		_, err = validate.Finite(x, "a", part)
	}
	if err == nil {
		err = validate.Shift(x, "a", shift)
	}
	if err != nil {
		return f, err
	}

	f.check = audit(x.Args).Begin(x)
	f.given = probeOfA(x, f.check, part)

	// cuSOLVER's upper factorization takes about twice as long as its lower one, and a transposition next to nothing.
	// So U comes from the lower factor of aᵀ, which is Uᵀ.
	trans := device.NoTrans
	if part == device.Upper {
		trans = device.Transpose
	}
	a := x.Input("a").View
	if x.Input("a").Apply(trans).Transposed() {
		x.Transpose(a, device.Upper)
	}
	if shift != 0 || x.DType.IsComplex() {
		x.AddDiagonal(a, shift, true)
	}
	if norm != nil {
		x.Symmetrize(a)
		x.Norm1(a, norm)
	}

	x.Potrf(a, &f.info)
	f.Triangle, f.diagonal = solve.Triangle{Matrix: a.Matrix().Apply(trans), Part: part}, x.Diagonal(a)
	err = x.Sync()
	return f, err
}

// judge decides from the factor's diagonal whether the factorization worked, and from its product whether it is right.
// The library's word is not enough: cuSOLVER can pass over a bad pivot, and then reports a later one or none.
func (f attempt) judge(x *op.Exec, factors solve.Factors) error {
	found := factors.Times(f.check, f.check.X)
	if err := validate.Info("potrf", f.info, f.diagonal.Len()); err != nil {
		return err
	}
	determinant := solve.NewDeterminant()
	for i := range f.diagonal.Len() {
		pivot := f.diagonal.At(i)
		if i+1 == f.info || !array.IsFinite(pivot) || real(pivot) <= 0 {
			return problem.New(problem.NotPositiveDefinite, "the leading minor of order %d of %s is not positive definite", i+1, x.Args.Describe("a")).
				In("a").WithInfo(i + 1).WithHint("Try a small shift, or use gesv.")
		}
		determinant.Multiply(complex(real(pivot), 0))
	}
	x.Findings.Info = new(0)
	determinant.Squared().Report(x)
	return f.check.Judge(check.Claim{Text: "L·Lᴴ = a", Given: f.given, Found: found, Terms: f.diagonal.Len()})
}
