package device

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
)

// The sizes are those that cuSOLVER 12.0.4 asked for. The cuda package compares many more with the library itself.
func TestWorkspaceBoundsAreTight(t *testing.T) {
	for _, c := range []struct{ bound, needed int64 }{
		{PotrfWorkspace(array.Float64, 0), 0},
		{PotrfWorkspace(array.Float64, 32768), 0},
		{GetrfWorkspace(array.Complex128, math.MaxInt, 0), 0},
		{GetrfWorkspace(array.Complex128, 32768, 32768), 0},
		{GetrfWorkspace(array.Float32, 46000, 46000), 8639648 + 8*46000},
		{GetrfWorkspace(array.Complex128, 30_000_000, 65), 11836864 + 8*65},
		{PotrfWorkspace(array.Float32, math.MaxInt), array.MaxBytes},
		{GetrfWorkspace(array.Float32, math.MaxInt, math.MaxInt), array.MaxBytes},
	} {
		if c.bound < c.needed || c.bound > c.needed+c.needed/10 {
			t.Errorf("the bound is %d for a need of %d", c.bound, c.needed)
		}
	}
}
