package cpu_test

import (
	"math"
	"math/cmplx"
	"runtime"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
)

// parallelOrder is large enough for a primitive to use several threads, and is not a multiple of any block size.
const parallelOrder = 1031

func withThreads(t *testing.T, threads int) {
	before := runtime.GOMAXPROCS(threads)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestParallelSearchesFindTheFirstEntryByRows(t *testing.T) {
	withThreads(t, 4)
	f := newFixture(t, cpu.Device{}, array.Float64)
	a := f.put(parallelOrder, parallelOrder, all(1))
	for at, v := range map[[2]int]float64{{900, 40}: math.NaN(), {70, 1030}: math.Inf(-1), {300, 500}: math.NaN(), {1030, 600}: -9} {
		f.Fill(a.Slice(at[0], at[1], 1, 1), device.Full, v)
	}
	at := func(row, col int) device.Position { return device.Position{Found: true, Row: row, Col: col} }
	for _, c := range []struct {
		a    device.Matrix
		want device.ScanResult
	}{
		{a.Matrix(), device.ScanResult{NonFinite: at(70, 1030), MaxAbs: 9, NonZero: device.Full}},
		{a.Matrix(), device.ScanResult{NonFinite: at(900, 40), MaxAbs: 9, NonZero: device.StrictLower}},
		{a.Matrix().T(), device.ScanResult{NonFinite: at(40, 900), MaxAbs: 9, NonZero: device.StrictLower | device.StrictUpper}},
		{a.Matrix().T(), device.ScanResult{NonFinite: at(500, 300), MaxAbs: 1, NonZero: device.Lower}},
	} {
		var got device.ScanResult
		if f.Scan(c.a, c.want.NonZero, &got); got != c.want {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
	var first device.Position
	if f.FindAsymmetry(a, 0, 0.5, &first); first != at(40, 900) {
		t.Errorf("the first asymmetry is %+v", first)
	}
}

func TestParallelTranspositions(t *testing.T) {
	withThreads(t, 4)
	f, entry := newFixture(t, cpu.Device{}, array.Complex64), func(i, j int) complex128 { return complex(float64(i), float64(j)) }
	a, sum := f.put(parallelOrder, parallelOrder, entry), f.put(parallelOrder, parallelOrder, all(1))
	f.Geam(sum, 2, a.Matrix().H(), 3, sum.Matrix())
	f.expect("2·aᴴ + 3", sum, device.Full, func(i, j int) complex128 { return 2*cmplx.Conj(entry(j, i)) + 3 })
	f.Transpose(a, device.Upper)
	f.expect("triu(a)ᵀ", a, device.Full, func(i, j int) complex128 {
		if i < j {
			return 0
		}
		return entry(j, i)
	})
	f.Symmetrize(a)
	f.expect("its mirror image", a, device.StrictUpper, func(i, j int) complex128 { return cmplx.Conj(entry(i, j)) })
}

// A result with an unusual residual is accepted only if a second run gives the same bits.
func TestMultiplyProbeDoesNotDependOnThreads(t *testing.T) {
	f, probes := newFixture(t, cpu.Device{}, array.Float32), newFixture(t, cpu.Device{}, array.Complex128)
	a := f.put(parallelOrder, parallelOrder, func(i, j int) complex128 { return sign(i*parallelOrder+j) / complex(float64(1+i+j), 0) })
	x := probes.put(parallelOrder, 2, all(0))
	f.RandomProbe(x, x.Slice(0, 0, 0, 1), 1)
	for _, m := range []device.Matrix{a.Matrix(), a.Matrix().T()} {
		multiply := func(threads int) device.View {
			withThreads(t, threads)
			y := probes.put(parallelOrder, 2, all(0))
			f.MultiplyProbe(y, device.Term{Matrix: m, Part: device.Lower, Scale: 1}, x)
			return y
		}
		f.expect("the probe", multiply(4), device.Full, f.get(multiply(1)))
	}
}

func TestMultiplyProbeSumsLongRowsOfEqualTermsAccurately(t *testing.T) {
	const terms = 100_000
	f, probes := newFixture(t, cpu.Device{}, array.Float64), newFixture(t, cpu.Device{}, array.Complex128)
	for _, row := range []device.Matrix{f.put(1, terms, all(0.1)).Matrix(), f.put(terms, 1, all(0.1)).Matrix().T()} {
		y := probes.put(1, 2, all(0))
		f.MultiplyProbe(y, device.Term{Matrix: row, Part: device.Full, Scale: 1}, probes.put(terms, 2, all(1)))
		if off := math.Abs(real(f.get(y)(0, 0))/(terms/10)-1) / array.Float64.Eps(); off > 2*math.Sqrt(terms) {
			t.Errorf("the sum is off by %.0f eps (transposed: %t)", off, row.Transposed())
		}
	}
}
