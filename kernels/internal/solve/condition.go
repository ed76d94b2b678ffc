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

// This file finds rcond = 1/(‖a‖₁·‖a⁻¹‖₁), as LAPACK's gecon does, and warns of a matrix that is nearly singular.

// NormIfWanted returns a place for the matrix's 1-norm, or nil if the call does not check the condition.
func NormIfWanted(args op.Args) *float64 {
	if args.ChecksCondition() {
		return new(float64)
	}
	return nil
}

// ReportCondition sets rcond from the condition number of a matrix of order n, and warns if rcond is under eps.
func ReportCondition(x *op.Exec, n int, condition float64) {
	rcond := min(1, 1/condition)
	if n == 0 {
		rcond = 1
	} else if math.IsNaN(rcond) {
		rcond = 0
	}
	if x.Args.ReportsRCond() {
		x.Scalars.RCond = new(api.Float(rcond))
	}
	if eps := x.DType.Eps(); rcond < eps {
		x.Warn(api.WarnIllConditioned,
			"%s is singular to working precision: rcond = %.3g is under eps = %.3g, so the result may have no correct digit",
			x.Args.Describe("a"), rcond, eps)
	}
}

// ReportConditions is ReportCondition for the members of a batch, given the 1-norms of their matrices and their inverses.
// For a small matrix, an inverse costs less than the estimate's trips to the host. A member whose rcond is near
// eps is run again by itself, which gives the warning.
func ReportConditions(x *op.Exec, norms []float64, inverse device.View) {
	const margin = 4
	inverseNorms, output, least := x.Batch.Reduced(inverse.Matrix(), device.OneNorm), x.HostOutput("rcond"), margin*x.DType.Eps()
	x.Batch.Require(func(i int) bool {
		rcond := 1 / (norms[i] * inverseNorms[i])
		if output.Data != nil {
			output.Set(i, complex(min(1, rcond), 0))
		}
		return rcond >= least
	})
}

// Factored is a square matrix that can be solved with: a Triangle, or Factors.
type Factored interface {
	Order() int
	// SolveWith overwrites b with op(a)⁻¹·b.
	SolveWith(x *op.Exec, trans device.Trans, b device.View)
}

// Order implements Factored.
func (t Triangle) Order() int { return t.Matrix.View.Rows }

// Order implements Factored.
func (f Factors) Order() int { return f.Left.Order() }

// SolveWith implements Factored.
func (t Triangle) SolveWith(x *op.Exec, trans device.Trans, b device.View) {
	t.Apply(trans).Solve(x, b)
}

// SolveWith implements Factored.
func (f Factors) SolveWith(x *op.Exec, trans device.Trans, b device.View) { f.Apply(trans).Solve(x, b) }

// InvertForConditions inverts a batch's factors into a temporary n×n workspace, and calls ReportConditions.
func InvertForConditions(x *op.Exec, f Factored, norms []float64) {
	inverse := x.Identity(f.Order())
	defer x.Release(inverse)
	f.SolveWith(x, device.NoTrans, inverse)
	ReportConditions(x, norms, inverse)
}

// EstimateCondition reports the condition of a single matrix with this 1-norm, from a few solves with one right side.
// It does nothing if norm is nil. LU's row swaps are not needed, since they do not change the 1-norm of an inverse.
func EstimateCondition(x *op.Exec, f Factored, norm *float64) error {
	if norm == nil {
		return nil
	}
	n := f.Order()
	if n == 0 {
		ReportCondition(x, 0, 1)
		return nil
	}
	e := newEstimator(x, f, *norm)
	defer x.Release(e.onDevice)
	if !x.Args.ReportsRCond() && e.isSurelyWellConditioned(n) {
		return nil
	}
	condition := e.scale * e.estimate(n)
	if err := x.Sync(); err != nil {
		return err
	}
	ReportCondition(x, n, condition)
	return nil
}

// Condition returns the estimate without reporting it. The matrix must not be empty.
func Condition(x *op.Exec, f Factors, norm float64) (float64, error) {
	e := newEstimator(x, f, norm)
	defer x.Release(e.onDevice)
	return e.scale * e.estimate(e.onDevice.Rows), x.Sync()
}

// estimator estimates ‖a⁻¹‖₁ by Hager's method with Higham's refinements, as LAPACK's lacn2 does. It is a gradient search
// for the inverse's largest column.
type estimator struct {
	x       *op.Exec
	factors Factored
	// scale multiplies every right side. onDevice is the vector that is solved in place, and host is a copy of the solution.
	scale    float64
	host     array.Array
	onDevice device.View
}

func newEstimator(x *op.Exec, f Factored, norm float64) estimator {
	n := f.Order()
	// Right sides of size sqrt(norm) keep themselves and their solutions in range, however the matrix is scaled.
	scale := math.Sqrt(min(norm, math.MaxFloat64))
	return estimator{x: x, factors: f, scale: scale, host: array.NewArray(array.NewSpec(x.DType, n)), onDevice: x.New(n, 1)}
}

// isSurelyWellConditioned is Dixon's bound, which takes one solve where the estimate takes five or more. A random vector r has a
// component of at least δ along the direction that the inverse stretches most, with probability 1 − O(δ), and then
// ‖a⁻¹‖₁ ≤ √n·‖a⁻¹‖₂ ≤ √n·‖a⁻¹r‖₂/δ.
func (e estimator) isSurelyWellConditioned(n int) bool {
	const delta = 1e-5
	limit := delta / e.x.DType.Eps() / math.Sqrt(float64(n))
	// The bound is never under ‖r‖₂, so in single precision it can pass only the smallest matrices.
	if limit < 2*math.Sqrt(float64(n)) {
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
	return math.Sqrt(squares) < limit
}

// estimate returns a lower bound on scale·‖a⁻¹‖₁, nearly always within a factor of 3.
func (e estimator) estimate(n int) float64 {
	const maxSteps = 4
	best := e.solve(device.NoTrans, func(int) complex128 { return complex(1/float64(n), 0) })
	if n == 1 {
		return best
	}
	last := -1
	for range maxSteps {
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
	// A ramp with alternating signs catches the matrices on which the search stalls.
	ramp := e.solve(device.NoTrans, func(i int) complex128 {
		return complex(float64(1-2*(i%2))*(1+float64(i)/float64(n-1)), 0)
	})
	return max(best, 2*ramp/float64(3*n))
}

// solve leaves the solution for the right side scale·entry(i) in e.host, and returns its 1-norm, or NaN once the stream has failed.
func (e estimator) solve(trans device.Trans, entry func(i int) complex128) float64 {
	right := array.NewArray(e.host.Spec)
	for i := range right.Len() {
		right.Set(i, complex(e.scale, 0)*entry(i))
	}
	e.x.Upload(e.onDevice, right.Data)
	e.factors.SolveWith(e.x, trans, e.onDevice)
	e.x.Download(e.host.Data, e.onDevice)
	if e.x.Sync() != nil {
		return math.NaN()
	}
	var norm float64
	for i := range e.host.Len() {
		norm += cmplx.Abs(e.host.At(i))
	}
	return norm
}

// sign is entry i of the latest solution, scaled to a magnitude of 1.
func (e estimator) sign(i int) complex128 {
	if v := e.host.At(i); v != 0 {
		return unit(v)
	}
	return 1
}

// largest is the place of the latest solution's largest entry.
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
