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

// lonely is a stream that counts the members that run alone, by their checks.
type lonely struct {
	device.Stream
	checks int
}

func (s *lonely) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	s.checks++
	s.Stream.CompareProbes(first, second, ceiling, out)
}

func countUnbatchedChecks(s *optest.Runner) *lonely {
	counter := &lonely{Stream: s.Stream}
	s.Stream = counter
	return counter
}

// testMembersRunTogether wants right answers with no member run again alone, which would hide a fault of the batch's
// primitives. The orders pass the edges of a GPU's strips and warps.
func testMembersRunTogether(t *testing.T, b Backend) {
	const members = 3
	orders := []int{2, 9, 17, 32, 33, 70}
	if Quick() {
		orders = []int{3, 35}
	}
	s := b.open(t)
	alone := countUnbatchedChecks(s)
	for k, v := range reference.Variants() {
		operation, _ := all.Ops().Find(v.Op)
		for d, dtype := range array.FloatTypes() {
			n := orders[(k+d)%len(orders)]
			if factors := strings.HasSuffix(v.Op, "trf"); factors && b.HasGrids && !Quick() && (k+d)%4 == 0 {
				n = []int{129, device.MaxBatchedOrder / 2, device.MaxBatchedOrder}[k%3]
			}
			var trials []*reference.Trial
			for i := range members {
				trials = append(trials, v.Trial(dtype, n, uint(i*orderings+(k+d)%orderings)))
			}
			batch, outputs := reference.StackTrials(trials, (k+d)%3 == 0), operation.DefaultOutputs()
			rows, cols := trials[0].Args.Operands["a"].Dims()
			if batch.Operands == nil || rows > device.MaxBatchedOrder || rows*cols > device.MaxBatchedOrder*device.MaxBatchedOrder {
				continue
			}
			if rows == cols && v.Op != "trsm" {
				outputs = operation.OutputNames()
			}
			batch.Params["outputs"], alone.checks = strings.Join(outputs, ","), 0
			got, err := s.Run(t.Context(), v.Op, batch)
			if err != nil || alone.checks > 0 || got.Steps[0].Residual == nil {
				t.Errorf("%s %v, %s of order %d: %d checks ran alone, or %v", v.Op, batch.Params, dtype, n, alone.checks, err)
				continue
			}
			for i, trial := range trials {
				var member []array.Array
				for _, out := range got.Outputs[:len(operation.DefaultOutputs())] {
					member = append(member, out.Member(1, i))
				}
				want, _ := s.Run(t.Context(), v.Op, trial.Args)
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

// testOnlyDoubtedMembersRunAlone has each kind of member that is fine alone but does not suit its batch, or earns a warning.
func testOnlyDoubtedMembersRunAlone(t *testing.T, b Backend) {
	s := b.open(t)
	alone, ones := countUnbatchedChecks(s), optest.Literal("1, 1").Array(array.Float64, false)
	r := s.MustCall("trsm", optest.Literal("1 1; 0 1 | 1 0; 1 1 | 1 2; 0 1 | 2 0; 0 2").Array(array.Float64, false), ones)
	if !optest.Literal("0 1; 1 0; -1 1; 0.5 0.5").Matches(r.Outputs[0]) || alone.checks != 1 {
		t.Errorf("triangles of both kinds gave %v, with %d checks alone", reference.FromArray(r.Outputs[0]), alone.checks)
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
		operands := []array.Array{("2 1; 1 2 | " + want.second + " | 2 0; 0 1").Array(array.Float64, false)}
		if strings.Contains(call, "sv") || strings.HasPrefix(call, "trsm") {
			operands = append(operands, ones)
		}
		if w := s.MustCall(call, operands...).Warnings; len(w) == 0 || w[0].Code != want.warning || *w[0].BatchIndex != 1 || w[0].Count != 1 {
			t.Errorf("%s: got %+v, want %s of member 1", call, w, want.warning)
		}
	}
	if _, err := s.Call("potrf?verify=false", optest.Literal("2 1; 1 2 | 2 1; 0 2").Array(array.Float64, false)); optest.Describe(err) != "not_symmetric a batch_index=1 row=0 column=1" {
		t.Errorf("an asymmetric member gave %s", optest.Describe(err))
	}
}

// spoiltMembers is a stream that adds 1 to the fourth member's factor when they are factored together.
type spoiltMembers struct{ device.Stream }

type spoiltPotrf struct {
	device.Batched
	stream device.Stream
}

func (s spoiltMembers) Batched(count int) device.Batched {
	return spoiltPotrf{s.Stream.Batched(count), s.Stream}
}

func (m spoiltPotrf) Potrf(dst, src device.Matrix, shift float64, work device.View) {
	m.Batched.Potrf(dst, src, shift, work)
	m.stream.AddDiagonal(dst.View.Member(3), 1, false)
}

// testBadMemberFailsItsCheck has on_error=continue, which is for the caller's faults and not for the device's.
func testBadMemberFailsItsCheck(t *testing.T, b Backend) {
	s := b.open(t)
	again := &spoiler{Stream: spoiltMembers{s.Stream}, librariesOnly: true, spoil: func(s device.Stream, v device.View) { s.AddDiagonal(v, 1, false) }}
	s.Stream = again
	batch := reference.Build(5, 1, func(int, int) complex128 { return 4 }).Array(array.Float64, false)
	batch.Spec = array.NewSpec(batch.DType, 5, 1, 1)
	if got := s.MustCall("potrf", batch).Outputs[0].At(3); got != 2 {
		t.Errorf("a member that failed its check once came out as %v", got)
	}
	again.nth = 1
	if _, err := s.Call("potrf?on_error=continue", batch); !failedCheck(err) {
		t.Errorf("one that failed it twice gave %v", err)
	}
}

// testSeveralGroups has more members than one group may, and a bad one in the last group.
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
