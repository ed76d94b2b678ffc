package conformance

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/kernels/all"
)

// RunPaths runs the jobs that `linalgd doctor` gives a GPU, in one dtype. A back end uses it to test that they reach all its kernels.
func RunPaths(t *testing.T, b Backend, dtype array.DType) {
	s := b.open(t)
	for _, path := range reference.Paths(all.Ops(), true) {
		for _, c := range path.Cases(dtype) {
			s.Stored, s.TileBudget = c.Stored, 0
			if c.Tiled {
				s.TileBudget = 1
			}
			r, err := s.Run(t.Context(), c.Op, c.Call)
			if err == nil {
				_, err = c.Verify(r.Outputs, r.Steps[0])
			}
			if err != nil {
				t.Errorf("%s, %s: %v", path.Name, dtype, err)
			}
		}
	}
}
