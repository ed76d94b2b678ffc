package validate

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

// validator makes a runner of the operation "validate", which only calls a function on its operand a.
func validator(t *testing.T, run func(*op.Exec) error) *optest.Runner {
	workspace := func(args op.Args) int64 { return args.Bytes(args.Dims["n"]) }
	return optest.New(t, op.Set{{
		Name: "validate", Signature: "(n,n)->()", Operands: []op.Operand{{Name: "a"}},
		Params:  op.Params{op.Uplo(), op.UnitDiagonal(), op.Shift()},
		Outputs: []op.Output{{Name: "unused", OnHost: true}}, DType: op.PromoteToFloat(), Flops: func(op.Args) float64 { return 0 },
		Workspace: workspace, Run: run, Batched: &op.Batched{Workspace: workspace, Run: run},
	}})
}

func TestFinite(t *testing.T) {
	validator(t, func(x *op.Exec) error {
		_, err := Finite(x, "a", x.Args.Uplo())
		return err
	}).Expect([]optest.Case{
		{Call: "validate", In: literals{"1 2; 3 4"}},
		// The first bad entry is the first by rows, in either order of memory.
		{Call: "validate", In: literals{"1 Inf; NaN 4"}, Error: "non_finite a row=0 column=1"},
		{Call: "validate", In: literals{"1+Infi"}, Error: "non_finite a row=0 column=0"},
		{Call: "validate?uplo=lower", In: literals{"1 NaN; 3 4"}},
		{Call: "validate", In: literals{"1 | 2 | NaN"}, Error: "non_finite a batch_index=2 row=0 column=0"},
	})
}

func TestWarnOverflow(t *testing.T) {
	validator(t, func(x *op.Exec) error {
		_, err := WarnOverflow(x, "x", x.Input("a"))
		return err
	}).Expect([]optest.Case{
		{Call: "validate", In: literals{"1e30"}, Reports: "warnings=[]"},
		{Call: "validate", In: literals{"Inf"}, Reports: "warnings=[overflow]"},
		{Call: "validate", In: literals{"1 | Inf"}, Reports: "warnings=[overflow]"},
	})
}

func TestHermitian(t *testing.T) {
	validator(t, func(x *op.Exec) error { return Hermitian(x, "a", real(x.Args.Shift())) }).Expect([]optest.Case{
		{Call: "validate", In: literals{"1 2i; -2i 5"}},
		{Call: "validate", In: literals{"1 2i; 2i 5"}, Error: "not_symmetric a row=0 column=1"},
		{Call: "validate", In: literals{"1 0; 0 1+1i"}, Error: "not_symmetric a row=1 column=1"},
		{Call: "validate", In: literals{"1 0; NaN 1"}, Error: "non_finite a row=1 column=0"},
		{Call: "validate", In: literals{"1 0; 0 1 | 1 0; 1 1"}, Error: "not_symmetric a batch_index=1 row=0 column=1"},
		// The same difference is rounding beside a large diagonal, and not beside a small one. The shift counts in the diagonal.
		{Call: "validate", In: literals{"1 1e-9; 0 1"}},
		{Call: "validate", In: literals{"1e-9 1e-9; 0 1e-9"}, Error: "not_symmetric a row=0 column=1"},
		{Call: "validate?shift=1", In: literals{"1e-9 1e-9; 0 1e-9"}},
	})
}

func TestTriangleChoosesThePartToRead(t *testing.T) {
	var got device.Part
	r := validator(t, func(x *op.Exec) (err error) {
		got, err = Triangle(x, "a")
		return err
	})
	for _, c := range []struct {
		call string
		a    optest.Literal
		want device.Part
	}{
		{"validate", "1 0; 2 1", device.Lower},
		{"validate", "1 2; 0 1", device.Upper},
		{"validate", "1 0; 0 1", device.Lower},
		{"validate", "1 2; 0 1 | 1 0; 0 1", device.Upper},
		{"validate?uplo=upper", "1 2; NaN 1", device.Upper},
		{"validate?unit_diagonal=true", "0 0; 2 NaN", device.StrictLower},
	} {
		for _, fortran := range []bool{false, true} {
			if r.MustCall(c.call, c.a.Array(array.Float64, fortran)); got != c.want {
				t.Errorf("%s of %q: the part is %03b, want %03b", c.call, c.a, got, c.want)
			}
		}
	}
	r.Expect([]optest.Case{
		{Call: "validate", In: literals{"1 2; 3 1"}, Error: "bad_request a"},
		{Call: "validate", In: literals{"1 0; 2 0"}, Error: "singular a info=2 row=1 column=1"},
	})
}

func TestLU(t *testing.T) {
	validator(t, func(x *op.Exec) error { return LU(x, "a") }).Expect([]optest.Case{
		{Call: "validate", In: literals{"1 2; 3 4"}},
		{Call: "validate", In: literals{"0 2; 3 0"}, Error: "singular a info=1 row=0 column=0"},
		{Call: "validate", In: literals{"1 2; NaN 4"}, Error: "non_finite a row=1 column=0"},
		{Call: "validate", In: literals{"1 | 0"}, Error: "singular a batch_index=1 info=1 row=0 column=0"},
	})
}

func TestShift(t *testing.T) {
	single := []array.DType{array.Float32, array.Complex64}
	validator(t, func(x *op.Exec) error { return Shift(x, "a") }).Expect([]optest.Case{
		{Call: "validate?shift=3e38", In: literals{"1 0; 0 3e38"}, DTypes: single, Error: "non_finite a row=1 column=1"},
		{Call: "validate?shift=3e38", In: literals{"1 3e38; 0 -3e38"}, DTypes: single},
	})
}

func TestInfo(t *testing.T) {
	for info, want := range map[int]string{-4: "device_error info=-4", 0: "success", 3: "success", 4: "device_error info=4"} {
		if got := optest.Describe(Info("potrf", info, 3)); got != want {
			t.Errorf("info = %d after 3 steps: got %s, want %s", info, got, want)
		}
	}
}
