package potrf

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// factorMembers factors the members of the operand a into factor, zeros included. It takes a matrix of scratch memory
// for a moment.
func factorMembers(x *op.Exec, factor device.Matrix) (solve.Factors, error) {
	a, part, n := x.Input("a"), x.Args.Uplo(), factor.View.Rows
	shift := real(x.Args.Scalar("shift", 0))
	if part == device.Full {
		part = device.Lower
		validate.AllHermitian(x, "a", shift)
	} else {
		validate.AllFinite(x, a, part)
	}
	trans := device.NoTrans
	if part == device.Upper {
		trans = device.Transpose
	}
	work := x.New(n, n)
	x.Batch.Potrf(factor.Apply(trans), a.Apply(trans), shift, work)
	x.Release(work)
	// Whatever goes wrong in a row of L reaches that row's pivot.
	validate.AllFinite(x, factor.View.Diagonal().Matrix(), device.Full)
	solve.ReportDeterminants(x, factor.View, func(_ int, diagonal array.Array) solve.Determinant {
		determinant := solve.NewDeterminant()
		for i := range n {
			determinant.Multiply(diagonal.At(i))
		}
		return determinant.Squared()
	})

	c, factors := audit(x.Args).Begin(x), product(solve.Triangle{Matrix: factor, Part: part})
	// One of the two is read whole, so that the zeros are checked too.
	whole := factors
	whole.Right.Part = device.Full
	return factors, c.Judge(check.Claim{Given: probeOfA(x, c, part), Found: whole.Times(c, c.X)})
}

func potrfTogether(args op.Args, n int, dtype array.DType) *op.Together {
	if !op.FitTogether(n, n) {
		return nil
	}
	return &op.Together{Scratch: array.Bytes(dtype, n, n) + audit(args).Bytes, Run: func(x *op.Exec) error {
		_, err := factorMembers(x, x.Slot(0, n, n))
		return err
	}}
}

func potrsTogether(args op.Args, system solve.System) *op.Together {
	return system.Together(args, 0, func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		part, err := validate.AllTriangles(x, "factor", false)
		factors := product(solve.Triangle{Matrix: x.Input("factor"), Part: part})
		factors.Solve(x, b)
		return b, factors.Equation, err
	})
}

func posvTogether(args op.Args, system solve.System) *op.Together {
	n := system.N
	return system.Together(args, 2*array.Bytes(system.DType, n, n)+audit(args).Bytes, func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		factors, err := factorMembers(x, x.New(n, n).Matrix())
		if args.ChecksCondition() {
			// The factors' product is a + shift·I with both triangles.
			whole := x.New(n, n)
			x.Gemm(1, factors.Left.Matrix, factors.Right.Matrix, 0, whole)
			norms := x.Batch.Measured(whole.Matrix(), device.OneNorm)
			x.Release(whole)
			inverse := solve.Identity(x, n)
			factors.Solve(x, inverse)
			solve.WatchConditions(x, norms, inverse)
		}
		factors.Solve(x, b)
		return b, factors.Equation, err
	})
}
