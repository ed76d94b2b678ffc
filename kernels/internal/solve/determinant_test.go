package solve

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/api"
)

func determinantOf(pivots ...complex128) api.ScalarOutputs {
	d := NewDeterminant()
	for _, pivot := range pivots {
		d.Multiply(pivot)
	}
	logdet, sign, det := d.values()
	return api.ScalarOutputs{LogDet: new(api.Float(logdet)), Sign: &api.Scalar{Value: sign}, Det: det}
}

func TestDeterminantOfPivotsOfEverySize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 300 {
		// Some products stay in range, some drift out of it, and some leave it at every pivot.
		spread, drift := []float64{1, 30, 600}[trial%3], float64(trial%5-2)*10
		pivots := make([]complex128, 1+random.IntN(400))
		var logdet, angle float64
		for i := range pivots {
			size, turn := drift+spread*(2*random.Float64()-1), 2*math.Pi*random.Float64()
			pivots[i], logdet, angle = cmplx.Rect(math.Exp(size), turn), logdet+size, math.Mod(angle+turn, 2*math.Pi)
		}
		f := determinantOf(pivots...)
		if !(math.Abs(float64(*f.LogDet)-logdet) < 1e-10) || !(cmplx.Abs(f.Sign.Value-cmplx.Rect(1, angle)) < 1e-12) {
			t.Errorf("trial %d: logdet is %v and the sign %v, want %v and %v", trial, *f.LogDet, f.Sign.Value, logdet, cmplx.Rect(1, angle))
		}
	}
}

func TestDeterminantIsExactWhereItCanBe(t *testing.T) {
	for want, pivots := range map[complex128][]complex128{
		1:         {},
		-6:        {2, -3},
		2i:        {1i, 2},
		0:         {0x1p1000, 0, -3},
		3:         {0x1p500, 0x1p1000, 3, 0x1p-1074, 0x1p-426},
		0x1p-1074: {0x1p-500, -0x1p-1074, -0x1p500},
	} {
		if f := determinantOf(pivots...); f.Det != want || math.Signbit(imag(f.Sign.Value)) {
			t.Errorf("%v: the determinant is %v and its sign %v", pivots, f.Det, f.Sign.Value)
		}
	}
}
