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

// factorHuge wants |L| ≤ 1, which a pivot sought in the wrong place breaks even where L·U = P·a, and a small residual.
// Entry (i, j) is number i + j of one random vector, so the matrix is made on the device and the host need not hold it.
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

	run := func(name string, specs map[string]array.Array, operands map[string]op.Operand, outputs []op.Value) {
		operation, _ := all.Ops().Find(name)
		step, err := operation.Prepare(op.Args{Operands: specs}, operation.Outputs)
		if err != nil {
			t.Fatal(err)
		}
		if report, err := step.Run(t.Context(), s, operands, outputs, 1); err != nil || report.Residual == nil || len(report.Warnings) > 0 {
			t.Fatalf("%s of order %d: %+v, or %v", name, n, report, err)
		}
	}
	square, pivots := array.Array{Spec: array.NewSpec(array.Float64, n, n)}, array.NewArray(array.NewSpec(array.Int32, n))
	factors, solved := []op.Value{{}, {Host: pivots.Data}}, make([]op.Value, 1)
	run("getrf", map[string]array.Array{"a": square}, map[string]op.Operand{"a": {Value: op.Value{Buffer: a.Buffer}, Given: true}}, factors)
	var lower device.ScanResult
	s.Scan(device.NewView(factors[0].Buffer, array.Float64, n, n).Matrix().T(), device.StrictLower, &lower)
	run("getrs", map[string]array.Array{"lu": square, "piv": pivots, "b": x}, map[string]op.Operand{
		"lu": {Value: factors[0], Given: true}, "piv": {Value: factors[1]}, "b": {Value: op.Value{Buffer: ones.Buffer}, Given: true},
	}, solved)
	s.Download(x.Data, device.NewView(solved[0].Buffer, array.Float64, n, 1))
	s.Free(solved[0].Buffer)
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
