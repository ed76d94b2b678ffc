package conformance

import (
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/reference"
)

// orderings is the ways in which three operands can each be in C or Fortran order.
const orderings = 8

func (m *metered) try(v reference.Variant, dtype matrix.DType, n int, fortran uint) {
	m.t.Helper()
	trial := v.Trial(dtype, n, fortran)
	r, err := m.run(m.t.Context(), v.Op, trial.Args)
	if err == nil {
		_, err = trial.Check(r.outputs, r.Findings)
	}
	if err != nil {
		m.t.Errorf("%s %v, %s, n=%d, Fortran operands %03b: %v", v.Op, trial.Args.Params, dtype, n, fortran, err)
	}
}

func testResiduals(t *testing.T, b Backend) {
	variants := reference.Variants()
	for _, dtype := range matrix.ComputeTypes() {
		for _, n := range slices.Concat(b.Sizes, b.FactorSizes) {
			t.Run(matrix.NewSpec(dtype, n, n).String(), func(t *testing.T) {
				t.Parallel()
				s := b.open(t)
				for i, v := range variants {
					if v.Op == "potrf" || v.Op == "getrf" || slices.Contains(b.Sizes, n) {
						s.try(v, dtype, n, uint(i+n)%orderings)
					}
				}
			})
		}
	}
}

func testEveryOrder(t *testing.T, b Backend) {
	s := b.open(t)
	for _, v := range reference.Variants() {
		for _, dtype := range matrix.ComputeTypes() {
			for fortran := range uint(orderings) {
				for _, n := range []int{0, 1, 2, 5} {
					s.try(v, dtype, n, fortran)
				}
			}
		}
	}
}

// testGemmEdges tries shapes at which tiled products have been seen to go wrong.
func testGemmEdges(t *testing.T, b Backend) {
	s := b.open(t)
	for _, size := range [][2]int{{14, 0}, {14, 22}, {83, 76}, {83, 77}, {83, 148}, {97, 78}, {97, 104}} {
		for i, transa := range []string{"n", "t", "c"} {
			for j, transb := range []string{"n", "t", "c"} {
				for k, dtype := range matrix.ComputeTypes() {
					s.try(reference.Product(size[0], size[0], size[1], transa, transb), dtype, size[0], uint(i+j+k)%4)
				}
			}
		}
	}
}
