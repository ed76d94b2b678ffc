package solve

import (
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// trsmCounter is a stream that counts triangular solves.
type trsmCounter struct {
	device.Stream
	solves int
}

func (s *trsmCounter) Trsm(a device.Matrix, part device.Part, b device.View) {
	s.solves++
	s.Stream.Trsm(a, part, b)
}

// conditionRunner has the operation "condition", which estimates that of a lower triangle. Its output is the triangle's
// inverse, from which a test can take the true condition.
func conditionRunner(t *testing.T) *optest.Runner {
	return optest.New(t, op.Set{{
		Name: "condition", Signature: "(n,n)->(n,n)", Operands: []op.Operand{{Name: "a"}},
		Params: op.Params{op.CheckCondition(), op.ReportRCond()}, Outputs: []op.Output{{Name: "inverse"}}, DType: op.PromoteToFloat(),
		Flops:     func(op.Args) float64 { return 0 },
		Workspace: func(args op.Args) int64 { return args.Bytes(args.Dims["n"], args.Dims["n"]) + NormsWorkspace(args) },
		Run: func(x *op.Exec) error {
			lower, inverse := Triangle{Matrix: x.Input("a"), Part: device.Lower}, x.Identity(x.Args.Dims["n"])
			lower.Solve(x, inverse)
			x.Return("inverse", inverse.Matrix())
			norms, err := lower.Norms(x)
			if err != nil {
				return err
			}
			return EstimateCondition(x, lower, &norms[0])
		},
	}})
}

func norm1(a array.Array) float64 {
	n := a.Shape[0]
	sums := make([]float64, n)
	for i, v := range optest.Entries(a) {
		sums[i%n] += cmplx.Abs(v)
	}
	return slices.Max(sums)
}

func TestEstimateIsALowerBoundWithinAFactorOfThree(t *testing.T) {
	r, random := conditionRunner(t), rand.New(rand.NewPCG(1, 2))
	for trial := range 60 {
		n, dtype := 1+trial%15, []array.DType{array.Float64, array.Complex128}[trial%2]
		// The estimate must not depend on the matrix's scale.
		scale := []float64{1, 1e-200, 1e200}[trial%3]
		a := optest.NewArray(array.NewSpec(dtype, n, n), func(i int) complex128 {
			if i%n > i/n {
				return 0
			}
			return complex(scale*random.NormFloat64(), scale*random.NormFloat64())
		})
		result := r.MustCall("condition", a)
		if ratio := float64(*result.Scalars.RCond) * norm1(a) * norm1(result.Outputs[0]); !(ratio > 0.999 && ratio <= 3) {
			t.Errorf("trial %d, of %s: rcond is %g times the true one", trial, a.Spec, ratio)
		}
	}
}

func TestWarningIsGivenUnderEps(t *testing.T) {
	single, double := []array.DType{array.Float32, array.Complex64}, []array.DType{array.Float64, array.Complex128}
	conditionRunner(t).Expect([]optest.Case{
		{Call: "condition", In: optest.Literals{"1 0; 0 1e-8"}, DTypes: double, Reports: "rcond=1e-08 warnings=[]"},
		{Call: "condition", In: optest.Literals{"1 0; 0 1e-8"}, DTypes: single, Reports: "rcond=1e-08 warnings=[ill_conditioned]"},
		{Call: "condition?report_rcond=false", In: optest.Literals{"1 0; 0 1e-30"}, Reports: "rcond=none warnings=[ill_conditioned]"},
		// The inverse overflows.
		{Call: "condition", In: optest.Literals{"1e300 0; 0 1e-300"}, DTypes: double, Reports: "rcond=0 warnings=[ill_conditioned]"},
		{Call: "condition", In: optest.Literals{"0x0"}, Reports: "rcond=1 warnings=[]"},
	})
}

func TestWellConditionedMatrixTakesOneSolveWithoutRCond(t *testing.T) {
	r := conditionRunner(t)
	counter := &trsmCounter{Stream: r.Stream}
	r.Stream = counter
	r.MustCall("condition?report_rcond=false", optest.Literal("2 0; 1 3").Array(array.Float64, false))
	// One more solve made the inverse.
	if solves := counter.solves - 1; solves != 1 {
		t.Errorf("it took %d solves", solves)
	}
}
