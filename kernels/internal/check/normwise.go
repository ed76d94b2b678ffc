package check

// QR, eigenvalues and the SVD are stable in norm, and not row by row. So they test that a sum of products E, such as a − Q·R, is
// small beside a. For a random vector x, ‖E·x‖ is about the Frobenius norm of E, and the residual is
//
//	ρ = ‖E·x‖ / ((16 + 2√n)·eps·‖a‖),
//
// where n is the longest side of an operand. LAPACK's own results give from 0.1 to about 8, and its SVD more.

import (
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// Normwise is the tests of one decomposition. Without the parameter verify, its methods do nothing.
type Normwise struct {
	x *op.Exec
	// unit is the error, relative to the scale, that makes a residual of 1.
	unit, longest float64
	tests         []normwiseTest
}

type normwiseTest struct {
	text string
	// typical is the residual above which the next method is tried.
	typical float64
	// isUnbounded lets any finite residual stand, if it repeats.
	isUnbounded bool
	// measure is called after Sync, for each member of a batch.
	measure func(member int) (err, scale float64)
	// ratios stands for measure in a batch, if it is not empty. Each member's entry is its error, and the scale is scale. largest
	// tells whether all have passed, so that the host seldom has to look at each.
	ratios  device.View
	scale   float64
	largest *device.ScanResult
}

const (
	// typicalOrthogonality is typicalResidual for qᴴ·q = I, which no iteration's tolerance enters.
	typicalOrthogonality = 2
	// typicalDeflation is typicalResidual for an SVD by way of a bidiagonal matrix, whose iteration sets small entries to zero. On Kahan's
	// matrix, LAPACK's gesdd leaves an error of 12, and one random vector can measure twice that.
	typicalDeflation = 32
)

// NewNormwise starts a check that has no tests yet.
func NewNormwise(x *op.Exec) *Normwise {
	n := &Normwise{x: x}
	for _, length := range x.Args.Dims {
		n.longest = max(n.longest, float64(length))
	}
	n.unit = (16 + 2*math.Sqrt(n.longest)) * x.DType.Eps()
	return n
}

// Active reports whether there is anything to check.
func (n *Normwise) Active() bool { return n.x.Args.Verifies() }

// NormwiseWorkspace is the memory of a check whose largest test has probes of these lengths: one for each factor, except the first of
// each product, and two more.
func NormwiseWorkspace(args op.Args, lengths ...int) int64 {
	const mostRatios = 3
	return NewPlan(args, 1, max(1, lengths[0]), lengths[1:]...).Bytes + array.Bytes(array.Float64, mostRatios)
}

// Small tests that an error is as small beside a scale as rounding leaves it. measure is called after Sync.
func (n *Normwise) Small(text string, measure func(member int) (err, scale float64)) {
	if n.Active() {
		n.tests = append(n.tests, normwiseTest{text: text, typical: typicalResidual, measure: measure})
	}
}

// Repeatable is Small for an error that a right result can make large. That stands if a second run gives the same. It is not for a batch.
func (n *Normwise) Repeatable(text string, measure func(member int) (err, scale float64)) {
	if n.Active() {
		n.tests = append(n.tests, normwiseTest{text: text, isUnbounded: true, measure: measure})
	}
}

// Measure estimates the Frobenius norm of a sum of products, for each member. The values are there after Sync.
func (n *Normwise) Measure(products ...Product) []float64 {
	defer n.x.Scope()()
	return n.x.Norms(n.probe(products...))
}

// probe is a sum of products times a random vector, as one column. It is empty if there is nothing to check.
func (n *Normwise) probe(products ...Product) device.View {
	rows, _ := products[0][0][0].Matrix.Dims()
	_, cols := products[0][len(products[0])-1][0].Matrix.Dims()
	lengths := []int{rows}
	for _, p := range products {
		for _, f := range p[1:] {
			length, _ := f[0].Matrix.Dims()
			lengths = append(lengths, length)
		}
	}
	c := NewPlan(n.x.Args, rows, cols, lengths...).Begin(n.x)
	if !c.Active() {
		return device.View{Stride: 1}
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
				n.x.MultiplyProbe(next, term, probe)
			}
			probe = next
		}
	}
	return sum.Slice(0, 0, rows, 1)
}

// Scale is what an error is compared with: Norm, or in a batch, Norm times each member's NormF of a part of View, if that is set.
type Scale struct {
	Norm float64
	View device.View
	Part device.Part
}

// Equal tests that two products differ by little beside a scale.
func (n *Normwise) Equal(text string, left, right Product, scale Scale) {
	n.equal(normwiseTest{text: text, typical: typicalResidual}, left, right, scale)
}

// EqualAfterDeflation is Equal for an SVD by way of a bidiagonal matrix.
func (n *Normwise) EqualAfterDeflation(text string, left, right Product, scale Scale) {
	n.equal(normwiseTest{text: text, typical: typicalDeflation}, left, right, scale)
}

// Orthonormal tests that qᴴ·q = I.
func (n *Normwise) Orthonormal(text string, q device.Matrix) {
	_, cols := q.Dims()
	n.equal(normwiseTest{text: text, typical: typicalOrthogonality}, Of(q.H(), q), Identity(q, 1), Scale{Norm: math.Sqrt(float64(cols))})
}

func (n *Normwise) equal(test normwiseTest, left, right Product, scale Scale) {
	x := n.x
	switch {
	case !n.Active():
		return
	case x.Batch == nil:
		norm := n.Measure(left, right.Scaled(-1))
		test.measure = func(int) (float64, float64) { return norm[0], scale.Norm }
	default:
		test.ratios = device.NewView(x.NewOf(array.Float64, 1, 1).Buffer, array.Float64, x.Count(), 1)
		test.scale, test.largest = scale.Norm, &device.ScanResult{}
		defer x.Scope()()
		x.Batch.RelativeNorm(test.ratios, n.probe(left, right.Scaled(-1)), scale.View, scale.Part)
		x.Scan(test.ratios.Matrix(), device.Full, test.largest)
	}
	n.tests = append(n.tests, test)
}

// SameNorm tests that each member of a view has the Frobenius norm that is wanted, which is read after Sync.
func (n *Normwise) SameNorm(text string, v device.View, want []float64) {
	if n.Active() {
		norms := n.x.Norms(v)
		n.Small(text, func(i int) (float64, float64) { return norms[i] - want[i], want[i] })
	}
}

func (n *Normwise) residual(err, scale float64) float64 {
	if err == 0 {
		return 0
	}
	return math.Abs(err) / scale / n.unit
}

// Verify waits for the stream, and judges each test as Check.Verify does. But while another method is left to try, a residual that is
// merely unusual fails too.
func (n *Normwise) Verify() error {
	x := n.x
	if !n.Active() {
		return nil
	}
	if err := x.Sync(); err != nil {
		return err
	}
	if x.Batch != nil {
		return n.verifyBatch()
	}
	// Errors that all have one sign grow in proportion to the length of a sum. But an error of a hundredth never passes.
	lastLimit := max(typicalResidual, min(32+8*n.longest*x.DType.Eps()/n.unit, 0.01/n.unit))
	x.RecordResidual(0)
	for _, test := range n.tests {
		residual, limit := n.residual(test.measure(0)), lastLimit
		if test.isUnbounded {
			limit = math.MaxFloat64
		} else if x.HasNextMethod() {
			limit = min(limit, test.typical)
		}
		if !(residual <= limit) {
			return failed("%s has a residual of %.3g, which is over %.0f", test.text, residual, limit)
		}
		x.RecordCheck(op.CheckSummary{Checksum: math.Float64bits(residual), NeedsRerun: residual > max(typicalResidual, test.typical)})
		x.RecordResidual(residual)
	}
	return nil
}

// verifyBatch marks each member that has an unusual residual for retry.
func (n *Normwise) verifyBatch() error {
	x := n.x
	for _, test := range n.tests {
		if test.largest != nil {
			if worst := n.residual(test.largest.MaxAbs, test.scale); worst <= test.typical && !test.largest.NonFinite.Found {
				x.RecordResidual(worst)
				continue
			}
			ratios := array.NewArray(array.NewSpec(array.Float64, x.Count()))
			x.Download(ratios.Data, test.ratios)
			if err := x.Sync(); err != nil {
				return err
			}
			test.measure = func(i int) (float64, float64) { return real(ratios.At(i)), test.scale }
		}
		worst := 0.0
		for i := range x.Count() {
			if residual := n.residual(test.measure(i)); !(residual <= test.typical) {
				x.Batch.MarkForRetry(i)
			} else if residual > worst {
				worst = residual
			}
		}
		x.RecordResidual(worst)
	}
	return nil
}
