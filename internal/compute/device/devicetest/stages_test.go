package devicetest_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device/devicetest"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/all"
)

// This device puts garbage where a download is to go, so a share that fails leaves its part of the result spoiled, as a lost worker may.
func TestShareOfAStageCanRunAgainAfterAnyFailure(t *testing.T) {
	const n = 66
	a := reference.Build(n, n, func(i, j int) complex128 {
		return complex(math.Sin(float64(i*j+1))+map[bool]float64{true: 2}[i == j], 0)
	}).Array(array.Float64, false)
	for _, call := range []string{"potrf?shift=30", "getrf"} {
		var callsLeft, retries int
		r := optest.NewOn(t, devicetest.Device{Fault: func(primitive string) error {
			if primitive == "Sync" || primitive == "Gemm" {
				if callsLeft--; callsLeft == 0 {
					return devicetest.Failure(primitive)
				}
			}
			return nil
		}}, all.Ops())
		r.TileBudget, r.Devices = 1, 2
		r.Retries = func(error) bool {
			retries++
			return true
		}
		want := r.MustCall(call, a)
		for nth, calls := 1, -callsLeft; nth <= calls; nth++ {
			callsLeft, retries = nth, 0
			got := r.MustCall(call, a)
			for i, out := range got.Outputs {
				same := func(g, w complex128) bool { return cmplx.Abs(g-w) < 1e-11 }
				if retries != 1 || !slices.EqualFunc(optest.Entries(out), optest.Entries(want.Outputs[i]), same) {
					t.Fatalf("%s, failing call %d of %d: output %d differs after %d retries", call, nth, calls, i, retries)
				}
			}
		}
	}
}
