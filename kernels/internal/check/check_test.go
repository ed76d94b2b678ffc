package check

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

// productCheck is an operation that computes nothing. It checks the claim that its operand c is a·b.
func productCheck(t *testing.T, mayOverflow func() bool) *optest.Runner {
	plan := func(args op.Args) Plan {
		m := args.Dims["m"]
		return NewPlan(args, m, args.Dims["n"], args.Dims["k"], m, m)
	}
	run := func(x *op.Exec) error {
		c := plan(x.Args).Begin(x)
		expected, actual := c.Multiply(c.X, Matrix(x.Input("a")), Matrix(x.Input("b"))), c.Multiply(c.X, Matrix(x.Input("c")))
		return c.Verify(Equation{Text: "c = a·b", Expected: expected, Actual: actual, Terms: x.Args.Dims["k"], MayOverflow: mayOverflow})
	}
	workspace := func(args op.Args) int64 { return plan(args).Bytes }
	return optest.New(t, op.Set{{
		Name: "claim", Signature: "(m,k),(k,n),(m,n)->()", Operands: []op.Operand{{Name: "a"}, {Name: "b"}, {Name: "c"}},
		Outputs: []op.Output{{Name: "unused", OnHost: true}}, DType: op.PromoteToFloat(), Flops: func(op.Args) float64 { return 0 },
		Workspace: workspace, Run: run, Batched: &op.Batched{Workspace: workspace, Run: run},
	}})
}

// a·b is "19 22; 43 50".
const a, b = "1 2; 3 4", "5 6; 7 8"

func TestWrongResultsFail(t *testing.T) {
	productCheck(t, nil).Expect([]optest.Case{
		{Call: "claim", In: literals{a, b, "19 22; 43 50"}, Reports: "warnings=[]"},
		{Call: "claim", In: literals{a, b, "19 22; 43 50.01"}, Error: "verification_failed"},
		{Call: "claim", In: literals{a, b, "19 22; 43 50+0.01i"}, Error: "verification_failed"},
		// Row sums would not show this one.
		{Call: "claim", In: literals{a, b, "22 19; 50 43"}, Error: "verification_failed"},
		// Nor would a norm over all rows show this one.
		{Call: "claim", In: literals{"1e10 0; 0 1e-10", "1; 1", "1e10; 2e-10"}, Error: "verification_failed"},
		{Call: "claim", In: literals{a, b, "19 22; 43 50 | 19 22; 43 50"}},
		{Call: "claim?on_error=continue", In: literals{a, b, "19 22; 43 50 | 19 22; 43 51"}, Error: "verification_failed"},
		{Call: "claim?verify=false", In: literals{a, b, "0 0; 0 0"}},
	})
}

func TestNaNInAResultNeedsACause(t *testing.T) {
	productCheck(t, nil).Expect([]optest.Case{
		{Call: "claim", In: literals{a, b, "19 22; 43 NaN"}, Error: "verification_failed"},
		{Call: "claim", In: literals{"1 2; 3 NaN", b, "19 22; NaN NaN"}, Reports: "warnings=[not_verified]"},
		// The rows that are finite are still checked.
		{Call: "claim", In: literals{"1 2; 3 NaN", b, "19 23; NaN NaN"}, Error: "verification_failed"},
	})
	productCheck(t, AlwaysMayOverflow).Expect([]optest.Case{
		{Call: "claim", In: literals{a, b, "19 22; 43 Inf"}, Reports: "warnings=[not_verified]"},
	})
}

func TestUnderflowIsNotAnError(t *testing.T) {
	productCheck(t, nil).Expect([]optest.Case{
		{Call: "claim", In: literals{"1e-30", "1e-30", "0"}, Reports: "warnings=[]", DTypes: []array.DType{array.Float32}},
		{Call: "claim", In: literals{"1e-30", "1e-30", "0"}, Error: "verification_failed", DTypes: []array.DType{array.Float64}},
	})
}

// For 1·1 = 1 + d, the residual is d over the two bounds together, which are 2. The job runs again if that is over
// typicalResidual, as the second upload of the operands shows.
func TestResidualIsReportedInEps(t *testing.T) {
	const k = 10
	r := productCheck(t, nil)
	row, column := array.NewArray(array.NewSpec(array.Float32, 1, k)), array.NewArray(array.NewSpec(array.Float32, k, 1))
	row.Set(0, 1)
	column.Set(0, 1)
	for want, runs := range map[float64]int64{0: 1, 4: 1, 20: 2} {
		c := optest.NewArray(array.NewSpec(array.Float32, 1, 1), func(int) complex128 { return complex(1+2*want*array.Float32.Eps(), 0) })
		result := r.MustCall("claim", row, column, c)
		if got := float64(*result.Steps[0].Residual); math.Abs(got-want) > 0.01 {
			t.Errorf("the residual is %g, want %g", got, want)
		}
		if got := result.ToDeviceBytes / (row.Bytes() + column.Bytes() + c.Bytes()); got != runs {
			t.Errorf("with a residual of %g the job ran %d times, want %d", want, got, runs)
		}
	}
}
