package svd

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
		{Call: "svd?outputs=s", In: literals{"2 0 0; 0 0 -4"}, Out: literals{"4, 2"}, DTypes: reals},
		{Call: "svd?outputs=s", In: literals{"2x3"}, Out: literals{"0, 0"}, DTypes: reals},
		{Call: "svd?outputs=u&full_matrices=true", In: literals{"2x0"}, Out: literals{"1 0; 0 1"}, DTypes: reals},
		// The first has a Frobenius norm that overflows, and the second is subnormal.
		{Call: "svd?outputs=s", In: literals{"1.5e308 0; 0 1.5e308"}, Out: literals{"1.5e308, 1.5e308"}, DTypes: reals[1:]},
		{Call: "svd?outputs=s", In: literals{"0 5e-324; 1e-320 0"}, Out: literals{"1e-320, 5e-324"}, DTypes: reals[1:]},
		{Call: "svd", In: literals{"3e38 3e38"}, Reports: "warnings=[overflow]", DTypes: reals[:1]},
		{Call: "svd", In: literals{"3e38 3e38 | 1 2"}, Reports: "warnings=[overflow]", DTypes: reals[:1]},
		{Call: "svd", In: literals{"1 2 | NaN 1"}, Error: "non_finite a batch_index=1 row=0 column=0", DTypes: reals},
		{Call: "svd?outputs=s&on_error=continue", In: literals{"0 2 | NaN 1"}, Out: literals{"2, | NaN,"}, DTypes: reals},
	})
}
