package add

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

func TestSums(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "add", In: literals{"1 2; 3 4", "10 20; 30 40"}, Out: literals{"11 22; 33 44"}, Reports: "warnings=[]"},
		{Call: "add?alpha=2&beta=-1", In: literals{"1, 2", "3, 3"}, Out: literals{"-1, 1"}},
		{Call: "add?transb=t", In: literals{"1 2 3", "10; 20; 30"}, Out: literals{"11 22 33"}},
		{Call: "add", In: literals{"1 2 | 3 4", "10 20"}, Out: literals{"11 22 | 13 24"}},
	})
}

func TestWithoutBItScalesAndTransposes(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "add?alpha=1j", In: literals{"1 2"}, Out: literals{"1i 2i"}},
		{Call: "add?transa=t", In: literals{"1i 2"}, Out: literals{"1i; 2"}},
		{Call: "add?transa=c", In: literals{"1i 2"}, Out: literals{"-1i; 2"}},
		// A vector is its own transpose, but it is still conjugated.
		{Call: "add?transa=c", In: literals{"1i, 2"}, Out: literals{"-1i, 2"}},
	})
}

func TestNaNSpreadsUnlessItsScalarIsZero(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "add", In: literals{"NaN 1", "1 2"}, Out: literals{"NaN 3"}, Reports: "warnings=[not_verified]"},
		{Call: "add?alpha=0", In: literals{"NaN 1", "1 2"}, Out: literals{"1 2"}, Reports: "warnings=[]"},
	})
}

func TestOperandWithAZeroScalarStaysOnTheHost(t *testing.T) {
	a := optest.Literal("1 2; 3 4").Array(array.Float64, false)
	if sent := optest.New(t, Ops()).MustCall("add?beta=0", a, a).ToDeviceBytes; sent != a.Bytes() {
		t.Errorf("%d bytes went to the device, want %d", sent, a.Bytes())
	}
}

func TestDTypeParameterOnlyWidens(t *testing.T) {
	r := optest.New(t, Ops())
	for _, c := range []struct{ sent, asked, want array.DType }{
		{array.Float32, array.Float64, array.Float64},
		{array.Float64, array.Float32, array.Float64},
		{array.Float64, array.Complex64, array.Complex128},
		{array.Int8, array.Float32, array.Float64},
	} {
		if got := r.MustCall("add?dtype="+c.asked.String(), optest.Literal("1 2").Array(c.sent, false)).Outputs[0].DType; got != c.want {
			t.Errorf("%s with dtype=%s gave %s, want %s", c.sent, c.asked, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "add", In: literals{"2x3", "3x2"}, Error: "shape_mismatch b"},
		// Only batch axes are broadcast, not rows or columns.
		{Call: "add", In: literals{"2x3", "1x3"}, Error: "shape_mismatch b"},
		{Call: "add", In: literals{"1, 2", "2x2"}, Error: "shape_mismatch b"},
		{Call: "add?alpha=1e300", In: literals{"1"}, Error: "bad_request", DTypes: []array.DType{array.Float32}},
	})
}
