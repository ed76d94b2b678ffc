package getrf

import (
	"errors"
	"math"
	"strconv"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// factors is P·a = L·U, with L and U packed in one matrix and P as successive row swaps.
type factors struct {
	lu     device.Matrix
	pivots []int
	// swaps stands for pivots when the members of a batch run together.
	swaps device.View
}

func (f factors) triangles() solve.Factors {
	m, n := f.lu.Dims()
	return solve.Factors{
		Left:  solve.Triangle{Matrix: f.lu.Slice(0, 0, m, min(m, n)), Part: device.StrictLower},
		Right: solve.Triangle{Matrix: f.lu.Slice(0, 0, min(m, n), n), Part: device.Upper},
	}
}

// equation is that of op(a)·x = b.
func (f factors) equation(x *op.Exec, trans device.Trans) solve.Equation {
	return func(c *check.Check, b, solution device.View) (given, found device.View) {
		permuted := c.Zero(b.Rows)
		if trans == device.NoTrans {
			f.gather(x, permuted, b, false)
			return permuted, f.triangles().Times(c, solution)
		}
		f.gather(x, permuted, solution, false)
		return b, f.triangles().Apply(trans).Times(c, permuted)
	}
}

// solve consumes b and returns op(a)⁻¹·b.
func (f factors) solve(x *op.Exec, trans device.Trans, b device.View) device.View {
	if trans == device.NoTrans {
		b = f.permute(x, b, false)
		f.triangles().Solve(x, b)
		return b
	}
	f.triangles().Apply(trans).Solve(x, b)
	return f.permute(x, b, true)
}

// permute consumes b and returns P·b, or Pᵀ·b.
func (f factors) permute(x *op.Exec, b device.View, inverse bool) device.View {
	moved := x.New(b.Rows, b.Cols)
	f.gather(x, moved, b, inverse)
	x.Release(b)
	return moved
}

// gather sets dst to P·src, or Pᵀ·src. The swaps are composed on the host, so that rows move once, in parallel.
func (f factors) gather(x *op.Exec, dst, src device.View, inverse bool) {
	if x.Batch != nil {
		x.Geam(dst, 1, src.Matrix(), 0, device.Matrix{})
		x.Batch.Laswp(dst, f.swaps, inverse)
		return
	}
	n := len(f.pivots)
	host := array.NewArray(array.NewSpec(array.Int32, src.Rows))
	order := array.Elements[int32](host.Data)
	for i := range order {
		order[i] = int32(i)
	}
	for i := range n {
		if inverse {
			i = n - 1 - i
		}
		order[i], order[f.pivots[i]] = order[f.pivots[i]], order[i]
	}
	rows := x.NewOf(array.Int32, src.Rows, 1)
	x.Upload(rows, host.Data)
	x.GatherRows(dst, src, rows)
	x.Release(rows)
}

func planGetrs(args op.Args) (*op.Plan, error) {
	system, err := solve.NewSystem(args, "lu")
	if err != nil {
		return nil, err
	}
	// A single column is accepted because Matrix Market has no vectors.
	piv := args.Operands["piv"]
	if rows, cols := piv.Dims(); len(piv.Shape) == 0 || rows != system.N || cols != 1 {
		return nil, args.Mismatch("piv", "must be a vector with one pivot for each of the %d rows of lu", system.N)
	}
	scratch := array.Bytes(system.DType, system.N, system.Sides)
	plan := system.Plan(args, 2*system.SweepFlops(), scratch, 0, func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		pivots, err := readPivots(x.Args.Operands["piv"])
		if err != nil {
			return b, nil, err
		}
		if err := validate.LU(x, "lu"); err != nil {
			return b, nil, err
		}
		f, trans := factors{lu: x.Input("lu"), pivots: pivots}, args.Trans("trans")
		return f.solve(x, trans, b), f.equation(x, trans), nil
	})
	plan.Inspects, plan.Together = []string{"piv"}, getrsTogether(args, system)
	plan.Vet = func(args op.Args) error {
		_, err := readPivots(args.Operands["piv"])
		return err
	}
	return plan, nil
}

// stackedPivots takes a 2-D piv as one row for each member of a batch, unless it is the column that goes with one lu.
func stackedPivots(args op.Args, operand string) bool {
	piv := args.Operands["piv"].Shape
	return operand == "piv" && len(piv) == 2 && (len(args.Operands["lu"].Shape) == 3 || piv[1] != 1)
}

// readPivots checks a caller's pivots on the host. One out of range would be an illegal address on a GPU.
func readPivots(piv array.Array) ([]int, error) {
	n := piv.Len()
	pivots := make([]int, n)
	for i := range pivots {
		v := piv.At(piv.Index(i, 0))
		if row := real(v); imag(v) == 0 && row >= 0 && row < float64(n) && row == math.Trunc(row) {
			pivots[i] = int(row)
			continue
		}
		text := strconv.FormatFloat(real(v), 'g', -1, 64)
		if imag(v) != 0 {
			text = strconv.FormatComplex(v, 'g', -1, 128)
		}
		return nil, problem.New(problem.BadPivots, "piv[%d] is %s, but a pivot is a whole number from 0 to %d", i, text, n-1).
			In("piv").AtRow(i).WithHint("Pivots count from 0, as getrf and scipy.linalg.lu_factor give them. LAPACK's count from 1.")
	}
	return pivots, nil
}

// factorizeRegular is factorize and its check, for the operations that must divide by every pivot.
func factorizeRegular(x *op.Exec, norm *float64) (factors, error) {
	f, info, err := factorize(x, norm, false)
	if err == nil {
		err = f.judge(x)
	}
	if err == nil && info > 0 {
		err = zeroPivot(x, info)
	}
	return f.factors, err
}

func planGesv(args op.Args) (*op.Plan, error) {
	system, err := solve.NewSystem(args, "a")
	if err != nil {
		return nil, err
	}
	n := system.N
	system.FactorsInPlace = true
	scratch, kept := array.Bytes(system.DType, n, system.Sides), audit(args).Bytes
	refines := args.Refines() && n > 0 && system.Sides > 0
	if refines {
		scratch, kept = max(scratch, refinementBytes(system)), kept+confirmation(system, args).Bytes
	}
	plan := system.Plan(args, factorFlops(n, n)+2*system.SweepFlops(), scratch, kept, func(x *op.Exec, b device.View) (device.View, solve.Equation, error) {
		if refines {
			solution, equation, err := refine(x, system, b)
			why, declined := errors.AsType[unrefined](err)
			if !declined {
				return solution, equation, err
			}
			why.warn(x)
		}
		norm := solve.NormWanted(args)
		f, err := factorizeRegular(x, norm)
		if err != nil {
			return b, nil, err
		}
		return f.solve(x, device.NoTrans, b), f.equation(x, device.NoTrans), solve.EstimateCondition(x, f.triangles(), norm)
	})
	plan.Together = gesvTogether(args, system)
	return plan, nil
}

func planInv(args op.Args) (*op.Plan, error) {
	n, err := args.Square("a")
	if err != nil {
		return nil, err
	}
	dtype := array.Promote(args.Operands["a"].DType)
	inversion := solve.System{N: n, Sides: n}.Audit(args)
	return &op.Plan{
		DType: dtype, Reads: []string{"a"}, Consumes: []string{"a"}, Outputs: []array.Spec{array.NewSpec(dtype, n, n)},
		Flops:    op.Flops(dtype, factorFlops(n, n)+2*math.Pow(float64(n), 3)),
		Scratch:  array.Bytes(dtype, n) + 2*array.Bytes(dtype, n, n) + audit(args).Bytes + inversion.Bytes,
		Run:      func(x *op.Exec) error { return invert(x, inversion) },
		Together: invTogether(args, n, dtype, inversion),
	}, nil
}

// invert solves a·x = I. With the inverse in hand, its norm needs no estimate.
func invert(x *op.Exec, inversion check.Plan) error {
	norm := solve.NormWanted(x.Args)
	f, err := factorizeRegular(x, norm)
	if err != nil {
		return err
	}
	n := len(f.pivots)
	inverse := f.solve(x, device.NoTrans, solve.Identity(x, n))

	var inverseNorm float64
	if norm != nil {
		x.Norm1(inverse, &inverseNorm)
	}
	if _, err := validate.Overflow(x, "the inverse", inverse.Matrix()); err != nil {
		return err
	}
	if norm != nil {
		solve.ReportCondition(x, n, *norm*inverseNorm)
	}
	c := inversion.Begin(x)
	return f.equation(x, device.NoTrans).Judge(c, "a·inverse = I", c.X, x.Return(0, inverse.Matrix()))
}
