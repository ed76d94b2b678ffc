// Package potrf is the Cholesky factorization a + shift·I = L·Lᴴ = Uᴴ·U of a Hermitian positive definite matrix, and
// the solves that use it. The files named streamed are the path for matrices that no device can hold.
//
// A probe is a random vector, or a product with one: the check compares the probes of an equation's two sides.
package potrf

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Ops declares potrf, potrs and posv.
func Ops() op.Set { return op.Set{potrf(), potrs(), posv()} }

func potrf() op.Op {
	return op.Op{
		Name:    "potrf",
		Summary: "Cholesky factorization",
		Doc: "Factors a + shift·I as L·Lᴴ, or with `uplo=upper` as Uᴴ·U. Without `uplo`, `a` must be Hermitian: entries (i, j) " +
			"and (j, i) may differ by sqrt(eps·aᵢᵢ·aⱼⱼ), which allows for the rounding in a computed Gram matrix. " +
			"With `uplo`, the imaginary part of the diagonal is ignored, as in LAPACK. `shift` must be real.",
		Example:   `{"a": [[4, 2], [2, 10]]}`,
		Signature: "(n,n)->(n,n)",
		Operands:  []op.Operand{positiveDefinite()},
		Params:    op.Params{op.Uplo(), op.Shift(), op.ProductMethod()},
		Outputs: append([]op.Output{{Name: "factor", Doc: "L or U, with zeros in the other triangle.", Triangle: factorTriangle}},
			op.DeterminantOutputs()...),
		DType:          op.PromoteToFloat(),
		Validate:       requireRealShift,
		Flops:          factorFlops,
		Workspace:      func(args op.Args) int64 { return args.Bytes(args.Dims["n"]) + factorWorkspace(args) },
		EmulationBytes: emulationBytes,
		Run:            runPotrf,
		Batched:        &op.Batched{Workspace: batchedFactorWorkspace, Run: runBatchedPotrf},
		Staged:         stagedPotrf,
	}
}

func positiveDefinite() op.Operand {
	return op.Operand{Name: "a", Doc: "A Hermitian positive definite matrix.", Use: op.Overwritten, Triangular: true}
}

func factorTriangle(args op.Args) array.Triangle {
	if args.Uplo() == device.Upper {
		return array.Upper
	}
	return array.Lower
}

func requireRealShift(args op.Args) error {
	if imag(args.Shift()) == 0 {
		return nil
	}
	return problem.New(problem.BadRequest, "shift must be real, or a + shift*I is not Hermitian").WithHint("Use getrf or gesv.")
}

func factorFlops(args op.Args) float64 { return math.Pow(float64(args.Dims["n"]), 3) / 3 }

// factorWorkspace is the memory of factorize, beyond one vector.
func factorWorkspace(args op.Args) int64 {
	return device.PotrfWorkspace(args.DType, args.Dims["n"]) + checkPlan(args).Bytes
}

// checkPlan plans the check of L·Lᴴ = a, which makes a probe for a and for each factor.
func checkPlan(args op.Args) check.Plan {
	n := args.Dims["n"]
	return check.NewPlan(args, n, n, n, n, n)
}

func runPotrf(x *op.Exec) error {
	f, err := factorize(x, nil)
	if err != nil {
		return err
	}
	// The view has the factor in its lower triangle. Read in C order, as outputs are, that is U already. For L it has to
	// be transposed, which zeroes the other triangle on the way.
	view := f.Matrix.View
	if f.Part == device.Upper {
		x.Fill(view, device.StrictUpper, 0)
	} else {
		x.Transpose(view, device.Lower)
	}
	factors := product(solve.Triangle{Matrix: x.Return("factor", view.Matrix().T()), Part: f.Part})
	// One of the two factors is read in full, so that the zeros are checked too.
	factors.Right.Part = device.Full
	return f.verify(x, factors)
}

// product is the matrix that a factor stands for: L·Lᴴ, or Uᴴ·U.
func product(factor solve.Triangle) solve.Factors {
	if factor.Part == device.Upper {
		factor = factor.Apply(device.ConjTrans)
	}
	return solve.Factors{Left: factor, Right: factor.Apply(device.ConjTrans)}
}

// factorization is a factor that has yet to be verified. The caller may queue more work first, to keep the device busy.
type factorization struct {
	// Triangle is L, or U if uplo is upper. Either way it is stored in the lower triangle of its view.
	solve.Triangle
	info     int
	diagonal array.Array
	check    *check.Check
	// expected is the check's probe of a + shift·I, taken before that was overwritten.
	expected device.View
}

// validateA refuses an operand a that is not finite, or without uplo not Hermitian. It returns the triangle to read,
// and the Trans that makes it the lower one.
//
// Only the lower factorization is used, since cuSOLVER's upper one takes about twice as long and a transposition next
// to nothing. U is the transpose of the lower factor of aᵀ.
func validateA(x *op.Exec) (part device.Part, toLower device.Trans, err error) {
	if part = x.Args.Uplo(); part == device.Full {
		return device.Lower, device.NoTrans, validate.Hermitian(x, "a", real(x.Args.Shift()))
	}
	if part == device.Upper {
		toLower = device.Transpose
	}
	_, err = validate.Finite(x, "a", part)
	return part, toLower, err
}

// probeOfA multiplies the check's X by a + shift·I, reading only one triangle of a.
func probeOfA(x *op.Exec, c *check.Check, part device.Part) device.View {
	a := x.Input("a")
	probe := c.Multiply(c.X, device.Term{Matrix: a, Part: part, RealDiagonal: true, Shift: x.Args.Shift(), Scale: 1})
	c.Accumulate(probe, device.Term{Matrix: a.H(), Part: device.Full &^ part, Scale: 1}, c.X)
	return probe
}

// factorize validates the operand a and factors it in place. If norm is not nil, it receives the 1-norm of a + shift·I.
func factorize(x *op.Exec, norm *float64) (f factorization, err error) {
	part, toLower, err := validateA(x)
	if err == nil {
		err = validate.Shift(x, "a")
	}
	if err != nil {
		return f, err
	}
	f.check = checkPlan(x.Args).Begin(x)
	f.expected = probeOfA(x, f.check, part)

	a := x.Input("a").View
	if x.Input("a").Apply(toLower).Transposed() {
		x.Transpose(a, device.Upper)
	}
	if x.Args.Shift() != 0 || x.DType.IsComplex() {
		x.AddDiagonal(a, x.Args.Shift(), true)
	}
	if norm != nil {
		x.Symmetrize(a)
		x.Norm1(a, norm)
	}
	info := factorRecursively(x, ozaki.New(x, x.Emulation.Bytes), a)
	f.Triangle = solve.Triangle{Matrix: a.Matrix().Apply(toLower), Part: part}
	f.diagonal = x.DownloadDiagonal(a)
	err = x.Sync()
	f.info = info()
	return f, err
}

// verify decides from the factor's diagonal whether a was positive definite, and from the product of the factors
// whether they are right.
func (f factorization) verify(x *op.Exec, factors solve.Factors) error {
	n, actual := f.diagonal.Len(), factors.Multiply(f.check, f.check.X)
	if info, err := solve.FirstBadPivot(f.diagonal, f.info); err != nil {
		return err
	} else if info != 0 {
		return notPositiveDefinite(x, info)
	}
	x.Scalars.Info = new(0)
	determinant(f.diagonal).Report(x)
	return f.check.Verify(check.Equation{Text: "L·Lᴴ = a", Expected: f.expected, Actual: actual, Terms: n})
}

func notPositiveDefinite(x *op.Exec, info int) error {
	return solve.NotPositiveDefinite(x, "a", info).WithHint("Try a small shift, or use gesv.")
}

// determinant is the square of the product of the factor's diagonal.
func determinant(diagonal array.Array) solve.Determinant {
	d := solve.NewDeterminant()
	for i := range diagonal.Shape[0] {
		d.Multiply(complex(real(diagonal.At(i)), 0))
	}
	return d.Squared()
}
