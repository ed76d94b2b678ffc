package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

// testVectorProducts is for a product with one row or column, which has a check of its own. A GPU splits the longer sums between blocks.
func testVectorProducts(t *testing.T, b Backend) {
	s, random := b.open(t), rand.New(rand.NewPCG(3, 4))
	corrupter := &corruptingStream{Stream: s.Stream, librariesOnly: true}
	s.Stream = corrupter
	draw := func(int, int) complex128 { return complex(random.NormFloat64(), random.NormFloat64()) }
	for _, dims := range [][3]int{{1, 1, 1}, {1, 700, 1}, {33, 513, 1}, {1, 513, 33}, {300, 5, 1}, {1, 5, 300}, {270, 600, 1}} {
		m, k, n := dims[0], dims[1], dims[2]
		left, right := reference.Build(m, k, draw), reference.Build(k, n, draw)
		for i, dtype := range array.FloatTypes() {
			for _, fortran := range []bool{false, true} {
				a, b, call := left.Array(dtype, fortran), right.Array(dtype, fortran), fmt.Sprint("gemm?alpha=", 1-i%2*3)
				if r := s.MustCall(call, a, b); r.Steps[0].Residual == nil || *r.Steps[0].Residual > 8 {
					t.Errorf("%s times %s: %+v, %v", a.Spec, b.Spec, r.Steps[0], r.Warnings)
				}
				for entry, wrong := range map[int]float64{0: math.NaN(), m * n / 2: 1e3, m*n - 1: -1e3} {
					corrupter.nth, corrupter.corrupt = 1, func(s device.Stream, v device.View) {
						s.Fill(v.Slice(entry%v.Rows, entry/v.Rows, 1, 1), device.Full, wrong)
					}
					if _, err := s.Call(call, a, b); !failedCheck(err) {
						t.Errorf("%s times %s, with %v in entry %d: %v", a.Spec, b.Spec, wrong, entry, err)
					}
				}
			}
		}
	}
}
