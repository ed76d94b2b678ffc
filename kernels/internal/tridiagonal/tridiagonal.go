// Package tridiagonal finds the eigenvalues of a real symmetric tridiagonal matrix by bisection, and its eigenvectors by divide and
// conquer. The host does O(n) work at each level of that, and the device does the rest.
package tridiagonal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// Matrix is 2^exponent times the matrix with the diagonal d and the subdiagonal e, whose entries are under 1 in magnitude.
type Matrix struct {
	d, e     []float64
	exponent int
}

// Download waits for the float64 vectors of a diagonal and a subdiagonal.
func Download(x *op.Exec, d, e device.View) (Matrix, error) {
	t := Matrix{d: download(x, d), e: download(x, e)}
	if err := x.Sync(); err != nil {
		return t, err
	}
	if !allFinite(t.d) || !allFinite(t.e) {
		return t, notFinite("tridiagonal form")
	}
	_, t.exponent = math.Frexp(max(floats.Norm(t.d, math.Inf(1)), floats.Norm(t.e, math.Inf(1))))
	scale(t.d, -t.exponent)
	scale(t.e, -t.exponent)
	return t, nil
}

func allFinite(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !(math.Abs(v) <= math.MaxFloat64) })
}

// notFinite is for a fault, since the operand is finite and has been scaled.
func notFinite(what string) error {
	return problem.New(problem.VerificationFailed, "the matrix's %s is not finite", what)
}

// download fetches a contiguous float64 view, whose values are there after Sync.
func download(x *op.Exec, v device.View) []float64 {
	return array.Elements[float64](x.DownloadValues(v).Data)
}

// upload makes a float64 matrix from its columns.
func upload(x *op.Exec, values []float64, rows int) device.View {
	v, host := x.NewOf(array.Float64, rows, len(values)/rows), array.NewArray(array.NewSpec(array.Float64, len(values)))
	copy(array.Elements[float64](host.Data), values)
	x.Upload(v, host.Data)
	return v
}

func scale(values []float64, exponent int) {
	for i, v := range values {
		values[i] = math.Ldexp(v, exponent)
	}
}

// Bisect finds all the eigenvalues, in ascending order. It takes three float64 vectors of memory.
func (t Matrix) Bisect(x *op.Exec) ([]float64, error) {
	defer x.Scope()()
	w := x.NewOf(array.Float64, len(t.d), 1)
	x.Stebz(upload(x, t.d, len(t.d)), upload(x, t.e, len(t.e)), w)
	values := download(x, w)
	err := x.Sync()
	// Rounding can put close values the wrong way round.
	slices.Sort(values)
	scale(values, t.exponent)
	return values, err
}
