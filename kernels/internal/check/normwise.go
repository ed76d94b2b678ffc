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
	// typical is the largest residual that is not unusual.
	typical float64
	// measure is called after Sync. It gives an error for each member of a batch, and a scale for each or one for all.
	measure func() (errors, scales []float64)
}

// typicalOrthogonality is typicalResidual for qᴴ·q = I, which no iteration's tolerance enters.
const typicalOrthogonality = 2

// residuals is each member's error over unit times its scale. It overwrites the errors. A batch may have a million members, so the
// loop has no call and no branch.
func (t normwiseTest) residuals(unit float64) []float64 {
	// This keeps 0/0 from being NaN, and is far below any scale that is not 0.
	const tiny = 0x1p-1000
	errors, scales := t.measure()
	step := min(1, len(scales)-1)
	for i, err := range errors {
		errors[i] = err / (unit*scales[i*step] + tiny)
	}
	return errors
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
		n.tests = append(n.tests, normwiseTest{text, typicalResidual, func() (errors, scales []float64) {
			errors, scales = make([]float64, n.x.Count()), make([]float64, n.x.Count())
			for i := range errors {
				errors[i], scales[i] = measure(i)
				errors[i] = math.Abs(errors[i])
			}
			return errors, scales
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

// Equal tests that two products differ by little beside a scale. scales has one for each member or one for all, after Sync.
func (n *Normwise) Equal(text string, left, right Product, scales []float64) {
	n.equal(text, typicalResidual, left, right, scales)
}

func (n *Normwise) equal(text string, typical float64, left, right Product, scales []float64) {
	if n.Active() {
		norms := n.Measure(left, right.Scaled(-1))
		n.tests = append(n.tests, normwiseTest{text, typical, func() ([]float64, []float64) { return norms, scales }})
	}
}

// Orthonormal tests that qᴴ·q = I.
func (n *Normwise) Orthonormal(text string, q device.Matrix) {
	_, cols := q.Dims()
	n.equal(text, typicalOrthogonality, Of(q.H(), q), Identity(q, 1), []float64{math.Sqrt(float64(cols))})
}

// SameNorm tests that each member of a view has the Frobenius norm that is wanted, which is read after Sync.
func (n *Normwise) SameNorm(text string, v device.View, want []float64) {
	if n.Active() {
		norms := n.x.Norms(v)
		n.Close(text, func(i int) (float64, float64) { return norms[i] - want[i], want[i] })
	}
}

// Verify waits for the stream, and judges each test as Check.Verify does. But while another method is left to try, a
// residual that is merely unusual fails too.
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
		x.Batch.AfterSync(func() {
			for _, test := range n.tests {
				residuals := test.residuals(unit)
				for i, residual := range residuals {
					if !(residual <= test.typical*eps) {
						x.Batch.MarkForRetry(i)
					}
				}
				x.Batch.RecordResiduals(residuals)
			}
		})
		return nil
	}
	if err := x.Sync(); err != nil {
		return err
	}
	// Errors that all have one sign grow in proportion to the length of a sum. But an error of a hundredth never passes.
	limit := max(typicalResidual, min(32+8*longest/unit, 0.01/(unit*eps)))
	x.RecordResidual(0)
	for _, test := range n.tests {
		residual := test.residuals(unit)[0] / eps
		if x.HasNextMethod() {
			limit = test.typical
		}
		if !(residual <= limit) {
			return failed("%s has a residual of %.3g, which is over %.0f", test.text, residual, limit)
		}
		x.RecordCheck(op.CheckSummary{Checksum: math.Float64bits(residual), NeedsRerun: residual > typicalResidual})
		x.RecordResidual(residual)
	}
	return nil
}
