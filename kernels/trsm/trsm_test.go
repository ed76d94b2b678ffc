package trsm

import (
	"testing"

	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

func TestSubstitution(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		// Without uplo, the triangle is the one that is not zero.
		{Call: "trsm", In: literals{"2 0; 1 4", "2, 9"}, Out: literals{"1, 2"}},
		{Call: "trsm", In: literals{"2 1; 0 4", "4 2; 8 0"}, Out: literals{"1 1; 2 0"}},
		{Call: "trsm", In: literals{"2 0; 1 4 | 2 1; 0 4", "4, 8"}, Out: literals{"2, 1.5 | 1, 2"}},
		{Call: "trsm?trans=t", In: literals{"2 0; 1 4", "4, 8"}, Out: literals{"1, 2"}},
		{Call: "trsm?trans=c", In: literals{"1 0; 1i 1", "0, 1"}, Out: literals{"1i, 1"}},
	})
}

func TestEntriesThatAreNotRead(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "trsm?uplo=lower", In: literals{"2 NaN; 1 4", "2, 9"}, Out: literals{"1, 2"}},
		{Call: "trsm?uplo=upper&unit_diagonal=true", In: literals{"NaN 3; NaN 0", "7, 2"}, Out: literals{"1, 2"}},
	})
}

func TestConditionIsEstimatedOnlyOnRequest(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "trsm", In: literals{"1 0; 0 1e-20", "1, 0"}, Reports: "rcond=none warnings=[]"},
		{Call: "trsm?check_condition=true", In: literals{"1 0; 0 1e-20", "1, 0"}, Reports: "rcond=1e-20 warnings=[ill_conditioned]"},
		{Call: "trsm?check_condition=true&outputs=rcond", In: literals{"1 0; 0 2 | 1 0; 0 4", "1, 0"}, Out: literals{"0.5, 0.25"}},
		{Call: "trsm?outputs=rcond", In: literals{"1", "1,"}, Error: "bad_request"},
	})
}

func TestRefusals(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "trsm", In: literals{"1 2; 3 4", "1, 1"}, Error: "bad_request a"},
		{Call: "trsm", In: literals{"1 0; 3 0", "1, 1"}, Error: "singular a info=2 row=1 column=1"},
		{Call: "trsm", In: literals{"1 0; Inf 1", "1, 1"}, Error: "non_finite a row=1 column=0"},
		{Call: "trsm", In: literals{"1 0; 0 1", "1, NaN"}, Error: "non_finite b row=1 column=0"},
		{Call: "trsm", In: literals{"2x3", "1, 1"}, Error: "shape_mismatch a"},
	})
}
