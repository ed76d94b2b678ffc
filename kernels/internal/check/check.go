// Package check tests a result against its operands in O(n²), by Freivalds' method. To see that F·G = P, it multiplies
// both sides by random vectors x with entries ±U(0.5, 1), in double precision, and takes the residual
//
//	ρ = max over rows of |F·(G·x) − P·x| / (eps·(|F|·(|G|·|x|) + |P|·|x|) + underflow).
//
// The ratio is taken row by row, since one norm over all rows would miss errors in the small rows of a badly scaled
// matrix. x, and any product with it, is called a probe: see device.Probes.
//
// A kernel uses it in four steps:
//
//	c := plan.Begin(x)                                // draws c.X
//	expected := c.Multiply(c.X, check.Matrix(p))      // before P is overwritten
//	actual := c.Multiply(c.X, check.Matrix(f), check.Matrix(g))
//	return c.Verify(check.Equation{Text: "F·G = P", Expected: expected, Actual: actual, Terms: n})
package check

import (
	"math/cmplx"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// typicalResidual is the most that rounding usually gives ρ. It gives more only if its errors all have one sign, as in
// a long sum of equal terms.
const typicalResidual = 8

// Plan is the size of a check. The zero Plan checks nothing.
type Plan struct {
	// width is the result's number of columns, and so the length of the random vector.
	width int
	// Bytes is the device memory that the check holds until the kernel ends.
	Bytes int64
}

// NewPlan plans the check of a rows×cols result. probeLengths has the length of each probe that it will make, besides X.
func NewPlan(args op.Args, rows, cols int, probeLengths ...int) Plan {
	if !args.Verifies() || rows == 0 || cols == 0 {
		return Plan{}
	}
	p := Plan{width: cols}
	for _, length := range append(probeLengths, cols) {
		p.Bytes += array.Bytes(array.Complex128, length, 2)
	}
	return p
}

// Check is a check in progress. If there is nothing to check, its methods do nothing.
type Check struct {
	// X is the random probe, with an entry for each column of the result.
	X device.View

	x     *op.Exec
	width int
	// unused is what is left of the memory that probes are cut from.
	unused device.View
}

// Begin allocates the check's memory and draws X.
func (p Plan) Begin(x *op.Exec) *Check {
	c := &Check{x: x, width: p.width}
	if c.Active() {
		c.unused = x.NewOf(array.Complex128, int(p.Bytes)/array.Complex128.Size(), 1)
		all := device.NewView(c.unused.Buffer, array.Complex128, x.Count()*c.unused.Rows, 1)
		c.X = c.NewProbe(p.width)
		// The members of a batch share one X.
		c.X.BatchStride = 0
		x.RandomProbe(c.X, all.Slice(2*p.width, 0, all.Rows-2*p.width, 1), x.NextSeed())
	}
	return c
}

// Active reports whether there is anything to check.
func (c *Check) Active() bool { return c.width > 0 }

// NewProbe is a new probe of zeros.
func (c *Check) NewProbe(length int) device.View {
	if !c.Active() {
		return device.View{}
	}
	if c.unused.Rows < 2*length {
		panic("a check made more probes than it planned")
	}
	probe := device.NewView(c.unused.Buffer, array.Complex128, length, 2)
	// In a batch, the members of each probe are adjacent, so that a pass over it reads one stretch of memory.
	probe.Offset, probe.BatchStride = c.unused.Offset, 2*length
	c.unused.Offset += 2 * length * c.x.Count()
	c.unused.Rows -= 2 * length
	return probe
}

// Ones is a new probe of ones. Multiplying a matrix by it sums each row.
func (c *Check) Ones(length int) device.View {
	ones := c.NewProbe(length)
	if c.Active() {
		c.x.Fill(ones, device.Full, 1)
	}
	return ones
}

// Matrix is all of a matrix, as a term to multiply by.
func Matrix(m device.Matrix) device.Term { return Scaled(1, m) }

// Scaled is a multiple of a matrix, as a term to multiply by.
func Scaled(scale complex128, m device.Matrix) device.Term {
	return device.Term{Matrix: m, Part: device.Full, Scale: scale}
}

// Shifted is m + shift·I, as a term to multiply by.
func Shifted(m device.Matrix, shift complex128) device.Term {
	return device.Term{Matrix: m, Part: device.Full, Shift: shift, Scale: 1}
}

// UnderflowLimit is the magnitude below which underflow, and not eps, bounds an entry's rounding error.
func UnderflowLimit(dtype array.DType) float64 { return dtype.SmallestNormal() / dtype.Eps() }

// Accumulate adds term·v to the probe y.
func (c *Check) Accumulate(y device.View, term device.Term, v device.View) {
	if c.Active() {
		c.x.MultiplyProbe(y, allowUnderflow(term, c.x.DType, v.Rows*c.width), v)
	}
}

// allowUnderflow widens a term's bounds. Any entry may have underflowed, and so may each of the products that go into a row.
func allowUnderflow(term device.Term, dtype array.DType, products int) device.Term {
	limit := UnderflowLimit(dtype)
	term.Floor, term.Slack = max(term.Floor, limit), limit*float64(products)*max(1, cmplx.Abs(term.Scale))
	return term
}

// Multiply returns terms[0]·terms[1]·…·v. It makes a probe for each term.
func (c *Check) Multiply(v device.View, terms ...device.Term) device.View {
	for _, term := range slices.Backward(terms) {
		rows, _ := term.Matrix.Dims()
		product := c.NewProbe(rows)
		c.Accumulate(product, term, v)
		v = product
	}
	return v
}

// Equation is two probes that must be equal, except for rounding.
type Equation struct {
	// Text is the equation for an error message, as in "L·U = P·a".
	Text string
	// Expected comes from the operands alone, and Actual from the result.
	Expected, Actual device.View
	// Terms is the most terms that are summed for one entry of the result.
	Terms int
	// IsBlock is set if the probes are those of one block of the result, whose rows would mean nothing to the caller.
	IsBlock bool
	// Headroom, if set, is how much larger than Expected the sums on the way to the result may be.
	Headroom float64
	// MayOverflow, if set, reports whether operands of moderate size can give NaN or Inf. If they cannot, NaN or Inf in
	// the result fails the check. It is called after Sync.
	MayOverflow func() bool
}

// AlwaysMayOverflow is the MayOverflow of solves and factorizations, since a division can overflow on moderate operands.
func AlwaysMayOverflow() bool { return true }

// IsTypical waits for the stream, and reports whether two probes are as close as rounding usually leaves them. It
// records nothing, so a kernel may go on to compute its result in another way.
func (c *Check) IsTypical(expected, actual device.View) (bool, error) {
	var r device.Residual
	c.x.CompareProbes(expected, actual, 0, &r)
	err := c.x.Sync()
	return r.Compared == expected.Rows && r.Max <= typicalResidual*c.x.DType.Eps(), err
}

// Verify waits for the stream, and fails if rounding cannot explain the residual. If rounding could explain it but
// rarely gives so much, the job is run a second time, and must give the same bits. In a batch, Verify does not wait: it
// marks each member with more than a typical residual for retry.
func (c *Check) Verify(e Equation) error {
	x, eps := c.x, c.x.DType.Eps()
	if !c.Active() {
		if x.Args.Verifies() {
			x.RecordResidual(0)
		}
		return nil
	}
	if x.Batch != nil {
		residuals := make([]float64, x.Batch.Count)
		x.Batch.CompareProbes(e.Expected, e.Actual, residuals)
		x.Batch.Require(func(i int) bool { return residuals[i] <= typicalResidual*eps })
		x.Batch.RecordResiduals(residuals)
		return nil
	}
	return verify(x, e, e.Expected.Rows, c.width, func(ceiling float64, r *device.Residual) {
		x.CompareProbes(e.Expected, e.Actual, ceiling, r)
	})
}

// VerifyColumn is Verify for result = term·v, where v is one column. Computing that product again costs no more than a probe would,
// so it needs no Plan and e needs no probes. It is not for a batch.
func VerifyColumn(x *op.Exec, e Equation, term device.Term, v, result device.Matrix) error {
	rows, cols := term.Matrix.Dims()
	return verify(x, e, rows, 1, func(ceiling float64, r *device.Residual) {
		x.CompareProduct(allowUnderflow(term, x.DType, cols), v, result, ceiling, r)
	})
}

// verify judges the residual that compare finds for a result with these rows and columns.
func verify(x *op.Exec, e Equation, rows, cols int, compare func(ceiling float64, r *device.Residual)) error {
	// A sum of this many terms has an error of at most about length·eps, and cannot overflow if its terms are under the ceiling.
	length := float64(e.Terms + cols)
	ceiling := x.DType.Max() / (16 * length * length) / max(1, e.Headroom)
	var r device.Residual
	compare(ceiling, &r)
	if err := x.Sync(); err != nil {
		return err
	}
	residual, limit := r.Max/x.DType.Eps(), max(typicalResidual, 4*length)
	switch {
	case !(residual <= limit):
		return failed("%s is off by %.3g eps, and rounding can explain %.0f at most", e.Text, residual, limit)
	case r.NonFinite > 0 && (e.MayOverflow == nil || !e.MayOverflow()):
		return failed("%s has NaN or Inf in %d rows whose operands are far from overflow", e.Text, r.NonFinite)
	}
	x.RecordCheck(op.CheckSummary{Checksum: r.Checksum, NeedsRerun: residual > typicalResidual || r.NonFinite > 0})
	if skipped := rows - r.Compared; skipped > 0 && e.IsBlock {
		x.WarnNotVerified("%s was not checked in the rows where it is not finite or its sums overflow", e.Text)
	} else if skipped > 0 {
		x.WarnNotVerified("%s was not checked in %d of its %d rows, where it is not finite or its sums overflow", e.Text, skipped, rows)
	} else {
		x.RecordResidual(residual)
	}
	return nil
}

func failed(format string, args ...any) error {
	return problem.New(problem.VerificationFailed, "the result failed its check: "+format, args...)
}
