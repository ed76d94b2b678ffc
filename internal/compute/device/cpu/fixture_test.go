package cpu_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas/openblastest"
)

func withOpenBLAS(t *testing.T) cpu.Device {
	library, err := openblas.Open(openblastest.File(t))
	if err != nil {
		t.Fatal(err)
	}
	return cpu.Device{OpenBLAS: library}
}

// fixture is a stream whose matrices are given and checked entry by entry.
type fixture struct {
	device.Stream
	t     *testing.T
	dtype array.DType
}

type entries func(i, j int) complex128

func all(v complex128) entries { return func(int, int) complex128 { return v } }

func newFixture(t *testing.T, d cpu.Device, dtype array.DType) fixture {
	s, err := d.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	return fixture{s, t, dtype}
}

func inEveryDType(t *testing.T, d cpu.Device, test func(fixture)) {
	for _, dtype := range array.FloatTypes() {
		t.Run(dtype.String(), func(t *testing.T) { test(newFixture(t, d, dtype)) })
	}
}

func withBothLibraries(t *testing.T, test func(fixture)) {
	t.Run("gonum", func(t *testing.T) { inEveryDType(t, cpu.Device{}, test) })
	t.Run("OpenBLAS", func(t *testing.T) { inEveryDType(t, withOpenBLAS(t), test) })
}

func (f fixture) put(rows, cols int, entry entries) device.View {
	host := array.NewArray(array.NewSpec(f.dtype, rows*cols))
	for i := range rows * cols {
		host.Set(i, entry(i%rows, i/rows))
	}
	v := device.NewView(f.Alloc(host.Bytes()), f.dtype, rows, cols)
	f.t.Cleanup(func() { f.Free(v.Buffer) })
	f.Upload(v, host.Data)
	return v
}

func (f fixture) get(v device.View) entries {
	host := array.NewArray(array.NewSpec(v.DType, v.Rows*v.Cols))
	f.Download(host.Data, v)
	if err := f.Sync(); err != nil {
		f.t.Fatal(err)
	}
	return func(i, j int) complex128 { return host.At(i + j*v.Rows) }
}

// same compares exactly, except that any NaN matches another.
func same(a, b complex128) bool {
	equal := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	return equal(real(a), real(b)) && equal(imag(a), imag(b)) || cmplx.IsNaN(a) && cmplx.IsNaN(b)
}

// expect compares part of v with the entries that it should have.
func (f fixture) expect(what string, v device.View, part device.Part, want entries) {
	f.t.Helper()
	got := f.get(v)
	for j := range v.Cols {
		for i := range v.Rows {
			if g, w := got(i, j), want(i, j); part&device.PartOf(i, j) != 0 && !same(g, w) {
				f.t.Fatalf("%s, %d×%d: [%d,%d] is %v, want %v", what, v.Rows, v.Cols, i, j, g, w)
			}
		}
	}
}
