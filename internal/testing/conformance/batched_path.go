package conformance

import (
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/all"
)

// This file tests op.Batched, the fast path on which a group of small matrices runs with one call of each primitive. A member
// that may deserve an error or a warning is retried: it runs again by itself.

// unbatchedChecks is a stream that counts the checks of single matrices. In a batch, each one shows a member that ran by itself.
type unbatchedChecks struct {
	device.Stream
	count int
}

func (s *unbatchedChecks) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	s.count++
	s.Stream.CompareProbes(first, second, ceiling, out)
}

func (s *unbatchedChecks) CompareProduct(term device.Term, x, y device.Matrix, ceiling float64, out *device.Residual) {
	s.count++
	s.Stream.CompareProduct(term, x, y, ceiling, out)
}

func countUnbatchedChecks(s *optest.Runner) *unbatchedChecks {
	counter := &unbatchedChecks{Stream: s.Stream}
	s.Stream = counter
	return counter
}

// testBatchedPath wants right answers with no member retried, since a retry would hide a fault in the batched primitives.
// The orders lie on both sides of a GPU's warp of 32 threads.
func testBatchedPath(t *testing.T, b Backend) {
	const members = 3
	orders := []int{2, 9, 17, 32, 33, 70}
	if Quick() {
		orders = []int{3, 35}
	}
	s := b.open(t)
	unbatched := countUnbatchedChecks(s)
	for k, v := range reference.Variants() {
		operation, _ := all.Ops().Find(v.Op)
		for d, dtype := range array.FloatTypes() {
			n := orders[(k+d)%len(orders)]
			if factors := strings.HasSuffix(v.Op, "trf"); factors && b.HasGrids && !Quick() && (k+d)%4 == 0 {
				n = []int{129, device.MaxBatchedOrder / 2, device.MaxBatchedOrder}[k%3]
			}
			var trials []*reference.Trial
			for i := range members {
				trials = append(trials, v.Trial(dtype, n, uint(i*orderMasks+(k+d)%orderMasks)))
			}
			batch, outputs := reference.StackTrials(trials, (k+d)%3 == 0), operation.DefaultOutputs()
			rows, cols := trials[0].Call.Operands["a"].Dims()
			if batch.Operands == nil || rows > device.MaxBatchedOrder || rows*cols > device.MaxBatchedOrder*device.MaxBatchedOrder {
				continue
			}
			if rows == cols && v.Op != "trsm" {
				outputs = operation.OutputNames()
			}
			batch.Params["outputs"], unbatched.count = strings.Join(outputs, ","), 0
			got, err := s.Run(t.Context(), v.Op, batch)
			if err != nil || unbatched.count > 0 || got.Steps[0].Residual == nil {
				t.Errorf("%s %v, %s of order %d: %d checks ran alone, or %v", v.Op, batch.Params, dtype, n, unbatched.count, err)
				continue
			}
			for i, trial := range trials {
				var member []array.Array
				for _, out := range got.Outputs[:len(operation.DefaultOutputs())] {
					member = append(member, out.Member(1, i))
				}
				// Trial.Check takes the scalars of a single matrix, so this member's are written over those of a run alone.
				want, _ := s.Run(t.Context(), v.Op, trial.Call)
				if j := slices.Index(outputs, "logdet"); j >= 0 {
					*want.Scalars.LogDet = api.Float(real(got.Outputs[j].At(i)))
					if sign := got.Outputs[j+1].At(i); !(cmplx.Abs(sign-want.Scalars.Sign.Value) < math.Sqrt(dtype.Eps())*float64(n)) {
						t.Errorf("%s, %s of order %d, member %d: the sign is %v, not %v", v.Op, dtype, n, i, sign, want.Scalars.Sign.Value)
					}
				}
				if j := slices.Index(outputs, "rcond"); j >= 0 {
					*want.Scalars.RCond = api.Float(real(got.Outputs[j].At(i)))
				}
				if _, err := trial.Check(member, want.Scalars); err != nil {
					t.Errorf("%s %v, %s of order %d, member %d: %v", v.Op, batch.Params, dtype, n, i, err)
				}
			}
		}
	}
}

// testOnlyMarkedMembersAreRetried has each kind of member that needs a retry: one that deserves a warning, and a lower
// triangle among upper ones.
func testOnlyMarkedMembersAreRetried(t *testing.T, b Backend) {
	s := b.open(t)
	unbatched, ones := countUnbatchedChecks(s), float64s("1, 1")
	r := s.MustCall("trsm", float64s("1 1; 0 1 | 1 0; 1 1 | 1 2; 0 1 | 2 0; 0 2"), ones)
	if !optest.Literal("0 1; 1 0; -1 1; 0.5 0.5").Matches(r.Outputs[0]) || unbatched.count != 1 {
		t.Errorf("triangles of both kinds gave %v, with %d checks alone", reference.FromArray(r.Outputs[0]), unbatched.count)
	}
	for call, want := range map[string]struct {
		second  optest.Literal
		warning string
	}{
		"gesv": {"1 0; 0 1e-20", api.WarnIllConditioned}, "posv": {"1 0; 0 1e-20", api.WarnIllConditioned},
		"inv": {"1 0; 0 1e-20", api.WarnIllConditioned}, "getrf": {"1 2; 2 4", api.WarnSingular},
		"gesv?check_condition=false&verify=false": {"1 0; 0 1e-320", api.WarnOverflow},
		"getrf?verify=false":                      {"1 1e308; -1 1e308", api.WarnOverflow},
		"trsm?check_condition=true&uplo=upper":    {"1 1; 0 1e-20", api.WarnIllConditioned},
		"add":                                     {"1 0; 0 NaN", api.WarnNotVerified},
	} {
		operands := []array.Array{float64s("2 1; 1 2 | " + want.second + " | 2 0; 0 1")}
		if strings.Contains(call, "sv") || strings.HasPrefix(call, "trsm") {
			operands = append(operands, ones)
		}
		w := s.MustCall(call, operands...).Warnings
		if len(w) == 0 || w[0].Code != want.warning || *w[0].BatchIndex != 1 || w[0].Count != 1 {
			t.Errorf("%s: got %+v, want %s of member 1", call, w, want.warning)
		}
	}
	_, err := s.Call("potrf?verify=false", float64s("2 1; 1 2 | 2 1; 0 2"))
	if optest.Describe(err) != "not_symmetric a batch_index=1 row=0 column=1" {
		t.Errorf("an asymmetric member gave %s", optest.Describe(err))
	}
}

// corruptBatchStream is a stream whose batched Potrf adds 1 to the diagonal of member 3's factor.
type corruptBatchStream struct{ device.Stream }

type corruptBatchedPotrf struct {
	device.Batched
	stream device.Stream
}

func (s corruptBatchStream) Batched(count int) device.Batched {
	return corruptBatchedPotrf{s.Stream.Batched(count), s.Stream}
}

func (m corruptBatchedPotrf) Potrf(dst, src device.Matrix, shift float64, work device.View) {
	m.Batched.Potrf(dst, src, shift, work)
	m.stream.AddDiagonal(dst.View.Member(3), 1, false)
}

// testBadMemberFailsItsCheck wants a corrupted member retried, and the job to fail if the retry is corrupted too. That holds
// even with on_error=continue, which excuses bad operands but not a bad device.
func testBadMemberFailsItsCheck(t *testing.T, b Backend) {
	s := b.open(t)
	retry := &corruptingStream{Stream: corruptBatchStream{s.Stream}, librariesOnly: true}
	retry.corrupt = func(s device.Stream, v device.View) { s.AddDiagonal(v, 1, false) }
	s.Stream = retry
	batch := reference.Build(5, 1, func(int, int) complex128 { return 4 }).Array(array.Float64, false)
	batch.Spec = array.NewSpec(batch.DType, 5, 1, 1)
	if got := s.MustCall("potrf", batch).Outputs[0].At(3); got != 2 {
		t.Errorf("a member that failed its check once came out as %v", got)
	}
	retry.nth = 1
	if _, err := s.Call("potrf?on_error=continue", batch); !failedCheck(err) {
		t.Errorf("one that failed it twice gave %v", err)
	}
}

// testSeveralGroups has more members than fit in one group, and a singular one in the last group.
func testSeveralGroups(t *testing.T, b Backend) {
	const count = 5003
	batch := array.NewArray(array.NewSpec(array.Float64, count, 1, 1))
	for i := range count {
		batch.Set(i, complex(float64(count-2-i), 0))
	}
	s := b.open(t)
	r := s.MustCall("getrf?outputs=lu,piv,info,det", batch)
	if r.PeakBytes > 10*batch.Bytes() {
		t.Errorf("a batch of %d bytes held %d", batch.Bytes(), r.PeakBytes)
	}
	if w := r.Warnings; len(w) != 1 || *w[0].BatchIndex != count-2 || w[0].Count != 1 || r.Outputs[2].At(count-2) != 1 {
		t.Errorf("the zero gave %+v", w)
	}
	if !slices.Equal(r.Outputs[0].Data, batch.Data) || distance(r.Outputs[3], array.Array{Spec: r.Outputs[3].Spec, Data: batch.Data}) != 0 {
		t.Error("a member's factor or determinant is not its entry")
	}
}
