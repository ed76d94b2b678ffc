package gemm

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

// expect runs the cases whole, and then in tiles.
func expect(t *testing.T, cases []optest.Case) {
	t.Helper()
	r := optest.New(t, Ops())
	r.Expect(cases)
	r.TileBudget = 1
	r.Expect(cases)
}

func TestProducts(t *testing.T) {
	expect(t, []optest.Case{
		{Call: "gemm", In: literals{"1 2; 3 4", "5 6; 7 8"}, Out: literals{"19 22; 43 50"}, Reports: "warnings=[]"},
		{Call: "gemm?transa=t", In: literals{"1 2; 3 4", "1; 1"}, Out: literals{"4; 6"}},
		{Call: "gemm?transb=c", In: literals{"1 2", "1i 1"}, Out: literals{"2-1i"}},
		// beta is 1 if there is a c.
		{Call: "gemm", In: literals{"1 2", "3; 4", "100"}, Out: literals{"111"}},
		{Call: "gemm?alpha=2&beta=-1", In: literals{"1 2", "3; 4", "100"}, Out: literals{"-78"}},
		{Call: "gemm?diagonal=true", In: literals{"1 2; 3 4", "5 6 0; 7 8 0", "1, 2"}, Out: literals{"20, 52"}},
	})
}

// The rates are those of an H100, which vary a little from one start to the next. Emulation is 1.25 times as fast there.
func TestLargeFloat64ProductIsEmulatedOnAnH100(t *testing.T) {
	p := bindTiled(t, size{16384, 16384, 16384}, nil).product
	for _, drift := range []float64{0.96, 1, 1.04} {
		rates := device.Rates{Flops: map[array.DType]float64{array.Float64: 63e12 * drift}, Int8Ops: 1466e12 / drift, Bytes: 2.9e12 / drift}
		if p.emulationBytes(rates) == 0 {
			t.Errorf("it is native at the rates %+v", rates)
		}
	}
}

// The rates are those of an H200. Up to order 9000, a failed proof has taken over a tenth as long as the native product.
func TestOnlyALargeProductTriesEmulation(t *testing.T) {
	rates := device.Rates{Flops: map[array.DType]float64{array.Float64: 60e12}, Int8Ops: 1450e12, Bytes: 4e12}
	for n, want := range map[int]bool{8192: false, 9000: false, 10000: true} {
		if bytes := bindTiled(t, size{n, n, n}, nil).emulationBytes(rates); (bytes > 0) != want {
			t.Errorf("at order %d it asks for %d bytes", n, bytes)
		}
	}
}

func TestVectorsAreShapedAsByMatmul(t *testing.T) {
	expect(t, []optest.Case{
		{Call: "gemm", In: literals{"1 2; 3 4", "1, 1"}, Out: literals{"3, 7"}},
		{Call: "gemm", In: literals{"1, 1", "1 2; 3 4"}, Out: literals{"4, 6"}},
		{Call: "gemm", In: literals{"1, 2", "3, 4", "=1"}, Out: literals{"=12"}},
	})
}

func TestBatches(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "gemm", In: literals{"1 2 | 3 4", "1 0; 1 1"}, Out: literals{"3 2 | 7 4"}},
		{Call: "gemm", In: literals{"1 2; 3 4", "1, 1", "0, 0 | 10, 20"}, Out: literals{"3, 7 | 13, 27"}},
	})
}

func TestWhatAZeroScalarMultipliesIsNotRead(t *testing.T) {
	expect(t, []optest.Case{
		{Call: "gemm?beta=0", In: literals{"2", "3", "NaN"}, Out: literals{"6"}},
		{Call: "gemm?alpha=0&beta=2", In: literals{"NaN", "Inf", "5"}, Out: literals{"10"}},
		{Call: "gemm", In: literals{"2x0", "0x1"}, Out: literals{"0; 0"}},
		// A zero entry is not a zero scalar.
		{Call: "gemm", In: literals{"0", "NaN"}, Out: literals{"NaN"}, Reports: "warnings=[not_verified]"},
	})
}

func TestRefusals(t *testing.T) {
	expect(t, []optest.Case{
		{Call: "gemm", In: literals{"2x3", "2x3"}, Error: "shape_mismatch b"},
		{Call: "gemm", In: literals{"2x3", "3x2", "2x3"}, Error: "shape_mismatch c"},
		{Call: "gemm", In: literals{"2x1x1", "3x1x1"}, Error: "shape_mismatch b"},
		{Call: "gemm?beta=2", In: literals{"1", "1"}, Error: "bad_request c"},
	})
}
