//go:build linux && !static

package openblas_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/blas"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas/openblastest"
)

func open(t *testing.T) *openblas.Library {
	library, err := openblas.Open(openblastest.File(t))
	if err != nil {
		t.Fatal(err)
	}
	return library
}

func TestLAPACKInEveryDType(t *testing.T) {
	t.Run("float32", lapackTests[float32, float32])
	t.Run("float64", lapackTests[float64, float64])
	t.Run("complex64", lapackTests[complex64, float32])
	t.Run("complex128", lapackTests[complex128, float64])
}

type entries func(i, j int) complex128

// order is large enough for the blocked forms of the routines, which use their workspace.
const order = 150

// fixture has the routines for T, whose real and imaginary parts have the type R.
type fixture[T array.Float, R float32 | float64] struct {
	openblas.Routines[T]
	t *testing.T
}

func lapackTests[T array.Float, R float32 | float64](t *testing.T) {
	for name, test := range map[string]func(fixture[T, R]){
		"trtri": fixture[T, R].trtri, "geqrf": fixture[T, R].geqrf, "syevd": fixture[T, R].syevd, "gesdd": fixture[T, R].gesdd,
	} {
		t.Run(name, func(t *testing.T) { test(fixture[T, R]{openblas.Routines[T]{Library: open(t)}, t}) })
	}
}

// random is a well-conditioned matrix with a gap between its columns, and its entries as they are now.
func (fixture[T, R]) random() (openblas.Matrix[T], entries) {
	const stride = order + 3
	source, kept := rand.New(rand.NewPCG(1, 2)), make([]T, order*stride)
	for i := range kept {
		kept[i] = array.Narrow[T](complex(source.NormFloat64(), source.NormFloat64()) / order)
	}
	for i := range order {
		kept[i*(stride+1)] = 1
	}
	a := openblas.Matrix[T]{Data: kept, Rows: order, Cols: order, Stride: stride}
	before := entriesOf(a)
	a.Data = append([]T{}, kept...)
	return a, before
}

func entriesOf[T array.Float](a openblas.Matrix[T]) entries {
	return func(i, j int) complex128 { return array.Widen(a.Data[i+j*a.Stride]) }
}

func (e entries) upper(i, j int) complex128 {
	if i > j {
		return 0
	}
	return e(i, j)
}

func (f fixture[T, R]) succeeds(info int, err error) {
	f.t.Helper()
	if info != 0 || err != nil {
		f.t.Fatalf("info is %d, and the error %v", info, err)
	}
}

func (f fixture[T, R]) expectProduct(left, right, want entries) {
	f.t.Helper()
	eps := 0x1p-52
	if R(1)+R(0x1p-40) == 1 {
		eps = 0x1p-23
	}
	for i := range order {
		for j := range order {
			var got complex128
			for k := range order {
				got += left(i, k) * right(k, j)
			}
			if !(cmplx.Abs(got-want(i, j)) <= order*eps) {
				f.t.Fatalf("[%d,%d] of the product is %v, want %v", i, j, got, want(i, j))
			}
		}
	}
}

func (f fixture[T, R]) trtri() {
	a, before := f.random()
	f.succeeds(f.LAPACK("trtri", byte(blas.Upper), byte(blas.NonUnit), order, a))
	f.expectProduct(before.upper, entriesOf(a).upper, func(i, j int) complex128 {
		return complex(math.Max(0, 1-math.Abs(float64(i-j))), 0)
	})
	a.Data[4*(a.Stride+1)] = 0
	if info, err := f.LAPACK("trtri", byte(blas.Upper), byte(blas.NonUnit), order, a); info != 5 || err != nil {
		f.t.Errorf("a zero in the fifth place gave info %d and %v", info, err)
	}
}

func (f fixture[T, R]) geqrf() {
	a, before := f.random()
	tau := make([]T, order)
	f.succeeds(f.LAPACK("geqrf", order, order, a, tau, openblas.Work))
	q := a
	q.Data = append([]T{}, a.Data...)
	f.succeeds(f.LAPACK("orgqr/ungqr", order, order, order, q, tau, openblas.Work))
	f.expectProduct(entriesOf(q), entriesOf(a).upper, before)
}

func (f fixture[T, R]) syevd() {
	a, before := f.random()
	w := make([]R, order)
	rwork := openblas.ComplexOnly{Argument: openblas.RWork}
	f.succeeds(f.LAPACK("syevd/heevd", byte('V'), byte('U'), order, a, w, openblas.Work, rwork, openblas.IWork))
	v := entriesOf(a)
	hermitian := func(i, j int) complex128 {
		if i > j {
			return cmplx.Conj(before(j, i))
		}
		return before(i, j)
	}
	f.expectProduct(hermitian, v, func(i, j int) complex128 { return v(i, j) * complex(float64(w[j]), 0) })
	if straddles := w[0] < 1 && 1 < w[order-1]; !straddles {
		f.t.Errorf("the eigenvalues run from %v to %v, though their mean is 1", w[0], w[order-1])
	}
}

// gesdd has the longest list of arguments, and scratch arrays whose sizes it cannot be asked for.
func (f fixture[T, R]) gesdd() {
	a, before := f.random()
	u, _ := f.random()
	vh, _ := f.random()
	s, rwork, iwork := make([]R, order), make([]R, 5*order*(order+1)), make([]int, 8*order)
	f.succeeds(f.LAPACK("gesdd", byte('A'), order, order, a, s, u, vh, openblas.Work, openblas.ComplexOnly{Argument: rwork}, iwork))
	f.expectProduct(entriesOf(u), func(i, j int) complex128 { return complex(float64(s[i]), 0) * entriesOf(vh)(i, j) }, before)
}

func TestRefusedArgumentIsAnError(t *testing.T) {
	one := openblas.Matrix[float64]{Data: []float64{1}, Rows: 1, Cols: 1, Stride: 1}
	_, err := openblas.Routines[float64]{Library: open(t)}.LAPACK("geqrf", 1, -1, one, []float64{0}, openblas.Work)
	if err == nil || !strings.Contains(err.Error(), "dgeqrf refused its argument number 2") {
		t.Errorf("a negative dimension gave %v", err)
	}
}

func TestMatrixBeyondItsMemoryNeverReachesTheLibrary(t *testing.T) {
	routines := openblas.Routines[float64]{Library: open(t)}
	ones := openblas.Matrix[float64]{Data: []float64{1, 1, 1, 1}, Rows: 2, Cols: 2, Stride: 2}
	for count := 1; count <= 2; count++ {
		c := make([]float64, 4*count)
		func() {
			defer func() {
				if recover() == nil || c[0] != 0 {
					t.Errorf("without room for the last of %d matrices, gemm wrote %v", count, c)
				}
			}()
			short := openblas.Matrix[float64]{Data: c[:len(c)-1], Rows: 2, Cols: 2, Stride: 2, BatchStride: 4}
			routines.Gemm(count, blas.NoTrans, blas.NoTrans, 1, ones, ones, 0, short)
		}()
	}
}
