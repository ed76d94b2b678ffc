package ozaki

import (
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

func card(single, double, int8Ops, bytes float64) op.Emulation {
	flops := map[array.DType]float64{array.Float32: single, array.Complex64: single, array.Float64: double, array.Complex128: double}
	return op.Emulation{Bytes: maxScratchBytes, Rates: device.Rates{Flops: flops, Int8Ops: int8Ops, Bytes: bytes}}
}

func TestEmulationIsChosenByTheRates(t *testing.T) {
	h200, weakDoubles := card(50e12, 60e12, 1450e12, 4e12), card(30e12, 0.45e12, 200e12, 0.25e12)
	for _, c := range []struct {
		card    op.Emulation
		dtype   array.DType
		m, n, k int
		wins    bool
	}{
		{h200, array.Float32, 4096, 4096, 4096, true}, {h200, array.Float32, 2048, 2048, 2048, false},
		{h200, array.Float64, 16384, 16384, 16384, true}, {h200, array.Float64, 4096, 4096, 4096, false},
		{h200, array.Complex128, 4096, 4096, 4096, true}, {h200, array.Complex128, 2048, 2048, 2048, false},
		{h200, array.Float32, 50000, 50000, 512, false}, {h200, array.Float32, 1, 50000, 50000, false},
		{weakDoubles, array.Float64, 512, 512, 512, true}, {weakDoubles, array.Float32, 8192, 8192, 8192, false},
		{card(1e9, 1e9, 0, 0), array.Float64, 4096, 4096, 4096, false},
	} {
		if speedup := Speedup(c.dtype, c.card, Shape{M: c.m, N: c.n, K: c.k, Part: device.Full}); (speedup > 1) != c.wins {
			t.Errorf("%+v: the speed-up is %.2f", c, speedup)
		}
	}
}

func TestBlocksFitTheirBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	upTo := func(bits int) int { return 1 + random.IntN(1<<random.IntN(bits)) }
	planned := 0
	for i := range 3000 {
		shape, budget := Shape{M: upTo(22), N: upTo(22), K: upTo(22), Part: []device.Part{device.Full, device.Lower}[i%2]}, int64(upTo(34))
		shape.IsPiece = i%3 == 0
		b, ok := planBlocks(shape, array.FloatTypes()[i/2%4], budget)
		if !ok {
			continue
		}
		planned++
		if b.bytes() > budget || b.depth > device.MaxOzakiDepth || b.rows > maxRows || (b.rows|b.cols)%device.ColumnMultiple != 0 {
			t.Fatalf("within %d bytes: %+v takes %d", budget, b, b.bytes())
		}
	}
	if planned < 500 {
		t.Errorf("only %d products could be planned", planned)
	}
}

func TestMoreMemoryNeverRulesEmulationOut(t *testing.T) {
	for _, shape := range []Shape{{M: 300, N: 100_000, K: 2000}, {M: 5000, N: 5000, K: 40_000}} {
		shape.Part = device.Full
		fitted := false
		for budget := int64(1 << 10); budget < maxScratchBytes; budget += budget / 8 {
			fits := Fits(array.Float64, budget, shape)
			if fitted && !fits {
				t.Errorf("%+v does not fit in %d bytes, but does in fewer", shape, budget)
			}
			fitted = fits
		}
		if !fitted {
			t.Errorf("%+v never fits", shape)
		}
	}
}
