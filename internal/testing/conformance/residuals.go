package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file runs each variant of each operation on random operands, and compares the results with gonum. See package reference.

// orderMasks is the number of ways in which three operands can each be in C or Fortran order. See reference.Variant.Trial.
const orderMasks = 8

// runTrial runs a variant at order n. The result must agree with gonum, and the job's own check must report a typical residual.
func runTrial(s *optest.Runner, v reference.Variant, dtype array.DType, n int, fortran uint) {
	s.T.Helper()
	trial := v.Trial(dtype, n, fortran)
	r, err := s.Run(s.T.Context(), v.Op, trial.Call)
	if err == nil {
		_, err = trial.Check(r.Outputs, r.Scalars)
	}
	if err == nil && (r.Steps[0].Residual == nil || *r.Steps[0].Residual > 8) {
		err = fmt.Errorf("its own check gave %v, and the warnings %v", r.Steps[0].Residual, r.Warnings)
	}
	if err != nil {
		s.T.Errorf("%s %v, %s, n=%d, Fortran operands %03b: %v", v.Op, trial.Call.Params, dtype, n, fortran, err)
	}
}

func testResiduals(t *testing.T, b Backend) {
	variants := reference.Variants()
	for _, dtype := range array.FloatTypes() {
		for _, n := range slices.Concat(b.Sizes, b.FactorSizes) {
			t.Run(array.NewSpec(dtype, n, n).String(), func(t *testing.T) {
				t.Parallel()
				s := b.open(t)
				for i, v := range variants {
					if v.Op == "potrf" || v.Op == "getrf" || slices.Contains(b.Sizes, n) {
						runTrial(s, v, dtype, n, uint(i+n)%orderMasks)
					}
				}
			})
		}
	}
}

// testEveryOrder tries every mix of C and Fortran order, on empty and tiny matrices.
func testEveryOrder(t *testing.T, b Backend) {
	s := b.open(t)
	for i, v := range reference.Variants() {
		for j, dtype := range array.FloatTypes() {
			for fortran := range uint(orderMasks) {
				for _, n := range []int{0, 1, 2, 5} {
					if !Quick() || uint(i+2*j+n)%orderMasks == fortran {
						runTrial(s, v, dtype, n, fortran)
					}
				}
			}
		}
	}
}

// testManyRightSides has more columns than one dimension of a GPU's grid can cover: 65,535 blocks of 8.
func testManyRightSides(t *testing.T, b Backend) {
	sides := 524281
	if Quick() {
		sides = 1001
	}
	s := b.open(t)
	numbered := func(scale float64) array.Array {
		return reference.Build(2, sides, func(i, j int) complex128 { return complex(scale*float64(2*j+i), 0) }).Array(array.Float64, false)
	}
	right, halved, twice := numbered(1), numbered(0.5), scaledIdentity(array.Float64, 2, 2)
	for call, operands := range map[string][]array.Array{
		"gesv":         {twice, right},
		"trsm":         {twice, right},
		"getrs":        {twice, optest.Literal("0, 1").Array(array.Int32, false), right},
		"posv?shift=2": {twice, numbered(2)},
	} {
		if off := distance(s.MustCall(call, operands...).Outputs[0], halved); off != 0 {
			t.Errorf("%s is off by %g", call, off)
		}
	}
}

// testGemmEdges tries shapes at which tiled products have been seen to go wrong.
func testGemmEdges(t *testing.T, b Backend) {
	s := b.open(t)
	for _, size := range [][2]int{{14, 0}, {14, 22}, {83, 76}, {83, 77}, {83, 148}, {97, 78}, {97, 104}} {
		for i, transa := range []string{"n", "t", "c"} {
			for j, transb := range []string{"n", "t", "c"} {
				for k, dtype := range array.FloatTypes() {
					runTrial(s, reference.Product(size[0], size[0], size[1], transa, transb), dtype, size[0], uint(i+j+k)%4)
				}
			}
		}
	}
}
