package conformance

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/kernels/all"
)

// testHugeLU solves a system of the back end's HugeOrder. Entry (i, j) is number i + j of one random vector, so the
// matrix is made on the device, and the host can take the residual without holding it.
func testHugeLU(t *testing.T, b Backend) {
	n := max(b.HugeOrder, 70)
	random := rand.New(rand.NewPCG(1, 2))
	numbers, x := matrix.NewArray(matrix.NewSpec(matrix.Float64, 2*n)), matrix.NewArray(matrix.NewSpec(matrix.Float64, n))
	for i := range numbers.Len() {
		numbers.Set(i, complex(random.NormFloat64(), 0))
	}

	s := b.open(t)
	s.Begin(t.Context(), device.Normal)
	allocate := func(rows, cols int) device.View {
		return device.NewView(s.Alloc(matrix.Bytes(matrix.Float64, rows, cols)), matrix.Float64, rows, cols)
	}
	source, a, ones := allocate(2*n, 1), allocate(n, n), allocate(n, 1)
	s.Upload(source, numbers.Data)
	for j := range n {
		s.Copy(a.Slice(0, j, n, 1), source.Slice(j, 0, n, 1))
	}
	s.Fill(ones, device.Whole, 1)
	s.Free(source.Buffer)

	gesv, _ := all.Ops().Find("gesv")
	step, err := gesv.Prepare(op.Args{
		Operands: map[string]matrix.Array{"a": {Spec: matrix.NewSpec(matrix.Float64, n, n)}, "b": x},
		Params:   map[string]string{"check_condition": "false"},
	}, gesv.Outputs)
	if err != nil {
		t.Fatal(err)
	}
	outputs := make([]op.Value, 1)
	report, err := step.Run(t.Context(), s, map[string]op.Operand{
		"a": {Value: op.Value{Buffer: a.Buffer}, Given: true}, "b": {Value: op.Value{Buffer: ones.Buffer}, Given: true},
	}, outputs, 1)
	if err != nil || report.Residual == nil || len(report.Warnings) > 0 {
		t.Fatalf("order %d: %+v, or %v", n, report, err)
	}
	s.Download(x.Data, device.NewView(outputs[0].Buffer, matrix.Float64, n, 1))
	s.Free(outputs[0].Buffer)
	if err := s.Sync(); err != nil {
		t.Fatal(err)
	}

	solution := matrix.Elements[float64](x.Data)
	for i := range n {
		residual, bound := 1.0, 1.0
		for j, entry := range matrix.Elements[float64](numbers.Data)[i:][:n] {
			residual, bound = residual-entry*solution[j], bound+math.Abs(entry*solution[j])
		}
		if off := math.Abs(residual) / bound / matrix.Float64.Eps(); !(off < float64(n)) {
			t.Fatalf("order %d: row %d is off by %g eps", n, i, off)
		}
	}
}
