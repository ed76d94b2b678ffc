package eigh

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

// The test device has gonum, which lacks the complex types. The conformance suite has those.
var reals = []array.DType{array.Float32, array.Float64}

func TestKnownAnswers(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "eigh", In: literals{"3 0; 0 -1"}, Out: literals{"-1, 3", "0 1; 1 0"}, DTypes: reals},
		{Call: "eigh?uplo=upper&outputs=w", In: literals{"3 0; NaN -1"}, Out: literals{"-1, 3"}, DTypes: reals},
		{Call: "eigh?subset_by_index=1,1", In: literals{"3 0 0; 0 1 0; 0 0 2"}, Out: literals{"2,", "0; 0; 1"}, DTypes: reals},
		{Call: "eigh", In: literals{"8 0; 0 3", "4 0; 0 1"}, Out: literals{"2, 3", "0.5 0; 0 1"}, DTypes: reals},
		// With zeros on the diagonal, rounding is judged by the norm.
		{Call: "eigh", In: literals{"0 1e-17 1; -1e-17 0 0; 1 0 0"}, DTypes: reals},
	})
}

func TestRefusals(t *testing.T) {
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: "eigh", In: literals{"0 1; 2 0"}, Error: "not_symmetric a row=0 column=1", DTypes: reals},
		{Call: "eigh", In: literals{"1 NaN; 0 1"}, Error: "non_finite a row=0 column=1", DTypes: reals},
		{Call: "eigh", In: literals{"1 0; 0 1", "2 1; 0 2"}, Error: "not_symmetric b row=0 column=1", DTypes: reals},
		{
			Call: "eigh", In: literals{"1 0 0; 0 1 0; 0 0 1", "1e16 0 0; 0 1 0.9; 0 -0.9 1"},
			Error: "not_symmetric b row=1 column=2", DTypes: reals,
		},
		{Call: "eigh", In: literals{"1 0; 0 1", "1 2; 2 1"}, Error: "not_positive_definite b info=2", DTypes: reals},
		{Call: "eigh", In: literals{"1", "1 | -1"}, Error: "not_positive_definite b batch_index=1 info=1", DTypes: reals},
		{Call: "eigh", In: literals{"1e300", "1e-300"}, Error: "non_finite b", DTypes: reals[1:]},
		{Call: "eigh?subset_by_index=0,2", In: literals{"1 0; 0 1"}, Error: "bad_request", DTypes: reals},
		{Call: "eigh?subset_by_index=1,0", In: literals{"1 0; 0 1"}, Error: "bad_request", DTypes: reals},
		{Call: "eigh?subset_by_index=1", In: literals{"1 0; 0 1"}, Error: "bad_request", DTypes: reals},
	})
}

// unsortedStream swaps the first two eigenpairs, as cuSOLVER may if they are close.
type unsortedStream struct{ device.Stream }

func (s unsortedStream) Syevd(a, w device.View, vectors bool, info *int) {
	s.Stream.Syevd(a, w, vectors, info)
	for _, v := range []device.View{a, device.NewView(w.Buffer, w.DType, 1, w.Rows)} {
		first, second := v.Slice(0, 0, v.Rows, 1), v.Slice(0, 1, v.Rows, 1)
		kept := device.NewView(s.Alloc(array.Bytes(v.DType, v.Rows)), v.DType, v.Rows, 1)
		s.Copy(kept, first)
		s.Copy(first, second)
		s.Copy(second, kept)
		s.Free(kept.Buffer)
	}
}

func TestEigenpairsAreSorted(t *testing.T) {
	r := optest.New(t, Ops())
	r.Stream = unsortedStream{r.Stream}
	r.Expect([]optest.Case{
		{Call: "eigh", In: literals{"3 0 0; 0 1 0; 0 0 2"}, Out: literals{"1, 2, 3", "0 0 1; 1 0 0; 0 1 0"}, DTypes: reals},
	})
}
