package conformance

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/kernels/all"
)

// RunPaths runs in one dtype the jobs that `linalgd doctor` gives a GPU, so that a back end can see which kernels they reach.
func RunPaths(t *testing.T, b Backend, dtype array.DType) {
	s := b.open(t)
	for _, path := range reference.Paths(all.Ops(), true) {
		for _, c := range path.Cases(dtype) {
			s.Stored, s.TileBudget = c.Stored, 0
			if c.Tiled {
				s.TileBudget = 1
			}
			r, err := s.Run(t.Context(), c.Op, c.Args)
			if err == nil {
				_, err = c.Verify(r.Outputs, r.Steps[0])
			}
			if err != nil {
				t.Errorf("%s, %s: %v", path.Name, dtype, err)
			}
		}
	}
}
