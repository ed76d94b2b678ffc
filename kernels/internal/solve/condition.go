package solve

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// NormWanted returns a place for the matrix's 1-norm, or nil if the call does without rcond.
func NormWanted(args op.Args) *float64 {
	if args.ChecksCondition() {
		return new(float64)
	}
	return nil
}

// ReportCondition records rcond = 1/(‖a‖₁·‖a⁻¹‖₁) for a matrix of order n, and warns when it is under eps.
func ReportCondition(x *op.Exec, n int, condition float64) {
	rcond := min(1, 1/condition)
	if n == 0 {
		rcond = 1
	} else if math.IsNaN(rcond) {
		rcond = 0
	}
	if x.Args.ReportsRCond() {
		x.Findings.RCond = new(api.Float(rcond))
	}
	if eps := x.DType.Eps(); rcond < eps {
		x.Warn(api.WarnIllConditioned, "%s is singular to working precision: rcond = %.3g is under eps = %.3g, so the result may have no correct digit",
			x.Args.Describe("a"), rcond, eps)
	}
}

// Factored is a square matrix that can be solved with: a Triangle, or Factors.
type Factored interface {
	order() int
	// solveUnder overwrites b with op(a)⁻¹·b.
	solveUnder(x *op.Exec, trans device.Trans, b device.View)
}

func (t Triangle) order() int { return t.Matrix.View.Rows }
func (f Factors) order() int  { return f.Left.order() }

func (t Triangle) solveUnder(x *op.Exec, trans device.Trans, b device.View) {
	t.Apply(trans).Solve(x, b)
}
func (f Factors) solveUnder(x *op.Exec, trans device.Trans, b device.View) {
	f.Apply(trans).Solve(x, b)
}

// EstimateCondition reports the condition of a matrix with this 1-norm, in a few solves with one right side, unless
// norm is nil. Row swaps do not change the 1-norm of an inverse, so LU's are not needed.
func EstimateCondition(x *op.Exec, f Factored, norm *float64) error {
	if norm == nil {
		return nil
	}
	n := f.order()
	if n == 0 {
		ReportCondition(x, 0, 1)
		return nil
	}
	e := newEstimator(x, f, *norm)
	defer x.Release(e.probe)
	if !x.Args.ReportsRCond() && e.surelyRegular(n) {
		return nil
	}
	condition := e.scale * e.estimate(n)
	if err := x.Sync(); err != nil {
		return err
	}
	ReportCondition(x, n, condition)
	return nil
}

// Condition is the estimate alone, for a matrix that is not empty.
func Condition(x *op.Exec, f Factors, norm float64) (float64, error) {
	e := newEstimator(x, f, norm)
	defer x.Release(e.probe)
	return e.scale * e.estimate(e.probe.Rows), x.Sync()
}

// estimator is Hager's method with Higham's refinements: a climb towards the inverse's largest column.
type estimator struct {
	x       *op.Exec
	factors Factored
	scale   float64
	host    array.Array
	probe   device.View
}

func newEstimator(x *op.Exec, f Factored, norm float64) estimator {
	n := f.order()
	// Probes of size sqrt(norm) keep themselves and their solutions in range, however the matrix is scaled.
	scale := math.Sqrt(min(norm, math.MaxFloat64))
	return estimator{x: x, factors: f, scale: scale, host: array.NewArray(array.NewSpec(x.DType, n)), probe: x.New(n, 1)}
}

// surelyRegular is Dixon's bound, which takes one solve where the estimate takes five or more. A random probe r has a
// component of at least δ along the direction that the inverse stretches most, with probability 1 − O(δ), and then
// ‖a⁻¹‖₁ ≤ √n·‖a⁻¹‖₂ ≤ √n·‖a⁻¹r‖₂/δ.
func (e estimator) surelyRegular(n int) bool {
	const delta = 1e-5
	most := delta / e.x.DType.Eps() / math.Sqrt(float64(n))
	// The bound is never under ‖r‖₂, so in single precision it can clear only the smallest matrices.
	if most < 2*math.Sqrt(float64(n)) {
		return false
	}
	if math.IsNaN(e.solve(device.NoTrans, func(int) complex128 { return complex(rand.NormFloat64(), 0) })) {
		return false
	}
	var squares float64
	for i := range n {
		v := e.host.At(i) * complex(e.scale, 0)
		squares += real(v)*real(v) + imag(v)*imag(v)
	}
	return math.Sqrt(squares) < most
}

// estimate returns a lower bound on scale·‖a⁻¹‖₁, nearly always within a factor of 3.
func (e estimator) estimate(n int) float64 {
	const mostClimbs = 4
	best := e.solve(device.NoTrans, func(int) complex128 { return complex(1/float64(n), 0) })
	if n == 1 {
		return best
	}
	last := -1
	for range mostClimbs {
		e.solve(device.ConjTrans, e.sign)
		column := e.largest()
		if last >= 0 && cmplx.Abs(e.host.At(last)) == cmplx.Abs(e.host.At(column)) {
			break
		}
		last = column
		norm := e.solve(device.NoTrans, func(i int) complex128 {
			if i == column {
				return 1
			}
			return 0
		})
		if norm <= best {
			break
		}
		best = max(best, norm)
	}
	// A ramp with alternating signs catches the matrices on which the climb stalls.
	ramp := e.solve(device.NoTrans, func(i int) complex128 {
		return complex(float64(1-2*(i%2))*(1+float64(i)/float64(n-1)), 0)
	})
	return max(best, 2*ramp/float64(3*n))
}

// solve leaves the solution for a scaled probe in e.host and returns its 1-norm, or NaN once the stream has failed.
func (e estimator) solve(trans device.Trans, probe func(i int) complex128) float64 {
	right := array.NewArray(e.host.Spec)
	for i := range right.Len() {
		right.Set(i, complex(e.scale, 0)*probe(i))
	}
	e.x.Upload(e.probe, right.Data)
	e.factors.solveUnder(e.x, trans, e.probe)
	e.x.Download(e.host.Data, e.probe)
	if e.x.Sync() != nil {
		return math.NaN()
	}
	var norm float64
	for i := range e.host.Len() {
		norm += cmplx.Abs(e.host.At(i))
	}
	return norm
}

func (e estimator) sign(i int) complex128 {
	if v := e.host.At(i); v != 0 {
		return unit(v)
	}
	return 1
}

func (e estimator) largest() (index int) {
	var most float64
	for i := range e.host.Len() {
		if size := cmplx.Abs(e.host.At(i)); size > most {
			index, most = i, size
		}
	}
	return index
}

// unit is v/|v|.
func unit(v complex128) complex128 {
	size := cmplx.Abs(v)
	return complex(real(v)/size, imag(v)/size)
}
