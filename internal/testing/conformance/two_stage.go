package conformance

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file tests the two-stage eigensolver. A device chooses it only for large matrices, so these tests choose it for small ones too.

// twoStageStream takes a GPU's methods, and either always or never the two-stage solver. It counts the matrices that reach stage two.
type twoStageStream struct {
	device.Stream
	prefers    bool
	reductions int
	// beforeChase, if set, is called as stage two starts, and afterChase once it is queued.
	beforeChase, afterChase func()
}

func (*twoStageStream) FavorsProducts() bool { return true }

func (s *twoStageStream) PrefersTwoStage(array.DType, int, bool) bool { return s.prefers }

func (s *twoStageStream) Hb2st(a, d, e device.View) {
	if s.reductions++; s.beforeChase != nil {
		s.beforeChase()
	}
	if s.Stream.Hb2st(a, d, e); s.afterChase != nil {
		s.afterChase()
	}
}

// openTwoStage makes a runner that uses the two-stage solver. It skips a device that has no TwoStageSizes.
func (b Backend) openTwoStage(t *testing.T) (*optest.Runner, *twoStageStream) {
	if len(b.TwoStageSizes) == 0 {
		t.Skip("the two-stage solver is not tried on this device")
	}
	s := b.open(t)
	stream := &twoStageStream{Stream: s.Stream, prefers: true}
	s.Stream = stream
	return s, stream
}

// inTwoStages is decompose for a call that must reach the two-stage solver, and need no other.
func inTwoStages(s *optest.Runner, stream *twoStageStream, name, call string, a reference.Dense, dtype array.DType, orders uint) {
	s.T.Helper()
	v, before := reference.DecompositionOf(call, a), stream.reductions
	if got := decompose(s, name, v, v.Trial(dtype, a.Rows, orders%orderMasks)); got != "[]" && got != "" || stream.reductions != before+1 {
		s.T.Errorf("%s of %s, %s, order %d: %d reductions, and %s gave way", call, name, dtype, a.Rows, stream.reductions-before, got)
	}
}

func testTwoStage(t *testing.T, b Backend) {
	for d, dtype := range array.FloatTypes() {
		t.Run(dtype.String(), func(t *testing.T) {
			t.Parallel()
			s, stream := b.openTwoStage(t)
			others := []string{"eigh subset", "eigh b uplo=upper", "eigh subset outputs=w", "eigh b subset", "svd", "svd outputs=s"}
			for k, n := range b.TwoStageSizes {
				for i, call := range []string{"eigh", "eigh outputs=w", others[(k+d)%len(others)]} {
					// The SVD of a small matrix needs no eigenvalues.
					if call[0] == 'e' || n > 64 && !b.lacks("svd", dtype) {
						s.Stored = (i+k)%3 == 0
						inTwoStages(s, stream, "a random matrix", call, gaussian(n, n, unscaled), dtype, uint(i+k+d))
					}
				}
			}
		})
	}
}

func testTwoStageOfHardMatrices(t *testing.T, b Backend) {
	for d, dtype := range array.FloatTypes() {
		t.Run(dtype.String(), func(t *testing.T) {
			t.Parallel()
			s, stream := b.openTwoStage(t)
			// Each dtype has a quarter of the orders, or on a GPU half.
			for k, n := range b.TwoStageSizes {
				if k%2 != d%2 || !b.HasGrids && k%4 != d {
					continue
				}
				for i, hard := range reference.HardMatrices(dtype, n, n) {
					inTwoStages(s, stream, hard.Name, "eigh", hard.Dense, dtype, uint(i))
					inTwoStages(s, stream, hard.Name, []string{"eigh outputs=w", "eigh subset"}[(i+k/2)%2], hard.Dense, dtype, uint(i+1))
				}
			}
		})
	}
}

// eighErrors is ‖a·v − v·w‖/‖a‖ and ‖vᴴ·v − I‖/√n, in eps.
func eighErrors(a array.Array, r optest.Result) (residual, loss float64) {
	matrix, v := reference.FromArray(a), reference.FromArray(r.Outputs[1])
	adjoint := reference.Build(v.Cols, v.Rows, func(i, j int) complex128 { return cmplx.Conj(v.At(j, i)) })
	product, gram := reference.Mul(matrix, v), reference.Mul(adjoint, v)
	for i := range v.Rows {
		gram.Data[i*v.Cols+i]--
		for j := range v.Cols {
			product.Data[i*v.Cols+j] -= v.At(i, j) * r.Outputs[0].At(j)
		}
	}
	return cmplxs.Norm(product.Data, 2) / cmplxs.Norm(matrix.Data, 2) / a.DType.Eps(),
		cmplxs.Norm(gram.Data, 2) / math.Sqrt(float64(v.Cols)) / a.DType.Eps()
}

// testTwoStageIsAsAccurateAsTheLibrary allows 10 times the library's errors, which count as at least 1 eps.
func testTwoStageIsAsAccurateAsTheLibrary(t *testing.T, b Backend) {
	for _, dtype := range b.decomposedTypes() {
		t.Run(dtype.String(), func(t *testing.T) {
			t.Parallel()
			s, stream := b.openTwoStage(t)
			worst := 0.0
			for _, n := range b.TwoStageSizes {
				hard := reference.HardMatrices(dtype, n, n)
				for _, name := range []string{"clustered", "graded", "repeated", "glued Wilkinson"} {
					entries := hard.Find(name)
					hermitian := func(i, j int) complex128 { return entries.At(i, j) + cmplx.Conj(entries.At(j, i)) }
					a := reference.Build(n, n, hermitian).Array(dtype, false)
					stream.prefers = true
					residual, loss := eighErrors(a, s.MustCall("eigh", a))
					stream.prefers = false
					theirResidual, theirLoss := eighErrors(a, s.MustCall("eigh", a))
					ratio := max(residual/max(1, theirResidual), loss/max(1, theirLoss))
					if worst = max(worst, ratio); !(ratio <= 10) {
						t.Errorf("%s, order %d: the errors are %.1f and %.1f eps, against %.1f and %.1f",
							name, n, residual, loss, theirResidual, theirLoss)
					}
				}
			}
			t.Logf("the largest ratio is %.1f", worst)
		})
	}
}

// testCorruptedTwoStage corrupts each call of a primitive in turn. The library must then take over, if the answer would be wrong.
func testCorruptedTwoStage(t *testing.T, b Backend) {
	const n = 70
	s, stream := b.openTwoStage(t)
	corrupter, noticed := &corruptingStream{Stream: stream}, map[string]bool{}
	s.Stream = corrupter
	for i, call := range []string{"eigh", "eigh outputs=w"} {
		trial := reference.DecompositionOf(call, gaussian(n, n, unscaled)).Trial(b.dtypeFor("eigh", array.FloatTypes()[3*i]), n, 0)
		corrupter.nth = 0
		for nth := 1; corrupter.nth <= 0; nth++ {
			value := []float64{0.25, math.NaN()}[nth%2]
			corrupter.nth, corrupter.corrupt = nth, func(s device.Stream, v device.View) { s.Fill(bottomLeft(v, 4), device.Full, value) }
			r, err := s.Run(t.Context(), "eigh", trial.Call)
			if err == nil {
				_, err = trial.Check(r.Outputs, r.Scalars)
			}
			if err != nil {
				t.Errorf("%s, with %v in call %d, %s: %v", call, value, nth, corrupter.corrupted, err)
			} else if fallbacksOf(r) == "[two_stage/failed_check]" {
				noticed[corrupter.corrupted] = true
			}
		}
	}
	for _, primitive := range []string{"Geqr2", "InnerProducts", "Hb2st", "UnmtrHb2st", "Stebz", "Laed4", "Laed3", "Gemm"} {
		if !noticed[primitive] {
			t.Errorf("no corrupted %s was noticed", primitive)
		}
	}
}

// testTwoStageIsExactOnADiagonal wants what LAPACK gives there, with or without vectors.
func testTwoStageIsExactOnADiagonal(t *testing.T, b Backend) {
	const n = 70
	s, _ := b.openTwoStage(t)
	diagonal := make([]float64, n)
	for i := range diagonal {
		diagonal[i] = float64(i%7-3) * math.Pow(10, -float64(i))
	}
	a := reference.Build(n, n, func(i, j int) complex128 { return complex(diagonal[i]*float64(boolToInt(i == j)), 0) })
	slices.Sort(diagonal)
	for _, call := range []string{"eigh", "eigh?outputs=w"} {
		if got := array.Elements[float64](s.MustCall(call, a.Array(array.Float64, false)).Outputs[0].Data); !slices.Equal(got, diagonal) {
			t.Errorf("%s: got %v", call, got)
		}
	}
}

// testTwoStageOfLargeMatrices has orders that are too large for the reference. They take several of a GPU's thread blocks for a panel,
// and several launches for the chase. The vectors must pass their check, and the values must be the library's.
func testTwoStageOfLargeMatrices(t *testing.T, b Backend) {
	orders := []int{545, 1025, 2049, 2050, 2400}
	if !b.HasGrids {
		t.Skip("only a GPU takes other paths at these orders")
	} else if Quick() {
		orders = []int{300}
	}
	s, stream := b.openTwoStage(t)
	for _, n := range orders {
		entries := gaussian(n, n, unscaled)
		for _, dtype := range array.FloatTypes() {
			a := entries.Array(dtype, false)
			stream.prefers = false
			want := s.MustCall("eigh?uplo=lower&outputs=w", a).Outputs[0]
			stream.prefers = true
			for _, call := range []string{"eigh?uplo=lower", "eigh?uplo=lower&outputs=w"} {
				r := s.MustCall(call, a)
				if off := distance(r.Outputs[0], want) / real(want.At(n-1)) / dtype.Eps(); !(off < 100) || r.Steps[0].Fallbacks != nil {
					t.Errorf("%s of %s: the values are off by %.3g eps, and %+v gave way", call, a.Spec, off, r.Steps[0].Fallbacks)
				}
			}
		}
	}
}

// testTwoStageAmongOtherJobs has four streams solve at once, between products that fill the device, and cancels every third job. On a
// GPU, the thread blocks of both stages wait for each other. A race there shows as a hang, an error or other bits.
func testTwoStageAmongOtherJobs(t *testing.T, b Backend) {
	orders, fillerOrder := []int{300, 1100, 2200, 4500}, 3000
	if b.Soak == 0 {
		orders, fillerOrder = []int{40, 70}, 50
	}
	filler := gaussian(fillerOrder, fillerOrder, unscaled).Array(array.Float32, false)
	var jobs sync.WaitGroup
	for i, n := range orders {
		jobs.Go(func() {
			t.Run(fmt.Sprint(n), func(t *testing.T) {
				s, stream := b.openTwoStage(t)
				a := gaussian(n, n, unscaled).Array(array.FloatTypes()[i], false)
				call := reference.Call{
					Operands: map[string]array.Array{"a": a}, Params: map[string]string{"uplo": "lower", "subset_by_index": "0,29"},
				}
				var first []byte
				rounds := 0
				for deadline := time.Now().Add(b.Soak); rounds < 7 || time.Now().Before(deadline); rounds++ {
					ctx, cancel := context.WithCancel(t.Context())
					stream.beforeChase, stream.afterChase = map[int]func(){2: cancel}[rounds%6], map[int]func(){5: cancel}[rounds%6]
					r, err := s.Run(ctx, "eigh", call)
					switch cancel(); {
					case rounds%3 == 2:
						if optest.Describe(err) != "cancelled" {
							t.Fatalf("a cancelled job gave %v", err)
						}
						s.MustCall("gemm", filler, filler)
					case err != nil || r.Steps[0].Fallbacks != nil:
						t.Fatalf("round %d gave %+v, or %v", rounds, r.Steps, err)
					case first == nil:
						first = r.Outputs[1].Data
					case !bytes.Equal(r.Outputs[1].Data, first):
						t.Fatalf("%s has other vectors in round %d", a.Spec, rounds)
					}
				}
				t.Logf("%d jobs", rounds)
			})
		})
	}
	jobs.Wait()
}
