package lstsq

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

type literals = optest.Literals

// The test device has gonum, which lacks the complex types. The conformance suite has those.
var reals = []array.DType{array.Float32, array.Float64}

func TestKnownAnswers(t *testing.T) {
	const all = "lstsq?outputs=x,residuals,rank,s"
	optest.New(t, Ops()).Expect([]optest.Case{
		{Call: all, In: literals{"2 0; 0 4; 0 0", "2, 8, 3"}, Out: literals{"1, 2", "=9", "=2", "4, 2"}, DTypes: reals},
		{Call: all, In: literals{"2 0; 0 0", "2 4; 3 1"}, Out: literals{"1 2; 0 0", "9, 1", "=1", "2, 0"}, DTypes: reals},
		{Call: all + "&rcond=0.5", In: literals{"4 0; 0 2", "4, 2"}, Out: literals{"1, 0", "=4", "=1"}, DTypes: reals},
		{Call: all, In: literals{"2x2", "3, 4"}, Out: literals{"0, 0", "=25", "=0"}, DTypes: reals},
		{Call: all, In: literals{"2x0", "3; 4"}, Out: literals{"0x1", "25,", "=0"}, DTypes: reals},
		// Of all the x whose entries add up to 2, this is the shortest. Single precision has the rank right, as NumPy does.
		{Call: "lstsq?outputs=x,rank", In: literals{"1 1; 1 1; 1 1", "2, 2, 2"}, Out: literals{"1, 1", "=1"}, DTypes: reals[:1]},
		{Call: "lstsq", In: literals{"1 1", "2,"}, Out: literals{"1, 1"}, DTypes: reals[:1]},
		{Call: "lstsq", In: literals{"1", "1e200 1e-200"}, Out: literals{"1e200 1e-200"}, DTypes: reals[1:]},
		{Call: "lstsq", In: literals{"1e-30", "1e30,"}, Reports: "warnings=[overflow]", DTypes: reals[:1]},
		{Call: "lstsq", In: literals{"1e-300", "1e300,"}, Reports: "warnings=[overflow]", DTypes: reals[1:]},
		{Call: "lstsq", In: literals{"1; 2", "1, NaN"}, Error: "non_finite b row=1 column=0", DTypes: reals},
		{Call: "lstsq", In: literals{"1; 2", "1; 2 | 1; NaN"}, Error: "non_finite b batch_index=1 row=1 column=0", DTypes: reals},
		{Call: all + "&on_error=continue", In: literals{"2 | NaN", "4,"}, Out: literals{"2, | NaN,", "0, NaN", "1, 0"}, DTypes: reals},
		{Call: "lstsq?rcond=1", In: literals{"1", "1,"}, Error: "bad_request", DTypes: reals},
	})
}

// The normal equations leave no correct digit here.
func TestPolynomialFit(t *testing.T) {
	const points, terms = 2000, 11
	a := optest.NewArray(array.NewSpec(array.Float64, points, terms), func(i int) complex128 {
		return complex(math.Pow(float64(i/terms)/points, float64(i%terms)), 0)
	})
	b := optest.NewArray(array.NewSpec(array.Float64, points), func(i int) (sum complex128) {
		for j := range terms {
			sum += a.At(i*terms + j)
		}
		return sum
	})
	for j, coefficient := range optest.Entries(optest.New(t, Ops()).MustCall("lstsq", a, b).Outputs[0]) {
		if !(math.Abs(real(coefficient)-1) < 1e-8) {
			t.Errorf("coefficient %d is %v, want 1", j, coefficient)
		}
	}
}
