package eig

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

// The test device has gonum, which lacks the complex types. The conformance suite has those.
var reals = []array.DType{array.Float32, array.Float64}

func TestKnownAnswers(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "eig?outputs=w", In: literals{"3 -1; 1 3"}, Out: literals{"3+1i, 3-1i"}, DTypes: reals},
		{Call: "eig", In: literals{"2 0; 0 3 | 5 0; 0 4"}, Out: literals{"2, 3 | 5, 4", "1 0; 0 1 | 1 0; 0 1"}, DTypes: reals},
		// A Jordan block has only one eigenvector, and that is no fault.
		{Call: "eig", In: literals{"2 1; 0 2"}, Out: literals{"2, 2"}, Reports: "warnings=[]", DTypes: reals},
		{Call: "eig", In: literals{"1 Inf; 0 1"}, Error: "non_finite a row=0 column=1", DTypes: reals},
		{Call: "eig", In: literals{"1 2"}, Error: "shape_mismatch a", DTypes: reals},
	})
}
