package getrf

import (
	"fmt"
	"math"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// mostIterations is LAPACK's limit.
const mostIterations = 30

// unrefined is the reason why a system has to be solved in full precision after all.
type unrefined string

func (u unrefined) Error() string { return string(u) }

func (u unrefined) warn(x *op.Exec) {
	x.Warn(api.WarnNotRefined, "%s was factored in %s: %s", x.Args.Describe("a"), x.DType, u)
}

func single(dtype array.DType) array.DType {
	if dtype.IsComplex() {
		return array.Complex64
	}
	return array.Float32
}

// padded is a stride that keeps every row aligned for the tensor cores.
func padded(n int) int { return (n + 7) / 8 * 8 }

// refinementBytes is the most memory that refine holds at once, beyond its check.
func refinementBytes(s solve.System) int64 {
	low, n := single(s.DType), s.N
	if low == s.DType {
		return 0
	}
	factoring := device.GemmBF16x3Workspace(low, n, n, min(n, device.MaxPanelWidth))
	iterating := 2*array.Bytes(s.DType, n, s.Sides) + 2*array.Bytes(low, n, s.Sides) + array.Bytes(array.Float64, s.Sides)
	return array.Bytes(low, padded(n), n) + array.Bytes(s.DType, n) + max(factoring, iterating)
}

// refinement solves a double-precision system with single-precision factors.
type refinement struct {
	x       *op.Exec
	a       device.Matrix
	shift   complex128
	factors factors
	// norm is the ∞-norm of a + shift·I.
	norm float64
}

// refine changes neither the operand a nor b, so that after an error of type unrefined they can be solved as usual.
func refine(x *op.Exec, system solve.System, b device.View) (solution device.View, equation solve.Equation, err error) {
	low := single(x.DType)
	if low == x.DType {
		return b, nil, unrefined("there is no precision under that")
	}
	if _, err := validate.Finite(x, "a", device.Full); err != nil {
		return b, nil, err
	}
	r := refinement{x: x, a: x.Input("a"), shift: x.Args.Scalar("shift", 0)}
	n, lu := system.N, x.NewOf(low, padded(system.N), system.N)
	defer x.Release(lu)
	// cuBLAS reads the padding, though it makes no use of it.
	x.Fill(lu.Slice(n, 0, lu.Rows-n, n), device.Full, 0)
	condition, err := r.factor(lu.Slice(0, 0, n, n))
	if err != nil {
		return b, nil, err
	}

	solution = x.New(b.Rows, b.Cols)
	iterations, err := r.iterate(solution, b)
	if err == nil {
		err = r.confirm(confirmation(system, x.Args).Begin(x), solution, b)
	}
	if err != nil {
		x.Release(solution)
		return b, nil, err
	}
	if x.Args.ChecksCondition() {
		solve.ReportCondition(x, n, condition)
	}
	x.Findings.Info, x.Findings.Iterations = new(0), &iterations
	x.Release(b)
	return solution, r.equation, nil
}

// factor makes the factors in lu, and estimates the condition number if the call wants it.
func (r *refinement) factor(lu device.View) (condition float64, err error) {
	x, full := r.x, r.x.DType
	x.DType = lu.DType
	defer func() { x.DType = full }()

	x.Copy(lu, r.a.View)
	if !r.a.Transposed() {
		x.Transpose(lu, device.Full)
	}
	x.AddDiagonal(lu, r.shift, false)
	x.Norm1(lu, &r.norm)
	how := method{norm: solve.NormWanted(x.Args), rough: true}
	var accept func() error
	r.factors, accept = how.decompose(x, lu.Matrix().T())
	if err = x.Sync(); err == nil {
		err = accept()
	}
	if err != nil {
		return 0, err
	}
	if !(r.norm <= math.MaxFloat64) {
		return 0, unrefined(fmt.Sprintf("its entries are too large for %s", x.DType))
	}
	if r.norm < check.Floor(x.DType) {
		return 0, unrefined(fmt.Sprintf("its entries are too small for %s", x.DType))
	}
	if how.norm == nil {
		return 0, nil
	}
	// Past this point the factors say nothing of the condition, and the matrix may even be singular.
	if condition, err = solve.Condition(x, r.factors.triangles(), *how.norm); err == nil && !(condition*x.DType.Eps() < 1) {
		err = unrefined(fmt.Sprintf("it is singular to the precision of %s", x.DType))
	}
	return condition, err
}

// iterate improves a solution for as long as that halves its backward error, and returns the number of corrections.
func (r *refinement) iterate(solution, b device.View) (int, error) {
	x := r.x
	residual, sizes := x.New(b.Rows, b.Cols), x.NewOf(array.Float64, b.Cols, 1)
	demoted, permuted := x.NewOf(single(x.DType), b.Rows, b.Cols), x.NewOf(single(x.DType), b.Rows, b.Cols)
	defer func() {
		for _, v := range []device.View{residual, sizes, demoted, permuted} {
			x.Release(v)
		}
	}()
	solutionSizes, residualSizes := make([]byte, 8*b.Cols), make([]byte, 8*b.Cols)
	x.Fill(solution, device.Full, 0)
	x.ScaleToSingle(demoted, b, sizes)

	for iterations, last := 0, math.Inf(1); ; iterations++ {
		r.factors.gather(x, permuted, demoted, false)
		r.factors.triangles().Solve(x, permuted)
		x.AddCorrection(solution, permuted, sizes)
		x.Download(solutionSizes, sizes)
		x.Geam(residual, 1, b.Matrix(), -r.shift, solution.Matrix())
		x.Gemm(-1, r.a, solution.Matrix(), 1, residual)
		x.ScaleToSingle(demoted, residual, sizes)
		x.Download(residualSizes, sizes)
		if err := x.Sync(); err != nil {
			return 0, err
		}

		backward := r.backwardError(residualSizes, solutionSizes) / x.DType.Eps()
		if backward > 1.0/8 && backward < last/2 && iterations < mostIterations {
			last = backward
			continue
		}
		// Rounding the residual itself may leave this much.
		if backward <= math.Sqrt(float64(b.Rows+1)) {
			return iterations, nil
		}
		if math.IsNaN(backward) {
			return 0, unrefined(fmt.Sprintf("its factors in %s gave a solution that is not finite", single(x.DType)))
		}
		return 0, unrefined(fmt.Sprintf("its backward error stopped falling at %.3g eps, in iteration %d", backward, iterations))
	}
}

// backwardError is the largest ‖b − a·x‖∞/(‖a‖∞·‖x‖∞) among the columns, or NaN.
func (r *refinement) backwardError(residualSizes, solutionSizes []byte) (worst float64) {
	solutions := array.Elements[float64](solutionSizes)
	for j, size := range array.Elements[float64](residualSizes) {
		if size != 0 {
			worst = max(worst, size/solutions[j]/r.norm)
		}
	}
	return worst
}

// confirmation plans confirm. That decides which solution is given, so verify=false does not skip it.
func confirmation(system solve.System, args op.Args) check.Plan {
	return system.Audit(args.Verifying())
}

// confirm declines a solution that is good in norm but not in every row.
func (r *refinement) confirm(c *check.Check, solution, b device.View) error {
	given, found := r.equation(c, c.Times(c.X, check.Whole(b.Matrix())), c.Times(c.X, check.Whole(solution.Matrix())))
	usual, err := c.IsUsual(given, found)
	if err == nil && !usual {
		err = unrefined("the residual of some rows stayed large for their scale")
	}
	return err
}

func (r *refinement) equation(c *check.Check, b, solution device.View) (given, found device.View) {
	return b, c.Times(solution, device.Term{Matrix: r.a, Part: device.Full, Shift: r.shift, Scale: 1})
}
