package trtri_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/devicetest"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/trtri"
)

type of = optest.Literals

func TestKnownAnswers(t *testing.T) {
	optest.New(t, trtri.Ops()).Expect([]optest.Case{
		{Call: "trtri", In: of{"2 0; 1 4"}, Out: of{"0.5 0; -0.125 0.25"}, Reports: "rcond=0.4 warnings=[]"},
		{Call: "trtri", In: of{"2 1; 0 4"}, Out: of{"0.5 -0.125; 0 0.25"}},
		{Call: "trtri", In: of{"2i 0; 1 4"}, Out: of{"-0.5i 0; 0.125i 0.25"}},
		{Call: "trtri?uplo=lower", In: of{"2 NaN; 1 4"}, Out: of{"0.5 0; -0.125 0.25"}},
		{Call: "trtri?uplo=upper&unit_diagonal=true", In: of{"0 3; NaN NaN"}, Out: of{"1 -3; 0 1"}},
		{Call: "trtri", In: of{"2 0; 1 4 | 2 1; 0 4 | 1 0; 3 1"}, Out: of{"0.5 0; -0.125 0.25 | 0.5 -0.125; 0 0.25 | 1 0; -3 1"}},
		{Call: "trtri", In: of{"0x0"}, Out: of{"0x0"}},
		{Call: "trtri", In: of{"1 0; 1e10 1"}, Reports: "warnings=[ill_conditioned]"},

		{Call: "trtri", In: of{"1 0; 3 0"}, Error: "singular a info=2 row=1 column=1"},
		{Call: "trtri", In: of{"1 0; 0 1 | 0 0; 3 1"}, Error: "singular a batch_index=1 info=1 row=0 column=0"},
		{Call: "trtri", In: of{"1 2; 3 4"}, Error: "bad_request a"},
		{Call: "trtri", In: of{"1 0; Inf 1"}, Error: "non_finite a row=1 column=0"},
		{Call: "trtri", In: of{"2x3"}, Error: "shape_mismatch a"},
	})
}

// wellConditioned is a full matrix whose two triangles are both well conditioned.
func wellConditioned(dtype array.DType, n int) array.Array {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	return optest.NewArray(array.NewSpec(dtype, n, n), func(i int) complex128 {
		if i%(n+1) == 0 {
			return 2
		}
		return complex(random.NormFloat64(), random.NormFloat64()) / complex(float64(n), 0)
	})
}

func TestOrderThatTakesSeveralBlocks(t *testing.T) {
	const n = 1024 + 9
	r, a := optest.New(t, trtri.Ops()), wellConditioned(array.Float64, n)
	for uplo, part := range map[string]device.Part{"lower": device.Lower, "upper": device.Upper} {
		inverse := reference.FromArray(r.MustCall("trtri?uplo="+uplo, a).Outputs[0])
		for _, j := range []int{0, n - 10, n - 9, n - 1} {
			for i := range n {
				var sum complex128
				for k := range n {
					if device.PartOf(i, k)&part != 0 {
						sum += a.At(a.Index(i, k)) * inverse.At(k, j)
					}
				}
				if i == j {
					sum--
				}
				if !(cmplx.Abs(sum) < 1e-14) {
					t.Fatalf("%s: entry [%d,%d] of a·inverse − I is %v", uplo, i, j, sum)
				}
			}
		}
	}
}

// A random triangle's condition grows exponentially with its order. Its inverse is still backward stable.
func TestIllConditionedTrianglePassesItsCheck(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	a := optest.NewArray(array.NewSpec(array.Float64, 200, 200), func(int) complex128 { return complex(random.NormFloat64(), 0) })
	got := optest.New(t, trtri.Ops()).MustCall("trtri?uplo=lower", a)
	if !got.Warned("ill_conditioned") || got.Steps[0].Residual == nil {
		t.Errorf("got %s", got.Summary())
	}
}

// wrongSolves is a device whose triangular solves overwrite one entry of their result.
type wrongSolves struct {
	devicetest.Device
	device.Stream
	value float64
}

func (w wrongSolves) NewStream() (_ device.Stream, err error) {
	w.Stream, err = w.Device.NewStream()
	return w, err
}

func (w wrongSolves) Trsm(a device.Matrix, part device.Part, b device.View) {
	w.Stream.Trsm(a, part, b)
	w.Fill(b.Slice(b.Rows-1, 0, 1, 1), device.Full, w.value)
}

func TestWrongInverseFailsItsCheck(t *testing.T) {
	for _, dtype := range array.FloatTypes() {
		r := optest.NewOn(t, wrongSolves{value: math.Pi}, trtri.Ops())
		if _, err := r.Call("trtri?uplo=lower", wellConditioned(dtype, 20)); optest.Describe(err) != "verification_failed" {
			t.Errorf("%s: got %v", dtype, err)
		}
	}
}
