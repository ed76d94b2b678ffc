package hermitian

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// For a large matrix, the solver adds nothing to the memory that a job is admitted for.
func TestTwoStageNeedsNoMoreMemoryThanTheLibrary(t *testing.T) {
	for _, dtype := range array.FloatTypes() {
		for n := 1024; n < 70000; n++ {
			if ours, theirs := TwoStageWorkspace(op.Args{DType: dtype}, n, true), device.SyevdWorkspace(dtype, n); ours > theirs {
				t.Fatalf("%s, order %d: %d bytes against %d", dtype, n, ours, theirs)
			}
		}
	}
}
