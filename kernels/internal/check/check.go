// Package check tests a result against its inputs in O(n²). To see that F·G = P, it multiplies both sides by two fresh
// vectors x with entries ±U(0.5, 1), in double precision, and takes
//
//	ρ = max over rows of |F(Gx) − Px| / (eps·(|F|(|G||x|) + |P||x|) + underflow).
//
// The ratio is componentwise because a norm would cry wolf at a badly scaled matrix.
package check

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// usual is the most that rounding gives ρ, unless its errors all lean one way, as in a long sum of equal terms.
const usual = 8

// Plan is the size of a check. That of an empty result does no work.
type Plan struct {
	width int
	// Bytes is the device memory that the check holds until the kernel ends.
	Bytes int64
}

// NewPlan plans the check of a rows×cols result, which makes a probe of each of these lengths beside x.
func NewPlan(args op.Args, rows, cols int, lengths ...int) Plan {
	if !args.Verifies() || rows == 0 || cols == 0 {
		return Plan{}
	}
	p := Plan{width: cols}
	for _, length := range append(lengths, cols) {
		p.Bytes += array.Bytes(array.Complex128, length, 2)
	}
	return p
}

// Check is one under way. Where there is nothing to check, its methods do nothing.
type Check struct {
	// X is the random vectors.
	X device.View

	x      *op.Exec
	width  int
	unused device.View
}

// Begin draws the vectors.
func (p Plan) Begin(x *op.Exec) *Check {
	c := &Check{x: x, width: p.width}
	if c.Active() {
		c.unused = x.NewOf(array.Complex128, int(p.Bytes)/array.Complex128.Size(), 1)
		x.Fill(c.unused, device.Full, 0)
		c.X = c.Zero(p.width)
		// The members of a batch share them.
		c.X.BatchStride = 0
		x.RandomProbe(c.X, x.NextSeed())
	}
	return c
}

// Active reports whether there is anything to check.
func (c *Check) Active() bool { return c.width > 0 }

// Zero is a new probe.
func (c *Check) Zero(length int) device.View {
	if !c.Active() {
		return device.View{}
	}
	if c.unused.Rows < 2*length {
		panic("a check made more probes than it planned")
	}
	probe := device.NewView(c.unused.Buffer, array.Complex128, length, 2)
	probe.BatchStride = c.unused.BatchStride
	probe.Offset, c.unused = c.unused.Offset, c.unused.Slice(2*length, 0, c.unused.Rows-2*length, 1)
	return probe
}

// Ones is a new probe with which Times sums rows.
func (c *Check) Ones(length int) device.View {
	ones := c.Zero(length)
	if c.Active() {
		c.x.Fill(ones, device.Full, 1)
	}
	return ones
}

// Whole is a matrix as a term.
func Whole(m device.Matrix) device.Term { return Scaled(1, m) }

// Scaled is a multiple of a matrix as a term.
func Scaled(by complex128, m device.Matrix) device.Term {
	return device.Term{Matrix: m, Part: device.Full, Scale: by}
}

// Floor is the size under which an entry's rounding error is that of underflow.
func Floor(dtype array.DType) float64 { return dtype.SmallestNormal() / dtype.Eps() }

// Add adds term·v to the probe y.
func (c *Check) Add(y device.View, term device.Term, v device.View) {
	if c.Active() {
		// Any entry may have underflowed, and so may each product in each entry of each column.
		floor := Floor(c.x.DType)
		term.Floor, term.Slack = max(term.Floor, floor), floor*float64(v.Rows)*float64(c.width)*max(1, cmplx.Abs(term.Scale))
		c.x.MultiplyProbe(y, term, v)
	}
}

// Times is the product of terms and v. It makes a probe for each term.
func (c *Check) Times(v device.View, terms ...device.Term) device.View {
	for i := len(terms) - 1; i >= 0; i-- {
		rows, _ := terms[i].Matrix.Dims()
		product := c.Zero(rows)
		c.Add(product, terms[i], v)
		v = product
	}
	return v
}

// Claim is that two probes are equal but for rounding.
type Claim struct {
	// Text is the equation, as in "L·U = P·a".
	Text string
	// Given comes from the operands alone, and Found from the result.
	Given, Found device.View
	// Terms is the most that are summed for one entry.
	Terms int
	// Headroom, if set, is how much larger than Given the sums on the way to the result may be.
	Headroom float64
	// MayOverflow, if set, reports whether moderate operands can give a result that is not finite. It may read what the
	// stream has been asked for.
	MayOverflow func() bool
}

// Always is the MayOverflow of whatever divides.
func Always() bool { return true }

// IsUsual waits for the stream, and reports whether two probes are as close as rounding usually leaves them. Nothing
// is recorded, so a kernel may go on to compute its result in another way.
func (c *Check) IsUsual(given, found device.View) (bool, error) {
	var gap device.Residual
	c.x.CompareProbes(given, found, 0, &gap)
	err := c.x.Sync()
	return gap.Compared == given.Rows && gap.Max <= usual*c.x.DType.Eps(), err
}

// Judge waits for the stream, and refuses a result that rounding cannot explain.
func (c *Check) Judge(claim Claim) error {
	x := c.x
	if x.Batch != nil {
		c.judgeMembers(claim)
		return nil
	}
	if !c.Active() {
		if x.Args.Verifies() {
			x.Verified(0)
		}
		return nil
	}
	length := float64(claim.Terms + c.width)
	var gap device.Residual
	x.CompareProbes(claim.Given, claim.Found, x.DType.Max()/(16*length*length)/max(1, claim.Headroom), &gap)
	if err := x.Sync(); err != nil {
		return err
	}
	residual, limit := gap.Max/x.DType.Eps(), math.Max(usual, 4*length)
	switch {
	case !(residual <= limit):
		return failed("%s is off by %.3g eps, and rounding can explain %.0f at most", claim.Text, residual, limit)
	case gap.NonFinite > 0 && (claim.MayOverflow == nil || !claim.MayOverflow()):
		return failed("%s has NaN or Inf in %d rows whose operands are far from overflow", claim.Text, gap.NonFinite)
	}
	x.Leave(op.Trace{Print: gap.Checksum, Doubtful: residual > usual || gap.NonFinite > 0})
	if skipped := claim.Given.Rows - gap.Compared; skipped > 0 {
		x.NotVerified("%s was not checked in %d of its %d rows, where it is not finite or its sums overflow", claim.Text, skipped, claim.Given.Rows)
	} else {
		x.Verified(residual)
	}
	return nil
}

// judgeMembers doubts the members whose residual is unusual. Each is then computed and judged alone.
func (c *Check) judgeMembers(claim Claim) {
	if !c.Active() {
		return
	}
	batch, eps := c.x.Batch, c.x.DType.Eps()
	gaps := make([]float64, batch.Count)
	batch.CompareProbes(claim.Given, claim.Found, gaps)
	batch.Require(func(i int) bool { return gaps[i] <= usual*eps })
	batch.Checked(func(i int) float64 { return gaps[i] / eps })
}

func failed(format string, args ...any) error {
	return problem.New(problem.VerificationFailed, "the result failed its check: "+format, args...)
}
