// Package solve has what the solvers of a·x = b share: the handling of b and x, triangular solves, the condition
// estimate and the determinant.
//
// A solution is checked in O(n²) by multiplying both sides of a·x = b by one random vector. That vector, and any product with
// it, is called a probe.
package solve

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Signature gives the shapes of a solver whose first operand is the n×n matrix. b is a vector, or has k right sides as its columns.
const Signature = "(n,n),(n,k?)->(n,k?)"

// RightSides declares the operand b.
func RightSides() op.Operand {
	return op.Operand{Name: "b", Doc: "A vector, or a matrix with one right side in each column.", Use: op.Overwritten}
}

// Solution declares the output x.
func Solution() op.Output { return op.Output{Name: "x", Doc: "The solution, with the shape of `b`."} }

// TriangleFlops is the work of one triangular solve.
func TriangleFlops(args op.Args) float64 {
	n := float64(args.Dims["n"])
	return n * n * float64(args.Dims["k"])
}

// Workspace is the device memory that Solver.Run needs. The solver itself needs temporary bytes for a moment, and holds kept
// bytes until the end.
func Workspace(args op.Args, temporary, kept int64) int64 {
	n, k := args.Dims["n"], args.Dims["k"]
	return max(args.TransposeBytes(n, k), args.Bytes(n)+temporary) + kept + CheckPlan(args).Bytes
}

// BatchedWorkspace is Workspace for one member of a batch. solverBytes is what the solver needs, apart from copies of b.
func BatchedWorkspace(args op.Args, solverBytes int64) int64 {
	return args.Bytes(2, args.Dims["n"], args.Dims["k"]) + solverBytes + CheckPlan(args).Bytes
}

// CheckPlan plans the check of a solution: a probe each for b and x, and three for the Sides function.
func CheckPlan(args op.Args) check.Plan {
	n := args.Dims["n"]
	return check.NewPlan(args, n, args.Dims["k"], n, n, n, n, n)
}

// Solver turns the right sides b into the solution. It may overwrite or release b. It also returns how to check the solution.
type Solver func(x *op.Exec, b device.View) (solution device.View, sides Sides, err error)

// Run is the Run of an operation that solves. It validates b, calls the solver, and checks and returns x.
func (solver Solver) Run(x *op.Exec) error {
	if _, err := validate.Finite(x, "b", device.Full); err != nil {
		return err
	}
	c := CheckPlan(x.Args).Begin(x)
	b := c.Multiply(c.X, check.Matrix(x.Input("b")))
	solution, sides, err := solver(x, x.ColumnMajor(x.Input("b")))
	if err == nil {
		_, err = validate.WarnOverflow(x, "x", solution.Matrix())
	}
	if err != nil {
		return err
	}
	return sides.Verify(c, "a·x = b", b, x.Return("x", solution.Matrix()))
}

// Sides takes the probes of b and of the solution, and gives the probes of the two sides of a·x = b. It multiplies by
// a's factors, since it is their size, and not a's, that bounds a solve's rounding error. It may allocate up to three probes.
type Sides func(c *check.Check, b, solution device.View) (expected, actual device.View)

// Verify checks a solution, given the probe of its right sides.
func (sides Sides) Verify(c *check.Check, text string, b device.View, solution device.Matrix) error {
	n, _ := solution.Dims()
	e := check.Equation{Text: text, Terms: 2 * n, MayOverflow: check.AlwaysMayOverflow}
	if c.Active() {
		e.Expected, e.Actual = sides(c, b, c.Multiply(c.X, check.Matrix(solution)))
	}
	return c.Verify(e)
}
