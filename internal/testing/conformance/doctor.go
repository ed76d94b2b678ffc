package conformance

import (
	"fmt"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/all"
)

// RunPaths runs the jobs that `linalgd doctor` gives a GPU, in one dtype. A back end uses it to test that they reach all its kernels.
func RunPaths(t *testing.T, b Backend, dtype array.DType) {
	s := b.open(t)
	for _, path := range reference.Paths(all.Ops(), true) {
		runCases(t, s, fmt.Sprint(path.Name, ", ", dtype), path.Cases(dtype))
	}
}

// testOzakiInTheDoctor runs on any device the cases that the doctor gives only to a GPU.
func testOzakiInTheDoctor(t *testing.T, b Backend) {
	s := b.open(t)
	for _, dtype := range array.FloatTypes() {
		runCases(t, s, dtype.String(), reference.OzakiCases(dtype))
	}
}

func runCases(t *testing.T, s *optest.Runner, what string, cases []reference.Case) {
	for _, c := range cases {
		s.Stored, s.TileBudget = c.Stored, 0
		if c.Tiled {
			s.TileBudget = 1
		}
		r, err := s.Run(t.Context(), c.Op, c.Call)
		if err == nil {
			_, err = c.Verify(r.Outputs, r.Steps[0])
		}
		if err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}
}
