package eigh

// The problem a·v = w·b·v becomes a standard one through b's Cholesky factor, as in LAPACK's sygvd:
//
//	b = L·Lᴴ,   C = L⁻¹·a·L⁻ᴴ,   C·Y = Y·diag(w),   V = L⁻ᴴ·Y.
//
// If b is ill-conditioned, a·V − b·V·diag(w) can be large although nothing has failed. So each of the four equations is checked.

import (
	"cmp"
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// reductionPlan has a probe each for a, b, Lᴴ, C·Lᴴ and the two products with L.
func reductionPlan(args op.Args) check.Plan {
	n := args.Dims["n"]
	return check.NewPlan(args, n, n, n, n, n, n, n, n)
}

// generalizedWorkspace is L and C, and a third matrix while C is made.
func generalizedWorkspace(args op.Args) int64 {
	if !args.HasOperand("b") {
		return 0
	}
	n := args.Dims["n"]
	return args.Bytes(3, n, n) + reductionPlan(args).Bytes
}

func runGeneralized(x *op.Exec, a scaled.Matrix) error {
	b, err := readOperand(x, "b")
	if err != nil {
		return err
	}
	// Neither needs scaling: C has the size of the eigenvalues, and the standard problem scales that.
	a.Scale, b.Scale = 1, 1
	l, err := factor(x, b)
	if err != nil {
		return err
	}
	reduced, err := reduce(x, a, b, l)
	if err != nil {
		return err
	}
	c, err := scaled.New(x, reduced.Matrix(), device.Lower, func() error {
		return problem.New(problem.NonFinite, "the eigenvalues overflow %s, since %s is too small beside a, or nearly singular",
			x.DType, x.Args.Describe("b")).In("b").WithHint("Scale a down, or b up.")
	})
	var y device.Matrix
	if err == nil {
		err = standard(x, c, func(v device.Matrix) device.Matrix {
			y = v
			return v
		})
	}
	if err != nil || !x.Args.Wants("v") {
		return err
	}
	x.Release(reduced)
	return backTransform(x, l, y)
}

func factor(x *op.Exec, b scaled.Matrix) (solve.Triangle, error) {
	l := b.Copy(x)
	triangle := solve.Triangle{Matrix: l.Matrix(), Part: device.Lower}
	if x.Batch != nil {
		copied, work := x.Duplicate(l.Matrix()), x.New(l.Rows, l.Cols)
		defer x.Release(copied, work)
		x.Batch.Potrf(l.Matrix(), copied.Matrix(), 0, work)
		largest := x.Batch.Reduced(l.Diagonal().Matrix(), device.Reduction(device.Full))
		x.Batch.Require(func(i int) bool { return largest[i] <= math.MaxFloat64 })
		return triangle, nil
	}
	info, err := solve.Cholesky(x, l)
	if info != 0 {
		err = solve.NotPositiveDefinite(x, "b", info).WithHint("In a·v = w·b·v, b must be positive definite.")
	}
	return triangle, err
}

// reduce gives C = L⁻¹·(L⁻¹·a)ᴴ, and checks it and L.
func reduce(x *op.Exec, a, b scaled.Matrix, l solve.Triangle) (device.View, error) {
	half := a.CopyHermitian(x)
	l.Solve(x, half)
	reduced := x.Duplicate(half.Matrix().H())
	x.Release(half)
	l.Solve(x, reduced)

	defer x.Scope()()
	n, c := reduced.Rows, reductionPlan(x.Args).Begin(x)
	probeOf := func(m scaled.Matrix) device.View {
		probe := c.NewProbe(n)
		for _, term := range m.AsProduct()[0] {
			c.Accumulate(probe, term, c.X)
		}
		return probe
	}
	right := c.Multiply(c.X, l.Apply(device.ConjTrans).Term())
	return reduced, cmp.Or(
		c.Verify(check.Equation{Text: "L·Lᴴ = b", Expected: probeOf(b), Actual: c.Multiply(right, l.Term()), Terms: n}),
		c.Verify(check.Equation{
			Text: "L·C·Lᴴ = a", Expected: probeOf(a), Actual: c.Multiply(right, l.Term(), check.Matrix(reduced.Matrix().H())),
			Terms: 2 * n, MayOverflow: check.AlwaysMayOverflow,
		}))
}

// backTransform returns V = L⁻ᴴ·Y, and checks it.
func backTransform(x *op.Exec, l solve.Triangle, y device.Matrix) error {
	n, k := y.Dims()
	upper, c := l.Apply(device.ConjTrans), check.NewPlan(x.Args, n, k, n, n, n).Begin(x)
	expected, v := c.Multiply(c.X, check.Matrix(y)), x.ColumnMajor(y)
	upper.Solve(x, v)
	if _, err := validate.WarnOverflow(x, "v", v.Matrix()); err != nil {
		return err
	}
	return solve.Sides(upper.Sides).Verify(c, "Lᴴ·v = Y", expected, x.Return("v", v.Matrix()))
}
