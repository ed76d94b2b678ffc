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

// This file is gesv with refine=true: mixed-precision iterative refinement, as in LAPACK's dsgesv. It factors a in single
// precision, and then repeats
//
//	r = b − a·x     in double precision
//	x = x + a⁻¹·r   with the single-precision factors
//
// until the residual is as small as a double-precision solve would leave it.

// maxIterations is LAPACK's limit.
const maxIterations = 30

// notRefined is the reason why a system has to be solved in full precision after all.
type notRefined string

func (why notRefined) Error() string { return string(why) }

func (why notRefined) warn(x *op.Exec) {
	x.Warn(api.WarnNotRefined, "%s was factored in %s: %s", x.Args.Describe("a"), x.DType, why)
}

func triesRefinement(args op.Args) bool {
	return args.Refines() && args.Dims["n"] > 0 && args.Dims["k"] > 0
}

func single(dtype array.DType) array.DType {
	if dtype.IsComplex() {
		return array.Complex64
	}
	return array.Float32
}

// padded is a stride that keeps every row aligned for the tensor cores.
func padded(n int) int { return (n + 7) / 8 * 8 }

// refinementWorkspace is the most memory that solveWithRefinement holds at once, beyond its check.
func refinementWorkspace(args op.Args) int64 {
	low, n, k := single(args.DType), args.Dims["n"], args.Dims["k"]
	if low == args.DType {
		return 0
	}
	factoring := device.GemmBF16x3Workspace(low, n, n, min(n, device.MaxPanelWidth))
	iterating := args.Bytes(2, n, k) + array.Bytes(low, 2, n, k) + array.Bytes(array.Float64, k)
	return array.Bytes(low, padded(n), n) + args.Bytes(n) + max(factoring, iterating)
}

// refinementCheckPlan plans the check in confirm, which decides whether the refined solution is kept. So it runs even with verify=false.
func refinementCheckPlan(args op.Args) check.Plan {
	args.Values = op.Values{op.Verify().Name: true}
	return solve.CheckPlan(args)
}

// refinement is one such solve in progress.
type refinement struct {
	x       *op.Exec
	a       device.Matrix
	shift   complex128
	factors factors
	// norm is the ∞-norm of a + shift·I.
	norm float64
}

// solveWithRefinement changes neither a nor b unless it succeeds. After a notRefined error they can be solved as usual.
func solveWithRefinement(x *op.Exec, b device.View) (solution device.View, sides solve.Sides, err error) {
	low, n := single(x.DType), b.Rows
	if low == x.DType {
		return b, nil, notRefined("there is no precision under that")
	}
	if _, err := validate.Finite(x, "a", device.Full); err != nil {
		return b, nil, err
	}
	r := refinement{x: x, a: x.Input("a"), shift: x.Args.Shift()}
	lu := x.NewOf(low, padded(n), n)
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
		err = r.confirm(solution, b)
	}
	if err != nil {
		x.Release(solution)
		return b, nil, err
	}
	if x.Args.ChecksCondition() {
		solve.ReportCondition(x, n, condition)
	}
	x.Scalars.Info, x.Scalars.Iterations = new(0), &iterations
	x.Release(b)
	return solution, r.sides, nil
}

// factor makes the single-precision factors in lu, and estimates the condition number if the call wants it.
func (r *refinement) factor(lu device.View) (condition float64, err error) {
	x := r.x
	x.DType = lu.DType
	defer func() { x.DType = x.Args.DType }()

	// lu gets aᵀ, so that a's rows are contiguous, and lu's 1-norm is a's ∞-norm.
	x.Copy(lu, r.a.View)
	if !r.a.Transposed() {
		x.Transpose(lu, device.Full)
	}
	x.AddDiagonal(lu, r.shift, false)
	x.Norm1(lu, &r.norm)
	norm1 := solve.NormIfWanted(x.Args)
	var finishPivots func() error
	r.factors, finishPivots = queueLU(x, lu.Matrix().T(), options{norm: norm1, useBF16x3: true})
	if err = x.Sync(); err == nil {
		err = finishPivots()
	}
	switch {
	case err != nil:
		return 0, err
	case !(r.norm <= math.MaxFloat64):
		return 0, notRefined(fmt.Sprintf("its entries are too large for %s", x.DType))
	case r.norm < check.UnderflowLimit(x.DType):
		return 0, notRefined(fmt.Sprintf("its entries are too small for %s", x.DType))
	case norm1 == nil:
		return 0, nil
	}
	// Beyond a condition of 1/eps the factors say nothing about it, and the matrix may even be singular.
	if condition, err = solve.Condition(x, r.factors.triangles(), *norm1); err == nil && !(condition*x.DType.Eps() < 1) {
		err = notRefined(fmt.Sprintf("it is singular to the precision of %s", x.DType))
	}
	return condition, err
}

// iterate improves a solution for as long as that halves its backward error, and returns the number of corrections.
func (r *refinement) iterate(solution, b device.View) (int, error) {
	x, low := r.x, single(r.x.DType)
	residual, scales := x.New(b.Rows, b.Cols), x.NewOf(array.Float64, b.Cols, 1)
	lowResidual, correction := x.NewOf(low, b.Rows, b.Cols), x.NewOf(low, b.Rows, b.Cols)
	defer func() {
		for _, v := range []device.View{residual, scales, lowResidual, correction} {
			x.Release(v)
		}
	}()
	// These get the ∞-norm of each column, as float64.
	solutionNorms, residualNorms := make([]byte, 8*b.Cols), make([]byte, 8*b.Cols)
	x.Fill(solution, device.Full, 0)
	x.ScaleToSingle(lowResidual, b, scales)

	for iterations, previous := 0, math.Inf(1); ; iterations++ {
		r.factors.permuteInto(x, correction, lowResidual, false)
		r.factors.triangles().Solve(x, correction)
		x.AddCorrection(solution, correction, scales)
		x.Download(solutionNorms, scales)
		x.Geam(residual, 1, b.Matrix(), -r.shift, solution.Matrix())
		x.Gemm(-1, r.a, solution.Matrix(), 1, residual)
		x.ScaleToSingle(lowResidual, residual, scales)
		x.Download(residualNorms, scales)
		if err := x.Sync(); err != nil {
			return 0, err
		}

		switch backward := r.backwardError(residualNorms, solutionNorms) / x.DType.Eps(); {
		case backward > 1.0/8 && backward < previous/2 && iterations < maxIterations:
			previous = backward
		case backward <= math.Sqrt(float64(b.Rows+1)):
			// Rounding the residual itself may leave this much.
			return iterations, nil
		case math.IsNaN(backward):
			return 0, notRefined(fmt.Sprintf("its factors in %s gave a solution that is not finite", low))
		default:
			return 0, notRefined(fmt.Sprintf("its backward error stopped falling at %.3g eps, in iteration %d", backward, iterations))
		}
	}
}

// backwardError is the largest ‖b − a·x‖∞/(‖a‖∞·‖x‖∞) among the columns, or NaN.
func (r *refinement) backwardError(residualNorms, solutionNorms []byte) (worst float64) {
	solutions := array.Elements[float64](solutionNorms)
	for j, norm := range array.Elements[float64](residualNorms) {
		if norm != 0 {
			worst = max(worst, norm/solutions[j]/r.norm)
		}
	}
	return worst
}

// confirm gives up on a solution whose residual is small in norm, but not in every row.
func (r *refinement) confirm(solution, b device.View) error {
	c := refinementCheckPlan(r.x.Args).Begin(r.x)
	typical, err := c.IsTypical(r.sides(c, c.Multiply(c.X, check.Matrix(b.Matrix())), c.Multiply(c.X, check.Matrix(solution.Matrix()))))
	if err == nil && !typical {
		err = notRefined("the residual of some rows stayed large for their scale")
	}
	return err
}

// sides checks a·x = b with a itself, since the factors are not exact.
func (r *refinement) sides(c *check.Check, b, solution device.View) (expected, actual device.View) {
	return b, c.Multiply(solution, check.Shifted(r.a, r.shift))
}
