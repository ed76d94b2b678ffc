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
			if s.room, s.cache = 0, nil; c.Tiled {
				s.room = 1
			} else if c.Stored {
				s.cache = copies{}
			}
			r, err := s.run(t.Context(), c.Op, c.Args)
			if err == nil {
				_, err = c.Verify(r.outputs, r.Steps[0])
			}
			if err != nil {
				t.Errorf("%s, %s: %v", path.Name, dtype, err)
			}
		}
	}
}
