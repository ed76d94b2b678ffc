package cpu_test

import (
	"testing"

	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/testing/conformance"
)

// The sizes lie on both sides of each block size: 16 for substitution, 32 for squares, 64 inside gonum, and 256 for a call of
// gonum. potrf reaches the last only at twice that order. devicetest tries the bad pivots of larger orders on the same code.
func TestConformance(t *testing.T) {
	backend := conformance.Backend{
		Device: cpu.Device{}, BadPivotOrders: 100, HardSizes: []int{1, 2, 7, 70}, SensitivityOrder: 64,
		Sizes: []int{15, 16, 17, 31, 32, 33, 63, 64, 65, 257}, FactorSizes: []int{256, 513},
		DecompositionSizes: []int{33, 65}, RealLAPACKOnly: true,
	}
	if conformance.Quick() {
		backend.Sizes, backend.FactorSizes, backend.BadPivotOrders = []int{17, 33}, nil, 40
		backend.HardSizes, backend.DecompositionSizes = []int{7}, nil
	}
	conformance.Run(t, backend)
}

// Only the BLAS differs here, so the block sizes are 16 for substitution and 128 for a triangle that OpenBLAS solves whole.
func TestConformanceWithOpenBLAS(t *testing.T) {
	backend := conformance.Backend{
		Device: withOpenBLAS(t), BadPivotOrders: 150, HardSizes: []int{2, 70}, SensitivityOrder: 64,
		Sizes: []int{16, 17, 33, 128, 129}, FactorSizes: []int{256, 259}, DecompositionSizes: []int{26, 65, 129},
	}
	if conformance.Quick() {
		backend.Sizes, backend.FactorSizes, backend.BadPivotOrders = []int{35}, nil, 40
		backend.HardSizes, backend.DecompositionSizes = []int{7}, []int{65}
	}
	conformance.Run(t, backend)
}
