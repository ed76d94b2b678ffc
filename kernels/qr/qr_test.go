package qr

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
		{Call: "qr", In: literals{"0 3; 2 1"}, Out: literals{"0 -1; -1 0", "-2 -1; 0 -3"}, DTypes: reals},
		// A column that is already zero below the diagonal keeps its sign.
		{Call: "qr", In: literals{"2 1; 0 -3; 0 0"}, Out: literals{"1 0; 0 1; 0 0", "2 1; 0 -3"}, DTypes: reals},
		{Call: "qr?mode=complete", In: literals{"0; 2"}, Out: literals{"0 -1; -1 0", "-2; 0"}, DTypes: reals},
		{Call: "qr?mode=complete", In: literals{"2x0"}, Out: literals{"1 0; 0 1", "2x0"}, DTypes: reals},
		{Call: "qr?outputs=r", In: literals{"3 5; 4 0 | 0 0; 0 0"}, Out: literals{"-5 -3; 0 -4 | 0 0; 0 0"}, DTypes: reals[:1]},
		{Call: "qr", In: literals{"1 2; NaN 3"}, Error: "non_finite a row=1 column=0", DTypes: reals},
		{Call: "qr?verify=false", In: literals{"1 2 | 1 Inf"}, Error: "non_finite a batch_index=1 row=0 column=1", DTypes: reals},
		{Call: "qr", In: literals{"1.5e308; 1.5e308"}, Reports: "warnings=[overflow]", DTypes: reals[1:]},
	})
}
