package cpu_test

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/getrf"
)

// The conformance suite wraps its streams, which hides SplitBatch. So this test runs a plan on the stream itself.
func TestBatchThatIsSplitAmongThreads(t *testing.T) {
	const rows, cols, firstSingular, lastSingular = 300, 50, 120, 299
	withThreads(t, 4)
	// Member [i, j] solves (i+1)·I·x = [j, j], except that two of the matrices are zero. b is broadcast and converted.
	a := optest.NewArray(array.NewSpec(array.Float64, rows, 1, 2, 2), func(k int) complex128 {
		if i := k / 4; k%4%3 == 0 && i != firstSingular && i != lastSingular {
			return complex(float64(i+1), 0)
		}
		return 0
	})
	b := optest.NewArray(array.NewSpec(array.Int16, cols, 2, 1), func(k int) complex128 { return complex(float64(k/2), 0) })
	x, inputs := array.NewArray(array.NewSpec(array.Float64, rows, cols, 2, 1)), map[string]plan.Input{"a": {Array: a}, "b": {Array: b}}
	stream, _ := cpu.Device{}.NewStream()
	solve := func(onError string) (plan.Run, error) {
		p, err := plan.Compile(getrf.Ops(), plan.Single("gesv", inputs, map[string]string{"on_error": onError}, []string{"x"}), inputs)
		if err != nil {
			t.Fatal(err)
		}
		return p.Execute(t.Context(), plan.Environment{Stream: stream, Inputs: inputs, Outputs: []plan.Output{{Data: x.Data}}})
	}

	if _, err := solve("fail"); err == nil || *problem.From(err).BatchIndex != firstSingular*cols {
		t.Errorf("got %s, want the lowest bad member", optest.Describe(err))
	}
	run, err := solve("continue")
	if err != nil || len(run.Warnings) != 1 || run.Warnings[0].Count != 2*cols || run.Steps[0].Residual == nil {
		t.Fatalf("got %+v, %v", run, err)
	}
	for k, got := range array.Elements[float64](x.Data) {
		i, j := k/2/cols, k/2%cols
		if singular := i == firstSingular || i == lastSingular; singular != math.IsNaN(got) || !singular && got != float64(j)/float64(i+1) {
			t.Fatalf("member [%d, %d] has %v", i, j, got)
		}
	}
}
