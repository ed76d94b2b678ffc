package conformance

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file spoils the methods of the decompositions, and tests that another method takes over, or that the job fails.

// testCorruptedDecompositions corrupts each call of a primitive in turn. No job may succeed with a wrong answer.
func testCorruptedDecompositions(t *testing.T, b Backend) {
	type job struct {
		variant reference.Variant
		n       int
	}
	var jobs []job
	for _, v := range reference.Decompositions() {
		jobs = append(jobs, job{v, 9})
	}
	tall, square := reference.HardMatrices(array.Float32, 1024, 3), reference.HardMatrices(array.Float64, 65, 65)
	for _, call := range []string{"qr", "svd", "lstsq"} {
		jobs = append(jobs, job{reference.DecompositionOf(call, tall.Find("moderately graded")), 3})
	}
	if !Quick() {
		jobs = append(jobs, job{reference.DecompositionOf("svd", square.Find("half rank")), 65})
	}
	jobs = append(jobs, job{reference.DecompositionOf("svd outputs=s", square.Find("Gaussian")), 65})

	s := b.open(t)
	corrupter, noticed := &corruptingStream{Stream: productsStream{s.Stream, true}}, map[string]bool{}
	s.Stream = corrupter
	for i, j := range jobs {
		trial := j.variant.Trial(b.decomposedTypes()[i%len(b.decomposedTypes())], j.n, uint(i)%orderMasks)
		corrupter.nth = 0
		for nth := 1; corrupter.nth <= 0; nth++ {
			// cuSOLVER's iterations run to their limit on NaN, which takes seconds.
			value := []float64{0.25, math.NaN()}[(i+nth)%2*boolToInt(!b.HasGrids)]
			corrupter.nth, corrupter.corrupt = nth, func(s device.Stream, v device.View) { s.Fill(bottomLeft(v, 4), device.Full, value) }
			r, err := s.Run(t.Context(), j.variant.Op, trial.Call)
			if failedCheck(err) || err == nil && r.Steps[0].Fallbacks != nil {
				noticed[corrupter.corrupted] = true
			}
			if err == nil {
				_, err = trial.Check(r.Outputs, r.Scalars)
			} else if failedCheck(err) || problem.From(err).Code == problem.NotPositiveDefinite {
				err = nil
			}
			if err != nil {
				t.Errorf("%s %v, %s, with %v in call %d, %s: %v",
					j.variant.Op, trial.Call.Params, trial.Call.Operands["a"].Spec, value, nth, corrupter.corrupted, err)
			}
		}
	}
	for _, primitive := range []string{"Geqrf", "Syevd", "Syevdx", "Gesvd", "Geev", "Gemm", "Geam", "Trsm", "Potrf", "Transpose"} {
		if !noticed[primitive] {
			t.Errorf("no corrupted %s was noticed", primitive)
		}
	}
}

func boolToInt(set bool) int {
	if set {
		return 1
	}
	return 0
}

// spoiledBatchStream adds 1 to the first entry of one output of member 1, in each batched decomposition.
type spoiledBatchStream struct {
	device.Stream
	output int
}

type spoiledBatch struct {
	device.Batched
	spoiledBatchStream spoiledBatchStream
}

func (s spoiledBatchStream) Batched(count int) device.Batched {
	return spoiledBatch{s.Stream.Batched(count), s}
}

func (b spoiledBatch) spoil(outputs ...device.View) {
	outputs = slices.DeleteFunc(outputs, device.View.Empty)
	s := b.spoiledBatchStream
	s.AddDiagonal(outputs[s.output%len(outputs)].Member(1).Slice(0, 0, 1, 1), 1, false)
}

func (b spoiledBatch) QR(q, r, a device.Matrix, work device.View) {
	b.Batched.QR(q, r, a, work)
	b.spoil(q.View, r.View)
}

func (b spoiledBatch) Eigh(w device.View, v, a device.Matrix, work device.View) {
	b.Batched.Eigh(w, v, a, work)
	b.spoil(w, v.View)
}

func (b spoiledBatch) SVD(u device.Matrix, values device.View, vh, a device.Matrix, work device.View) {
	b.Batched.SVD(u, values, vh, a, work)
	b.spoil(u.View, values, vh.View)
}

// testSpoiledBatches wants the spoiled member, and no other, to run again by itself.
func testSpoiledBatches(t *testing.T, b Backend) {
	s := b.open(t)
	own := s.Stream
	for i, v := range reference.Decompositions() {
		for output := 0; output < 3 && v.Op != "eig"; output++ {
			dtype := b.decomposedTypes()[(i+output)%len(b.decomposedTypes())]
			s.Stream = spoiledBatchStream{own, output}
			decomposeBatch(s, v, []*reference.Trial{v.Trial(dtype, 4, 0), v.Trial(dtype, 4, 8), v.Trial(dtype, 4, 16)}, false, 1)
		}
	}
}

// stallingStream reports that its first calls of an iteration did not converge.
type stallingStream struct {
	device.Stream
	stalls int
}

// PrefersTwoStage is false, since that solver has no iteration that could stall.
func (*stallingStream) PrefersTwoStage(array.DType, int, bool) bool { return false }

// stall gives the info to pass on. The call is made either way, since one that does not converge still overwrites its arguments.
func (s *stallingStream) stall(info *int) *int {
	if s.stalls--; s.stalls < 0 {
		return info
	}
	*info = 1
	return new(int)
}

func (s *stallingStream) Syevd(a, w device.View, vectors bool, info *int) {
	s.Stream.Syevd(a, w, vectors, s.stall(info))
}

func (s *stallingStream) Syevdx(a, w, v device.View, first int, info *int) {
	s.Stream.Syevdx(a, w, v, first, s.stall(info))
}

func (s *stallingStream) Gesvd(a, values, u, vh device.View, info *int) {
	s.Stream.Gesvd(a, values, u, vh, s.stall(info))
}

func (s *stallingStream) Geev(a, w, v device.View, info *int) {
	s.Stream.Geev(a, w, v, s.stall(info))
}

// testNotConverged stalls one method after another. Each that is left must give the right answer, and then the job must fail.
func testNotConverged(t *testing.T, b Backend) {
	s := b.open(t)
	own := s.Stream
	for i, c := range []struct {
		call    string
		n       int
		methods []string
	}{
		{"eigh", 9, []string{"syevd", "rotated_syevd"}},
		{"eigh outputs=w", 9, []string{"syevd", "rotated_syevd"}},
		{"eigh b subset", 20, []string{"syevdx", "syevd", "rotated_syevd"}},
		{"svd", 9, []string{"gesvd", "rotated_polar"}},
		{"svd outputs=s", 9, []string{"gesvd", "rotated_polar"}},
		{"svd", 65, []string{"polar", "rotated_polar", "gesvd"}},
		{"svd outputs=s", 65, []string{"jordan_wielandt", "gesvd"}},
		{"lstsq outputs=x,residuals,rank,s", 9, []string{"gesvd", "rotated_polar"}},
		{"eig", 9, []string{"geev", "rotated_geev"}},
	} {
		for d, dtype := range b.decomposedTypes() {
			if c.n > 20 && (i+d)%2 == 0 {
				continue
			}
			v := reference.DecompositionOf(c.call, reference.HardMatrices(dtype, c.n, c.n).Find("Gaussian"))
			var want []string
			for _, method := range c.methods {
				s.Stream = &stallingStream{productsStream{own, true}, len(want)}
				trial := v.Trial(dtype, c.n, 0)
				r, err := s.Run(t.Context(), v.Op, trial.Call)
				if err == nil {
					_, err = trial.Check(r.Outputs, r.Scalars)
				}
				if err != nil || fallbacksOf(r) != fmt.Sprint(want) {
					t.Errorf("%s, %s, by %s: got %+v, or %v", c.call, dtype, method, r.Steps, err)
				}
				want = append(want, method+"/"+api.FallbackNotConverged)
			}
			s.Stream = &stallingStream{productsStream{own, true}, math.MaxInt}
			if _, err := s.Run(t.Context(), v.Op, v.Trial(dtype, c.n, 0).Call); optest.Describe(err) != "not_converged a info=1" {
				t.Errorf("%s, %s, with every method stalled: %v", c.call, dtype, err)
			}
		}
	}
}

// testPolarDetectsInstability has a matrix on which QDWH without pivoting leaves a residual of a million eps. Even with no check, it
// must give way.
func testPolarDetectsInstability(t *testing.T, b Backend) {
	const n = 80
	s := b.open(t)
	s.Stream = productsStream{s.Stream, true}
	v := reference.DecompositionOf("svd verify=false", reference.HardMatrices(array.Float64, n, n).Find("kernel"))
	trial := v.Trial(array.Float64, n, 0)
	r, err := s.Run(t.Context(), v.Op, trial.Call)
	if err == nil {
		_, err = trial.Check(r.Outputs, r.Scalars)
	}
	if err != nil || fallbacksOf(r) != "[polar/unsuited]" {
		t.Errorf("got %+v, or %v", r.Steps, err)
	}
}
