package eig

// geev first balances a: it scales rows and columns so that their norms agree. That can make small eigenvalues far more accurate, as it
// does for a companion matrix. But the vectors are then accurate only for the balanced matrix, and a·v − v·w can be large although
// nothing has failed. So for a matrix that is not balanced, a large residual stands if a second run gives the same.

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
)

// summary is what the checks need to know of a.
type summary struct {
	diagonal array.Array
	// ofSquare is the diagonal of a².
	ofSquare   array.Array
	isBalanced bool
}

// summaryPlan has a probe of ones, and one for each of summarize's three sums.
func summaryPlan(args op.Args) check.Plan {
	n := args.Dims["n"]
	return check.NewPlan(args, n, n, n, n, n, n)
}

// summarize takes a copy of a for a moment, if that has to be scaled.
func summarize(x *op.Exec, a scaled.Matrix) (summary, error) {
	defer x.Scope()()
	n, probes := x.Args.Dims["n"], summaryPlan(x.Args).Begin(x)
	if !probes.Active() {
		return summary{isBalanced: true}, nil
	}
	m, ones := a.Source, probes.Ones(n)
	if a.Scale != 1 {
		m = a.Copy(x).Matrix()
	}
	// rowSums adds up some parts of each row of the entrywise product.
	rowSums := func(left, right device.Matrix, parts ...device.Part) array.Array {
		sums := probes.NewProbe(n)
		for _, part := range parts {
			probes.Accumulate(sums, device.Term{Matrix: left, Part: part, Elementwise: &right, Scale: 1}, ones)
		}
		return x.DownloadValues(sums.Slice(0, 0, n, 1))
	}
	s := summary{x.DownloadDiagonal(m.View), rowSums(m, m.T(), device.Full), true}
	rows := rowSums(m, m.Apply(device.Conjugate), device.StrictLower, device.StrictUpper)
	cols := rowSums(m.T(), m.H(), device.StrictLower, device.StrictUpper)
	err := x.Sync()
	for i := range n {
		// These are squared norms. Balancing leaves alone a row and a column whose norms are within a factor of 2.
		row, col := real(rows.At(i)), real(cols.At(i))
		s.isBalanced = s.isBalanced && max(row, col) <= 3*min(row, col)
	}
	return s, err
}

// checkTraces tests Σw = trace(a) and Σw² = trace(a²). They also see an eigenpair that is repeated.
func (s summary) checkTraces(c *check.Normwise, a scaled.Matrix, values array.Array) {
	sumOf := func(term func(i int) complex128) float64 {
		var sum complex128
		for i := range values.Len() {
			sum += term(i)
		}
		return cmplx.Abs(sum)
	}
	c.Small("Σw = trace(a)", func(int) (float64, float64) {
		return sumOf(func(i int) complex128 { return values.At(i) - s.diagonal.At(i) }), math.Sqrt(float64(values.Len())) * a.Norm()
	})
	c.Small("Σw² = trace(a²)", func(int) (float64, float64) {
		return sumOf(func(i int) complex128 { return values.At(i)*values.At(i) - s.ofSquare.At(i) }), 2 * a.Norm() * a.Norm()
	})
}

// checkVectors tests their length, and a·v = v·diag(w).
func (s summary) checkVectors(x *op.Exec, c *check.Normwise, a scaled.Matrix, w device.View, v device.Matrix) error {
	const text = "a·v = v·diag(w)"
	c.SameNorm("the length of the vectors", v.View, []float64{math.Sqrt(float64(w.Rows))})
	difference := c.Measure(a.AsProduct().Times(check.Of(v)), check.Of(v).Times(check.Diagonal(w)).Scaled(-1))
	measure := func(int) (float64, float64) { return difference[0], a.Norm() }
	if s.isBalanced {
		c.Small(text, measure)
		return nil
	}
	c.Repeatable(text, measure)
	err := x.Sync()
	if relative := difference[0] / a.Norm(); err == nil && relative > math.Sqrt(x.DType.Eps()) {
		x.Warn(api.WarnUnstable, "the rows and columns of %s differ so much in size that its eigenvectors satisfy %s only to %.1g·‖a‖",
			x.Args.Describe("a"), text, relative)
	}
	return err
}
