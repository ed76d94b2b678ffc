package potrf

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

func TestFactor(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "potrf", In: literals{"4 2; 2 5"}, Out: literals{"2 0; 1 2"}, Reports: "info=0 logdet=2.7726 warnings=[]"},
		{Call: "potrf", In: literals{"4 -2i; 2i 5"}, Out: literals{"2 0; 1i 2"}},
		{Call: "potrf?shift=3", In: literals{"1 2; 2 2"}, Out: literals{"2 0; 1 2"}},
		{Call: "potrf?outputs=factor,det", In: literals{"4 2; 2 5 | 1 0; 0 4"}, Out: literals{"2 0; 1 2 | 1 0; 0 2", "16, 4"}},
	})
}

func TestUploReadsOneTriangle(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "potrf?uplo=lower", In: literals{"4 NaN; 2 5"}, Out: literals{"2 0; 1 2"}},
		{Call: "potrf?uplo=upper", In: literals{"4 -2i; NaN 5"}, Out: literals{"2 -1i; 0 2"}},
		// As in LAPACK, the imaginary part of the diagonal is ignored.
		{Call: "potrf?uplo=lower", In: literals{"4+3i"}, Out: literals{"2"}},
	})
}

func TestSolve(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "posv", In: literals{"4 2; 2 5", "8, 12"}, Out: literals{"1, 2"}, Reports: "info=0 warnings=[]"},
		{Call: "posv?uplo=upper&shift=1", In: literals{"3 2; NaN 4", "8 4; 12 2"}, Out: literals{"1 1; 2 0"}},
		{Call: "posv", In: literals{"1 0; 0 1e-20", "1, 0"}, Reports: "rcond=1e-20 warnings=[ill_conditioned]"},
		// potrs takes either factor.
		{Call: "potrs", In: literals{"2 0; 1 2", "8, 12"}, Out: literals{"1, 2"}},
		{Call: "potrs", In: literals{"2 1; 0 2", "8, 12"}, Out: literals{"1, 2"}},
	})
}

// The test device reports success for a bad pivot at an even order, as cuSOLVER may. The factor's diagonal must decide.
func TestNotPositiveDefinite(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "potrf", In: literals{"1 2; 2 1"}, Error: "not_positive_definite a info=2"},
		{Call: "potrf", In: literals{"1 0 0; 0 0 0; 0 0 1"}, Error: "not_positive_definite a info=2"},
		{Call: "posv", In: literals{"4 | -4 | -1", "1,"}, Error: "not_positive_definite a batch_index=1 info=1"},
		{
			Call: "potrf?on_error=continue&outputs=factor,info", In: literals{"4 | -4"},
			Out: literals{"2 | NaN", "0, 1"}, Reports: "warnings=[members_failed]",
		},
	})
}

func TestRefusals(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "potrf", In: literals{"4 1; 2 5"}, Error: "not_symmetric a row=0 column=1"},
		{Call: "potrf", In: literals{"4 2; 2 NaN"}, Error: "non_finite a row=1 column=1"},
		{Call: "potrf", In: literals{"2x3"}, Error: "shape_mismatch a"},
		{Call: "potrf?shift=1j", In: literals{"1"}, Error: "bad_request"},
		{Call: "potrs", In: literals{"2 0; 1 0", "1, 1"}, Error: "singular factor info=2 row=1 column=1"},
	})
}

func TestStoredFactorKeepsOnlyItsTriangle(t *testing.T) {
	square := map[string]plan.Input{"a": {Array: array.Array{Spec: array.NewSpec(array.Float64, 3, 3)}}}
	for _, want := range []array.Triangle{array.Lower, array.Upper} {
		definition := plan.Single("potrf", square, map[string]string{"uplo": string(want)}, []string{"factor"})
		definition.Stores = true
		compiled, err := plan.Compile(Ops(), definition, square)
		if err != nil {
			t.Fatal(err)
		}
		if got := compiled.Outputs[0]; got.Triangle != want || got.PackedBytes() != 6*8 {
			t.Errorf("uplo=%s is stored as %+v", want, got)
		}
	}
}
