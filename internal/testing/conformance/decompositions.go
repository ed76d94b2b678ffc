package conformance

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file tests that QR, least squares, eigenvalues and the SVD are right: on random and on hard matrices, alone and in batches.

// decomposedTypes lists the dtypes in which the device has these operations.
func (b Backend) decomposedTypes() []array.DType {
	if b.RealLAPACKOnly {
		return []array.DType{array.Float32, array.Float64}
	}
	return array.FloatTypes()
}

// lacks reports whether the device refuses an operation in a dtype, for want of a library.
func (b Backend) lacks(operation string, dtype array.DType) bool {
	return b.RealLAPACKOnly && dtype.IsComplex() && slices.Contains([]string{"qr", "lstsq", "eigh", "svd", "eig"}, operation)
}

// dtypeFor is the dtype, or its real one if the device lacks the operation in it.
func (b Backend) dtypeFor(operation string, dtype array.DType) array.DType {
	if b.lacks(operation, dtype) {
		return dtype.Real()
	}
	return dtype
}

// productsStream takes a GPU's methods, or the CPU's, on any device.
type productsStream struct {
	device.Stream
	favorsProducts bool
}

func (s productsStream) FavorsProducts() bool { return s.favorsProducts }

// decompose runs a trial, which must be right and raise no alarm. It returns the methods that gave way, as fallbacksOf does.
func decompose(s *optest.Runner, name string, v reference.Variant, trial *reference.Trial) string {
	s.T.Helper()
	r, err := s.Run(s.T.Context(), v.Op, trial.Call)
	if err == nil {
		_, err = trial.Check(r.Outputs, r.Scalars)
	}
	// cuSOLVER's eigenvectors can really be wrong for a matrix of ones.
	isFalseAlarm := err == nil && hasFallback(r, api.FallbackFailedCheck) && name != "ones"
	if err == nil && (r.Steps[0].Residual == nil || len(r.Warnings) > 0 || hasFallback(r, api.FallbackNotConverged) || isFalseAlarm) {
		err = fmt.Errorf("its record is %+v, with the warnings %v", r.Steps[0], r.Warnings)
	}
	if err != nil {
		s.T.Errorf("%s %v of %s, %s: %v", v.Op, trial.Call.Params, name, trial.Call.Operands["a"].Spec, err)
		return ""
	}
	return fallbacksOf(r)
}

// fallbacksOf gives "[polar/unsuited]".
func fallbacksOf(r optest.Result) string {
	var words []string
	for _, step := range r.Steps {
		for _, f := range step.Fallbacks {
			words = append(words, f.Method+"/"+f.Reason)
		}
	}
	return fmt.Sprint(words)
}

func hasFallback(r optest.Result, reason string) bool {
	for _, f := range r.Steps[0].Fallbacks {
		if f.Reason == reason {
			return true
		}
	}
	return false
}

// testDecompositions runs every variant. A random matrix must never need a second method.
func testDecompositions(t *testing.T, b Backend) {
	for d, dtype := range b.decomposedTypes() {
		t.Run(dtype.String(), func(t *testing.T) {
			t.Parallel()
			s := b.open(t)
			own := s.Stream
			for k, n := range slices.Concat([]int{0, 1, 2, 5}, b.DecompositionSizes) {
				for i, v := range reference.Decompositions() {
					// The reference is slow, so the dtypes share the larger calls between them.
					if n > 40 && (i+k)%len(b.decomposedTypes()) != d {
						continue
					}
					s.Stream, s.Stored = productsStream{own, own.FavorsProducts() || v.Op == "svd"}, (i+k)%3 == 0
					if got := decompose(s, "a random matrix", v, v.Trial(dtype, n, uint(i+k+d)%orderMasks)); got != "[]" && got != "" {
						t.Errorf("%s %v of order %d: %s gave way", v.Op, v.Params, n, got)
					}
				}
			}
		})
	}
}

// testHardDecompositions has the matrices on which iterations stall, vectors lose their orthogonality, or squares leave the range.
// The reference is too slow for large ones, which bench/accuracy.py has.
func testHardDecompositions(t *testing.T, b Backend) {
	calls := []string{
		"qr", "eigh", "svd", "eig", "eigh outputs=w", "svd outputs=s", "eigh subset", "eig outputs=w", "qr outputs=r", "eigh b",
	}
	for d, dtype := range b.decomposedTypes() {
		t.Run(dtype.String(), func(t *testing.T) {
			t.Parallel()
			s := b.open(t)
			s.Stream = productsStream{s.Stream, true}
			for _, n := range slices.DeleteFunc(slices.Clone(b.HardSizes), func(n int) bool { return n > 200 }) {
				for k, hard := range reference.HardMatrices(dtype, n, n) {
					for i, call := range calls {
						if n < 40 || (i+k+d)%4 == 0 {
							v := reference.DecompositionOf(call, hard.Dense)
							decompose(s, hard.Name, v, v.Trial(dtype, n, uint(i+k)%orderMasks))
						}
					}
				}
			}
		})
	}
}

// testTallDecompositions has matrices that CholeskyQR is tried on. It must serve those that are well conditioned, with their columns
// scaled, and give way on the others.
func testTallDecompositions(t *testing.T, b Backend) {
	rows, cols := 6500, 9
	if Quick() {
		rows, cols = 1100, 4
	}
	s := b.open(t)
	for d, dtype := range b.decomposedTypes() {
		for k, hard := range reference.HardMatrices(dtype, rows, cols) {
			for i, call := range []string{"qr", "svd", "svd outputs=s,vh", "lstsq outputs=x,residuals,rank,s", "lstsq"} {
				// Only a matrix with a clear gap in its singular values has a well-defined rank.
				if (i+k+d)%2 == 0 || i >= 3 && !hard.HasClearRank {
					continue
				}
				a := hard.Dense
				if call == "lstsq" || call == "svd" && d%2 == 0 {
					a = reference.Build(cols, rows, func(i, j int) complex128 { return hard.At(j, i) })
				}
				v := reference.DecompositionOf(call, a)
				got := decompose(s, hard.Name, v, v.Trial(dtype, cols, uint(i+k/2)%orderMasks))
				want, isKnown := map[string]string{
					"Gaussian": "[]", "clustered": "[]", "graded columns": "[]", "moderately graded": "[]",
					"zero": "[cholesky_qr/unsuited]", "half rank": "[cholesky_qr/unsuited]",
				}[hard.Name]
				if isKnown && got != "" && got != want {
					t.Errorf("%s of %s, %s: the fallbacks are %s, want %s", call, hard.Name, dtype, got, want)
				}
			}
		}
	}
}

// testLongColumnsOfOnes has sums of many equal terms, and columns that cancel down to subnormal numbers.
func testLongColumnsOfOnes(t *testing.T, b Backend) {
	rows, cols := 9000, 8
	if b.HasGrids && !Quick() {
		rows, cols = 1_000_000, 32
	}
	ones := optest.NewArray(array.NewSpec(array.Float32, rows, cols), func(int) complex128 { return 1 })
	for _, call := range []string{"qr", "svd"} {
		q := array.Elements[float32](b.open(t).MustCall(call, ones).Outputs[0].Data)
		for j := range cols {
			var dot float64
			for i := range rows {
				dot += float64(q[i*cols+j]) * float64(q[i*cols+cols-1])
			}
			if want := float64(boolToInt(j == cols-1)); !(math.Abs(dot-want) < 1e-3) {
				t.Errorf("%s: column %d times the last is %v", call, j, dot)
			}
		}
	}
}

// testKahanRaisesNoAlarm has long rows of equal terms for the check to sum, and the square on which LAPACK's SVD is least accurate.
func testKahanRaisesNoAlarm(t *testing.T, b Backend) {
	if b.RealLAPACKOnly {
		t.Skip("gonum's products really lose hundreds of eps on such rows, so the check is right to fail")
	}
	for _, spec := range []array.Spec{array.NewSpec(array.Float64, 16, 6000), array.NewSpec(array.Float32, 600, 600)} {
		cols := spec.Shape[1]
		kahan := optest.NewArray(spec, func(at int) complex128 {
			i, j := at/cols, at%cols
			return complex(math.Pow(math.Sin(1.4), float64(i))*(float64(boolToInt(i == j))-math.Cos(1.4)*float64(boolToInt(j > i))), 0)
		})
		if r := b.open(t).MustCall("svd", kahan); hasFallback(r, api.FallbackFailedCheck) {
			t.Errorf("%s: %+v", spec, r.Steps[0].Fallbacks)
		}
	}
}

// testBadlyScaledDecompositions has small entries that decide the answer, and that LAPACK does not lose.
func testBadlyScaledDecompositions(t *testing.T, b Backend) {
	s := b.open(t)
	expect := func(what string, got, want complex128) {
		if !(cmplx.Abs(got-want) <= 1e-8*cmplx.Abs(want)) {
			t.Errorf("%s is %v, want %v", what, got, want)
		}
	}
	const wide = "3e200 1e-200; 4e200 2e-200"
	expect("the last entry of R", s.MustCall("qr?outputs=r", float64s(wide)).Outputs[0].At(3), 0.4e-200)
	expect("the same in a batch", s.MustCall("qr", float64s(wide+" | "+wide)).Outputs[1].At(7), 0.4e-200)
	w := s.MustCall("eig?outputs=w", float64s("0 1e200; 1e-200 0")).Outputs[0]
	expect("the product of the eigenvalues", w.At(0)*w.At(1), -1)

	// The eigenvalues of a companion matrix are its polynomial's roots. Without balancing, the smallest come out complex or positive.
	const n = 12
	roots, polynomial := make([]float64, n), []float64{1}
	for i := range roots {
		roots[i], polynomial = -math.Pow(10, -3*float64(i)/(n-1)), append(polynomial, 0)
		for j := i + 1; j > 0; j-- {
			polynomial[j] -= roots[i] * polynomial[j-1]
		}
	}
	r := s.MustCall("eig", reference.Build(n, n, func(i, j int) complex128 {
		if i == 0 {
			return complex(-polynomial[j+1], 0)
		}
		return complex(float64(boolToInt(i == j+1)), 0)
	}).Array(array.Float64, false))
	found := optest.Entries(r.Outputs[0])
	slices.SortFunc(found, func(a, b complex128) int { return cmp.Compare(real(a), real(b)) })
	for i, root := range roots {
		expect("a root", found[i], complex(root, 0))
	}
}

// testQRSigns wants from CholeskyQR the very factors that Householder's method gives, which mode=complete always uses.
func testQRSigns(t *testing.T, b Backend) {
	const rows, cols = 1024, 7
	s := b.open(t)
	for d, dtype := range b.decomposedTypes() {
		for _, hard := range reference.HardMatrices(dtype, rows, cols) {
			if !slices.Contains([]string{"Gaussian", "identity", "indicators", "repeated"}, hard.Name) {
				continue
			}
			a := hard.Array(dtype, d%2 == 0)
			got, want := s.MustCall("qr?outputs=r", a), s.MustCall("qr?outputs=r&mode=complete", a)
			r, whole := reference.FromArray(got.Outputs[0]), reference.FromArray(want.Outputs[0])
			for at, v := range r.Data {
				if !(cmplx.Abs(v-whole.Data[at]) <= math.Sqrt(dtype.Eps())*cmplx.Abs(whole.Data[0])) {
					t.Errorf("%s, %s: entry %d of R is %v, want %v", hard.Name, dtype, at, v, whole.Data[at])
				}
			}
			if hard.Name == "Gaussian" && got.Steps[0].Fallbacks != nil {
				t.Errorf("%s: %v gave way", dtype, got.Steps[0].Fallbacks)
			}
		}
	}
}

// decomposeBatch runs trials as one batch, and wants at most this many members to run by themselves, since that would hide a fault.
func decomposeBatch(s *optest.Runner, v reference.Variant, trials []*reference.Trial, fortran bool, maxRetried int) {
	s.T.Helper()
	batch := reference.StackTrials(trials, fortran)
	r, err := s.Run(s.T.Context(), v.Op, batch)
	if err != nil {
		s.T.Errorf("%s %v of %s: %v", v.Op, batch.Params, batch.Operands["a"].Spec, err)
		return
	}
	for _, f := range r.Steps[0].Fallbacks {
		if f.Count > maxRetried {
			s.T.Errorf("%s %v of %s: %+v gave way", v.Op, batch.Params, batch.Operands["a"].Spec, f)
		}
	}
	for i, trial := range trials {
		var member []array.Array
		for _, out := range r.Outputs {
			member = append(member, out.Member(1, i))
		}
		if _, err := trial.Check(member, r.Scalars); err != nil {
			s.T.Errorf("%s %v of %s, member %d: %v", v.Op, batch.Params, batch.Operands["a"].Spec, i, err)
		}
	}
}

// testBatchedDecompositions has orders for which a GPU gives a member each size of team, in shared memory and outside it.
func testBatchedDecompositions(t *testing.T, b Backend) {
	orders := []int{1, 3, 7, 12, 33}
	if Quick() {
		orders = []int{3, 12}
	}
	if b.HasGrids {
		orders = append(orders, 90)
	}
	if b.HasGrids && !Quick() {
		orders = append(orders, 2, 5, 9, 17, 24, 32, 50, device.MaxBatchedDecompositionOrder)
	}
	for d, dtype := range b.decomposedTypes() {
		t.Run(dtype.String(), func(t *testing.T) {
			t.Parallel()
			s := b.open(t)
			for k, n := range orders {
				for i, v := range reference.Decompositions() {
					if n > 20 && (i+k)%len(b.decomposedTypes()) != d {
						continue
					}
					var trials []*reference.Trial
					for member := range 2 + 40/(n*n) {
						trials = append(trials, v.Trial(dtype, n, uint(member*orderMasks)))
					}
					decomposeBatch(s, v, trials, (i+k+d)%3 == 0, 0)
				}
				for _, call := range []string{"qr", "eigh", "svd"} {
					if n > 50 || n > 12 && !b.HasGrids {
						break
					}
					var v reference.Variant
					var trials []*reference.Trial
					for _, hard := range reference.HardMatrices(dtype, n, n) {
						v = reference.DecompositionOf(call, hard.Dense)
						trials = append(trials, v.Trial(dtype, n, 0))
					}
					// The two members that are scaled to the ends of the range may run by themselves.
					decomposeBatch(s, v, trials, false, 2)
				}
			}
		})
	}
}
