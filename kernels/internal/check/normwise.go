package check

// QR, eigenvalues and the SVD are stable in norm, and not row by row. So they test that a sum of products E, such as a − Q·R, is
// small beside a. For a random vector x, ‖E·x‖ is about the Frobenius norm of E, and the residual is
//
//	ρ = ‖E·x‖ / ((16 + 2√n)·eps·‖a‖),
//
// where n is the longest side of an operand. LAPACK's own results give from 0.1 to about 8.

import (
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// Factor is a matrix in a product, as a sum of terms.
type Factor []device.Term

// Product is its factors multiplied together.
type Product []Factor

// Of is the product of whole matrices.
func Of(matrices ...device.Matrix) (p Product) {
	for _, m := range matrices {
		p = append(p, Factor{Matrix(m)})
	}
	return p
}

// Diagonal is the square matrix that has a contiguous vector on its diagonal.
func Diagonal(vector device.View) Product {
	n := vector.Rows * vector.Cols
	vector.Rows, vector.Cols, vector.Stride = n, n, 0
	return Product{{{Matrix: vector.Matrix().T(), Part: device.Diagonal, Scale: 1}}}
}

// Identity is scale·I, with as many columns as m. It borrows m's view, and reads none of it.
func Identity(m device.Matrix, scale float64) Product {
	_, m.View.Rows = m.Dims()
	identity := Diagonal(m.View.Slice(0, 0, m.View.Rows, 1))
	identity[0][0].Part, identity[0][0].Shift = 0, complex(scale, 0)
	return identity
}

// Times is the product of p and others, in that order.
func (p Product) Times(others ...Product) Product {
	return slices.Concat(append([]Product{p}, others...)...)
}

// Scaled is a multiple of p.
func (p Product) Scaled(scale float64) Product {
	first := slices.Clone(p[0])
	for i := range first {
		first[i].Scale *= complex(scale, 0)
	}
	return Product{first}.Times(p[1:])
}

// Normwise is the tests of one decomposition. Without the parameter verify, its methods do nothing.
type Normwise struct {
	x     *op.Exec
	tests []normwiseTest
}

type normwiseTest struct {
	text string
	// relativeError is called after Sync, for each member of a batch.
	relativeError func(member int) float64
}

// NewNormwise starts a check that has no tests yet.
func NewNormwise(x *op.Exec) *Normwise { return &Normwise{x: x} }

// Active reports whether there is anything to check.
func (n *Normwise) Active() bool { return n.x.Args.Verifies() }

// NormwiseWorkspace is the memory that one test takes for a moment, if its probes have these lengths: one for each factor, but for
// the first of each product, and two more.
func NormwiseWorkspace(args op.Args, lengths ...int) int64 {
	return NewPlan(args, 1, max(1, lengths[0]), lengths[1:]...).Bytes
}

// Close tests that an error is as small beside a scale as rounding leaves it. measure is called after Sync.
func (n *Normwise) Close(text string, measure func(member int) (err, scale float64)) {
	if n.Active() {
		n.tests = append(n.tests, normwiseTest{text, func(member int) float64 {
			if err, scale := measure(member); err != 0 {
				return math.Abs(err) / scale
			}
			return 0
		}})
	}
}

// Measure estimates the Frobenius norm of a sum of products, for each member. The values are there after Sync.
func (n *Normwise) Measure(products ...Product) []float64 {
	x := n.x
	rows, _ := products[0][0][0].Matrix.Dims()
	_, cols := products[0][len(products[0])-1][0].Matrix.Dims()
	lengths := []int{rows}
	for _, p := range products {
		for _, f := range p[1:] {
			length, _ := f[0].Matrix.Dims()
			lengths = append(lengths, length)
		}
	}
	defer x.Scope()()
	c := NewPlan(x.Args, rows, cols, lengths...).Begin(x)
	if !c.Active() {
		return make([]float64, x.Count())
	}
	sum := c.NewProbe(rows)
	for _, p := range products {
		probe := c.X
		for i, f := range slices.Backward(p) {
			next := sum
			if length, _ := f[0].Matrix.Dims(); i > 0 {
				next = c.NewProbe(length)
			}
			for _, term := range f {
				x.MultiplyProbe(next, term, probe)
			}
			probe = next
		}
	}
	return x.Norms(sum.Slice(0, 0, rows, 1))
}

// Equal tests that two products differ by little beside each member's scale, which is read after Sync.
func (n *Normwise) Equal(text string, left, right Product, scale func(member int) float64) {
	norms := n.Measure(left, right.Scaled(-1))
	n.Close(text, func(i int) (float64, float64) { return norms[i], scale(i) })
}

// Orthonormal tests that qᴴ·q = I.
func (n *Normwise) Orthonormal(text string, q device.Matrix) {
	_, cols := q.Dims()
	norm := math.Sqrt(float64(cols))
	n.Equal(text, Of(q.H(), q), Identity(q, 1), func(int) float64 { return norm })
}

// SameNorm tests that a view has these Frobenius norms, which are read after Sync.
func (n *Normwise) SameNorm(text string, v device.View, want func(member int) float64) {
	if n.Active() {
		norms := n.x.Norms(v)
		n.Close(text, func(i int) (float64, float64) { return norms[i] - want(i), want(i) })
	}
}

// Verify waits for the stream, and judges each test as Check.Verify does.
func (n *Normwise) Verify() error {
	x, longest := n.x, 0.0
	if !n.Active() {
		return nil
	}
	for _, length := range x.Args.Dims {
		longest = max(longest, float64(length))
	}
	unit, eps := 16+2*math.Sqrt(longest), x.DType.Eps()
	if x.Batch != nil {
		residuals := make([]float64, x.Batch.Count)
		x.Batch.Require(func(i int) bool {
			for _, test := range n.tests {
				residuals[i] = max(residuals[i], test.relativeError(i)/unit)
			}
			return residuals[i] <= typicalResidual*eps
		})
		x.Batch.RecordResiduals(residuals)
		return nil
	}
	if err := x.Sync(); err != nil {
		return err
	}
	// Errors that all have one sign grow in proportion to the length of a sum. But an error of a hundredth never passes.
	limit := max(typicalResidual, min(32+8*longest/unit, 0.01/(unit*eps)))
	x.RecordResidual(0)
	for _, test := range n.tests {
		residual := test.relativeError(0) / (unit * eps)
		if !(residual <= limit) {
			return failed("%s has a residual of %.3g, and rounding can explain %.0f at most", test.text, residual, limit)
		}
		x.RecordCheck(op.CheckSummary{Checksum: math.Float64bits(residual), NeedsRerun: residual > typicalResidual})
		x.RecordResidual(residual)
	}
	return nil
}
