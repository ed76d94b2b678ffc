// Package solve holds what the solvers share: the shapes of a system, substitution and the condition estimate.
package solve

import (
	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/kernels/internal/screen"
)

// System is a square matrix of order N with Sides right sides in the operand b.
type System struct {
	N, Sides int
	DType    matrix.DType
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
			WithHint("Each column of b is one right side.")
	}
	dtype, err := args.DType(coefficients, "b", "shift")
	return System{N: n, Sides: sides, DType: dtype, coefficients: coefficients, shape: b.Shape}, err
}

// SweepFlops is the work of one triangular solve.
func (s System) SweepFlops() float64 { return float64(s.N) * float64(s.N) * float64(s.Sides) }

// Plan plans a solve whose work turns the screened right sides into x. flops counts real operations, and scratch is
// what work needs beyond one vector.
func (s System) Plan(flops float64, scratch int64, work func(x *op.Exec, b device.View) (device.View, error)) *op.Plan {
	consumes := []string{"b"}
	if s.FactorsInPlace {
		consumes = append(consumes, s.coefficients)
	}
	return &op.Plan{
		DType: s.DType, Reads: []string{s.coefficients, "b"}, Consumes: consumes, Outputs: []matrix.Spec{matrix.NewSpec(s.DType, s.shape...)},
		Flops:   op.Flops(s.DType, flops),
		Scratch: max(op.LayoutBytes(s.DType, s.N, s.Sides), matrix.Bytes(s.DType, s.N)+scratch),
		Run: func(x *op.Exec) error {
			if _, err := screen.Finite(x, "b", device.Whole); err != nil {
				return err
			}
			solution, err := work(x, x.ColumnMajor(x.Input("b")))
			if err != nil {
				return err
			}
			if err := screen.Overflow(x, "x", solution); err != nil {
				return err
			}
			x.Return(0, solution.Matrix())
			return nil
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

// Factors is a matrix given as Left·Right.
type Factors struct{ Left, Right Triangle }

// Apply transposes or conjugates the product.
func (f Factors) Apply(trans device.Trans) Factors {
	if trans&device.Transpose != 0 {
		f.Left, f.Right = f.Right, f.Left
	}
	return Factors{f.Left.Apply(trans), f.Right.Apply(trans)}
}

// Solve overwrites b with (Left·Right)⁻¹·b.
func (f Factors) Solve(x *op.Exec, b device.View) {
	f.Left.Solve(x, b)
	f.Right.Solve(x, b)
}
