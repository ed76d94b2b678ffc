package getrf

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// membersBytes is the scratch memory of factorMembers for one member.
func membersBytes(args op.Args, dtype array.DType) int64 {
	m, n := args.Operands["a"].Dims()
	return array.Bytes(dtype, m, n) + array.Bytes(array.Int32, min(m, n)) + audit(args).Bytes
}

// factorMembers factors the members of the operand a into lu. Their pivots go to onHost too, unless that is nil.
func factorMembers(x *op.Exec, lu device.Matrix, onHost []byte) (factors, error) {
	a, shift := x.Input("a"), x.Args.Scalar("shift", 0)
	m, n := a.Dims()
	steps := min(m, n)
	f, work := attempt{factors: factors{lu: lu, swaps: x.NewOf(array.Int32, steps, 1)}}, x.New(m, n)
	growth, most := make([]float64, x.Batch.Count), 1/math.Sqrt(x.DType.Eps())/2
	x.Batch.Getrf(lu, a, shift, f.swaps, work, growth)
	x.Release(work)
	x.Batch.Require(func(i int) bool { return growth[i] <= most })
	if onHost == nil && x.Batch.Findings != nil {
		onHost = make([]byte, 4*steps*x.Batch.Count)
	}
	if onHost != nil {
		x.Download(onHost, device.NewView(f.swaps.Buffer, array.Int32, steps*x.Batch.Count, 1))
	}
	if m == n {
		solve.ReportDeterminants(x, lu.View, func(i int, diagonal array.Array) solve.Determinant {
			return determinant(diagonal, array.Elements[int32](onHost)[i*n:][:n])
		})
	}
	f.check = audit(x.Args).Begin(x)
	f.given = f.check.Times(f.check.X, device.Term{Matrix: a, Part: device.Full, Shift: shift, Scale: 1})
	f.found = f.triangles().Times(f.check, f.check.X)
	return f.factors, f.judge(x)
}

func getrfTogether(args op.Args, dtype array.DType) *op.Together {
	m, n := args.Operands["a"].Dims()
	if !op.FitTogether(m, n) || m > device.MaxBatchedOrder {
		return nil
	}
	return &op.Together{Scratch: membersBytes(args, dtype), Run: func(x *op.Exec) error {
		_, err := factorMembers(x, x.Slot(0, m, n), x.Batch.HostSlots(1))
		return err
	}}
}

func getrsTogether(args op.Args, system solve.System) *op.Together {
	n, trans := system.N, args.Trans("trans")
	return system.Together(args, array.Bytes(array.Int32, n), func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		// The pivots of a doubted member stay 0, which is in range.
		host := array.NewArray(array.NewSpec(array.Int32, x.Batch.Count*n))
		for i := range x.Batch.Count {
			pivots, err := readPivots(x.Batch.Inspect("piv", i))
			if err != nil {
				x.Batch.Doubt(i)
			}
			for j, row := range pivots {
				array.Elements[int32](host.Data)[i*n+j] = int32(row)
			}
		}
		f := factors{lu: x.Input("lu"), swaps: x.NewOf(array.Int32, n, 1)}
		x.Upload(device.NewView(f.swaps.Buffer, array.Int32, host.Len(), 1), host.Data)
		validate.AllFinite(x, f.lu, device.Full)
		validate.AllRegular(x, f.lu)
		return f.solve(x, trans, b), f.equation(x, trans), nil
	})
}

// normsOfA is the 1-norm of each member of a + shift·I. It takes a matrix of scratch memory for a moment.
func normsOfA(x *op.Exec) []float64 {
	shifted := x.Duplicate(x.Input("a"))
	defer x.Release(shifted)
	x.AddDiagonal(shifted, x.Args.Scalar("shift", 0), false)
	return x.Batch.Measured(shifted.Matrix(), device.OneNorm)
}

func gesvTogether(args op.Args, system solve.System) *op.Together {
	n := system.N
	scratch := array.Bytes(system.DType, n, n) + membersBytes(args, system.DType)
	return system.Together(args, scratch, func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		if args.Refines() {
			unrefined("that is faster for a batch of small matrices").warn(x)
		}
		f, err := factorMembers(x, x.New(n, n).Matrix().T(), nil)
		if args.ChecksCondition() {
			// Row swaps do not change the 1-norm of an inverse.
			norms, inverse := normsOfA(x), solve.Identity(x, n)
			f.triangles().Solve(x, inverse)
			solve.WatchConditions(x, norms, inverse)
			x.Release(inverse)
		}
		return f.solve(x, device.NoTrans, b), f.equation(x, device.NoTrans), err
	})
}

func invTogether(args op.Args, n int, dtype array.DType, inversion check.Plan) *op.Together {
	if !op.FitTogether(n, n) {
		return nil
	}
	return &op.Together{Scratch: 2*array.Bytes(dtype, n, n) + membersBytes(args, dtype) + inversion.Bytes, Run: func(x *op.Exec) error {
		f, err := factorMembers(x, x.New(n, n).Matrix().T(), nil)
		if err != nil {
			return err
		}
		inverse := f.solve(x, device.NoTrans, solve.Identity(x, n))
		if args.ChecksCondition() {
			solve.WatchConditions(x, normsOfA(x), inverse)
		}
		c := inversion.Begin(x)
		return f.equation(x, device.NoTrans).Judge(c, "a·inverse = I", c.X, solve.Deliver(x, inverse))
	}}
}
