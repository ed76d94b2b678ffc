// Package solve holds what the solvers share: the shapes of a system, substitution and the condition estimate.
package solve

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// System is a square matrix of order N with Sides right sides in the operand b.
type System struct {
	N, Sides int
	DType    array.DType
	// FactorsInPlace is set by a solver that overwrites the square matrix.
	FactorsInPlace bool

	coefficients string
	shape        []int
}

// NewSystem checks that b fits the square operand with this name.
func NewSystem(args op.Args, coefficients string) (System, error) {
	n, err := args.Square(coefficients)
	if err != nil {
		return System{}, err
	}
	if err := args.Axes("b"); err != nil {
		return System{}, err
	}
	b := args.Operands["b"]
	rows, sides := b.Dims()
	if rows != n {
		return System{}, args.Mismatch("b", "must have %d rows, like %s", n, args.Describe(coefficients)).
			WithHint("Each column of b is one right side. A batch of vectors has the shape (B, n, 1).")
	}
	dtype, err := args.DType(coefficients, "b", "shift")
	return System{N: n, Sides: sides, DType: dtype, coefficients: coefficients, shape: b.Shape}, err
}

// SweepFlops is the work of one triangular solve.
func (s System) SweepFlops() float64 { return float64(s.N) * float64(s.N) * float64(s.Sides) }

// Equation takes the probes of the right sides and of the solution to two that must be equal, and makes at most three.
// It multiplies by the factors, since it is their size and not the matrix's that bounds a solve's rounding.
type Equation func(c *check.Check, b, x device.View) (given, found device.View)

// Audit plans the check of a solution.
func (s System) Audit(args op.Args) check.Plan {
	return check.NewPlan(args, s.N, s.Sides, s.N, s.N, s.N, s.N, s.N)
}

// Judge checks a solution, given the probe of its right sides.
func (e Equation) Judge(c *check.Check, text string, b device.View, solution device.Matrix) error {
	n, _ := solution.Dims()
	claim := check.Claim{Text: text, Terms: 2 * n, MayOverflow: check.Always}
	if c.Active() {
		claim.Given, claim.Found = e(c, b, c.Times(c.X, check.Whole(solution)))
	}
	return c.Judge(claim)
}

// Plan plans a solve whose work turns the screened right sides into x. flops counts real operations. work needs scratch
// for a moment beyond one vector, and holds kept until the end.
func (s System) Plan(args op.Args, flops float64, scratch, kept int64, work func(x *op.Exec, b device.View) (device.View, Equation, error)) *op.Plan {
	audit := s.Audit(args)
	consumes := []string{"b"}
	if s.FactorsInPlace {
		consumes = append(consumes, s.coefficients)
	}
	return &op.Plan{
		DType: s.DType, Reads: []string{s.coefficients, "b"}, Consumes: consumes, Outputs: []array.Spec{array.NewSpec(s.DType, s.shape...)},
		Flops:   op.Flops(s.DType, flops),
		Scratch: max(op.LayoutBytes(s.DType, s.N, s.Sides), array.Bytes(s.DType, s.N)+scratch) + kept + audit.Bytes,
		Run: func(x *op.Exec) error {
			if _, err := validate.Finite(x, "b", device.Full); err != nil {
				return err
			}
			c := audit.Begin(x)
			b := c.Times(c.X, check.Whole(x.Input("b")))
			solution, equation, err := work(x, x.ColumnMajor(x.Input("b")))
			if err != nil {
				return err
			}
			if _, err := validate.Overflow(x, "x", solution.Matrix()); err != nil {
				return err
			}
			return equation.Judge(c, "a·x = b", b, x.Return(0, solution.Matrix()))
		},
	}
}

// Triangle is the part of a matrix that a substitution reads. Without Diagonal, its diagonal is all ones.
type Triangle struct {
	Matrix device.Matrix
	Part   device.Part
}

// Apply transposes or conjugates the triangle.
func (t Triangle) Apply(trans device.Trans) Triangle {
	if trans&device.Transpose != 0 {
		t.Part = t.Part.T()
	}
	return Triangle{t.Matrix.Apply(trans), t.Part}
}

// Solve overwrites b with t⁻¹·b, and leaves t as it is.
func (t Triangle) Solve(x *op.Exec, b device.View) {
	if t.Matrix.Trans != device.Conjugate {
		x.Trsm(t.Matrix, t.Part, b)
		return
	}
	// BLAS has no bare conjugate, but conj(t)·x = b is t·conj(x) = conj(b).
	x.Conjugate(b)
	x.Trsm(t.Matrix.View.Matrix(), t.Part, b)
	x.Conjugate(b)
}

// Term is the triangle as a check reads it.
func (t Triangle) Term() device.Term {
	term := device.Term{Matrix: t.Matrix, Part: t.Part, Scale: 1}
	if t.Part&device.Diagonal == 0 {
		term.Shift = 1
	}
	return term
}

// Equation is that of t·x = b.
func (t Triangle) Equation(c *check.Check, b, x device.View) (given, found device.View) {
	return b, c.Times(x, t.Term())
}

// Factors is a matrix given as Left·Right.
type Factors struct{ Left, Right Triangle }

// Apply transposes or conjugates the product.
func (f Factors) Apply(trans device.Trans) Factors {
	if trans&device.Transpose != 0 {
		f.Left, f.Right = f.Right, f.Left
	}
	return Factors{f.Left.Apply(trans), f.Right.Apply(trans)}
}

// Times multiplies a probe by the product.
func (f Factors) Times(c *check.Check, v device.View) device.View {
	return c.Times(v, f.Left.Term(), f.Right.Term())
}

// Equation is that of Left·Right·x = b.
func (f Factors) Equation(c *check.Check, b, x device.View) (given, found device.View) {
	return b, f.Times(c, x)
}

// Solve overwrites b with (Left·Right)⁻¹·b.
func (f Factors) Solve(x *op.Exec, b device.View) {
	f.Left.Solve(x, b)
	f.Right.Solve(x, b)
}
