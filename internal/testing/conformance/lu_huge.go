package conformance

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/all"
)

// testHugeLU factors a matrix of the back end's HugeOrder in the way that the device would choose, and with its Getrf.
func testHugeLU(t *testing.T, b Backend) {
	t.Run("Chosen", func(t *testing.T) { factorHuge(t, b) })
	t.Run("Getrf", func(t *testing.T) { factorHuge(t, b.inPanels(0)) })
}

// factorHuge wants a small residual, and |L| ≤ 1. The second catches a pivot search that reads the wrong place, which can still
// give L·U = P·a. Entry (i, j) is entry i + j of one random vector, so the host need not hold the matrix.
func factorHuge(t *testing.T, b Backend) {
	n := max(b.HugeOrder, 70)
	random := rand.New(rand.NewPCG(1, 2))
	numbers, x := array.NewArray(array.NewSpec(array.Float64, 2*n)), array.NewArray(array.NewSpec(array.Float64, n))
	for i := range numbers.Len() {
		numbers.Set(i, complex(random.NormFloat64(), 0))
	}

	s := b.open(t)
	s.Begin(t.Context(), device.NormalPriority)
	allocate := func(rows, cols int) device.View {
		return device.NewView(s.Alloc(array.Bytes(array.Float64, rows, cols)), array.Float64, rows, cols)
	}
	source, a, ones := allocate(2*n, 1), allocate(n, n), allocate(n, 1)
	s.Upload(source, numbers.Data)
	for j := range n {
		s.Copy(a.Slice(0, j, n, 1), source.Slice(j, 0, n, 1))
	}
	s.Fill(ones, device.Full, 1)
	s.Free(source.Buffer)

	// The matrix exists only on the device, so the steps are run directly, without a plan.
	run := func(name string, inputs map[string]op.Input, outputs map[string]array.Array) {
		operation, _ := all.Ops().Find(name)
		specs := map[string]array.Spec{}
		for name, in := range inputs {
			specs[name] = in.Spec
		}
		step, err := operation.Bind(specs, nil, operation.DefaultOutputs())
		if err != nil {
			t.Fatal(err)
		}
		report, err := step.Run(t.Context(), op.Environment{Stream: s, Seed: 1}, inputs, outputs)
		if err != nil || report.Residual == nil || len(report.Warnings) > 0 {
			t.Fatalf("%s of order %d: %+v, or %v", name, n, report, err)
		}
	}
	owned := func(buffer device.Buffer, shape ...int) op.Input {
		return op.Input{Array: array.Array{Spec: array.NewSpec(array.Float64, shape...), Buffer: buffer}, Owned: true}
	}
	out := map[string]array.Array{"lu": {}, "piv": array.NewArray(array.NewSpec(array.Int32, n))}
	run("getrf", map[string]op.Input{"a": owned(a.Buffer, n, n)}, out)
	var lower device.ScanResult
	s.Scan(device.NewView(out["lu"].Buffer, array.Float64, n, n).Matrix().T(), device.StrictLower, &lower)
	solved := map[string]array.Array{"x": {}}
	run("getrs", map[string]op.Input{"lu": owned(out["lu"].Buffer, n, n), "piv": {Array: out["piv"]}, "b": owned(ones.Buffer, n)}, solved)
	s.Download(x.Data, device.NewView(solved["x"].Buffer, array.Float64, n, 1))
	s.Free(solved["x"].Buffer)
	if err := s.Sync(); err != nil {
		t.Fatal(err)
	}
	if lower.MaxAbs > 1 {
		t.Errorf("order %d: L has an entry of size %g", n, lower.MaxAbs)
	}

	solution := array.Elements[float64](x.Data)
	for i := range n {
		residual, bound := 1.0, 1.0
		for j, entry := range array.Elements[float64](numbers.Data)[i:][:n] {
			residual, bound = residual-entry*solution[j], bound+math.Abs(entry*solution[j])
		}
		if off := math.Abs(residual) / bound / array.Float64.Eps(); !(off < float64(n)) {
			t.Fatalf("order %d: row %d is off by %g eps", n, i, off)
		}
	}
}
