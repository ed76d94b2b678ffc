package cpu

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
	"github.com/linalgd/linalgd/internal/problem"
)

// openLAPACK implements lapack with OpenBLAS.
type openLAPACK[T array.Float] struct{ openblas.Routines[T] }

func newOpenLAPACK(library *openblas.Library, dtype array.DType) lapack {
	switch dtype {
	case array.Float32:
		return openLAPACK[float32]{openblas.Routines[float32]{Library: library}}
	case array.Float64:
		return openLAPACK[float64]{openblas.Routines[float64]{Library: library}}
	case array.Complex64:
		return openLAPACK[complex64]{openblas.Routines[complex64]{Library: library}}
	default:
		return openLAPACK[complex128]{openblas.Routines[complex128]{Library: library}}
	}
}

// contents is all of a contiguous view, as a vector on the host.
func contents(v device.View) array.Array {
	a := array.Array{Spec: array.NewSpec(v.DType, v.Rows*v.Cols)}
	if !v.Empty() {
		a.Data = bytesOf(v)[:a.Bytes()]
	}
	return a
}

func (openLAPACK[T]) matrix(v device.View) openblas.Matrix[T] {
	return openblas.Matrix[T]{Data: array.Elements[T](contents(v).Data), Rows: v.Rows, Cols: v.Cols, Stride: v.Rows}
}

func reals(v device.View) openblas.Reals {
	if v.DType.IsSingle() {
		return array.Elements[float32](contents(v).Data)
	}
	return array.Elements[float64](contents(v).Data)
}

// requireCountable refuses a call whose largest array has more entries than the library's integers can count. LAPACK works out
// such lengths without testing for overflow.
func (l openLAPACK[T]) requireCountable(a device.View, entries int) error {
	if entries <= l.Library.MaxInt {
		return nil
	}
	return problem.New(problem.TooLarge, "a %dx%d matrix is too large for the 32-bit integers of this OpenBLAS", a.Rows, a.Cols).
		WithHint("Use a GPU, or name a build with 64-bit integers in --openblas.")
}

func (l openLAPACK[T]) geqrf(a, tau device.View) error {
	const widestBlock = 64
	if err := l.requireCountable(a, max(a.Rows, widestBlock*a.Cols)); err != nil {
		return err
	}
	return l.Geqrf(l.matrix(a), l.matrix(tau).Data)
}

func (l openLAPACK[T]) orgqr(a, tau device.View) error {
	return l.Orgqr(l.matrix(a), l.matrix(tau).Data)
}

func (l openLAPACK[T]) syevd(a, w device.View, vectors bool) (int, error) {
	if err := l.requireCountable(a, (2*a.Rows+7)*a.Rows); vectors && err != nil {
		return 0, err
	}
	return l.Syevd(l.matrix(a), reals(w), vectors)
}

func (l openLAPACK[T]) syevdx(a, w, v device.View, first int) (int, error) {
	return l.Syevx(l.matrix(a), reals(w), l.matrix(v), first)
}

func (l openLAPACK[T]) gesvd(a, s, u, vh device.View) (int, error) {
	if err := l.requireCountable(a, (5*u.Cols+7)*u.Cols); err != nil {
		return 0, err
	}
	return l.Gesdd(l.matrix(a), reals(s), l.matrix(u), l.matrix(vh))
}

func (l openLAPACK[T]) geev(a, w, v device.View) (int, error) {
	if isComplex[T]() {
		return l.Geev(l.matrix(a), l.matrix(w).Data, l.matrix(v))
	}
	parts := make([]T, 2*a.Rows)
	info, err := l.Geev(l.matrix(a), parts, l.matrix(v))
	interleave(w, parts)
	return info, err
}

// interleave sets the complex vector w from all of its real parts, followed by all of its imaginary parts.
func interleave[T array.Float](w device.View, parts []T) {
	values := contents(w)
	for i := range w.Rows {
		values.Set(i, complex(real(load(&parts[i])), real(load(&parts[w.Rows+i]))))
	}
}
