package outofcore

import (
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
)

func TestLayoutFitsItsBudgetAndCoversTheMatrix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	upTo := func(bits int) int { return 1 + random.IntN(1<<random.IntN(bits)) }
	for i := range 2000 {
		args := op.Args{DType: array.FloatTypes()[i%4], Values: op.Values{"verify": true, "method": "ozaki"}}
		rows, cols := upTo(20), upTo(18)
		least, most := memoryRange(args, rows, cols)
		budget := min(most, least+int64(upTo(38)-1))
		l, end := newLayout(args, rows, cols, budget, op.Emulation{Bytes: int64(i / 4 % 2 << 32)}), 0
		for _, block := range l.Blocks() {
			if block.Start != end || block.Start%l.TileSize != 0 || block.Len() == 0 || block.Len() > l.Width {
				t.Fatalf("%+v has the block %v", l, block)
			}
			end = block.End
		}
		if end != cols || l.bytes() > budget || l.capacity < l.TileSize*l.TileSize {
			t.Fatalf("within %d bytes: %+v takes %d, and ends at %d", budget, l, l.bytes(), end)
		}
	}
}

// A block narrower than about 6000 columns would wait for its copies on a large GPU.
func TestMostOfTheBudgetGoesToTheBlock(t *testing.T) {
	args := op.Args{DType: array.Float64, Values: op.Values{"verify": true}}
	for order, budget := range map[int]int64{40000: 5 << 30, 65536: 7 << 30, 100000: 14 << 30, 300000: 35 << 30} {
		if l := newLayout(args, order, order, budget, op.Emulation{}); args.Bytes(order, l.Width) < budget/3*2 {
			t.Errorf("order %d within %d bytes: blocks are %d wide", order, budget, l.Width)
		}
	}
}
