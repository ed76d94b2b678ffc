package validate

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// Converged waits for a library's iteration on the operand a, and turns its info into an error.
func Converged(x *op.Exec, routine string, info *int) error {
	if err := x.Sync(); err != nil || *info == 0 {
		return err
	}
	if *info < 0 {
		return Info(routine, *info, x.Args.Dims["n"])
	}
	return problem.New(problem.NotConverged, "%s did not converge on %s (info = %d)",
		routine, x.Args.Describe("a"), *info).In("a").WithInfo(*info).
		WithHint("The other methods failed too. Try double precision, or another device.")
}

// BatchConverged marks the members whose values are NaN. The check would see those, so this is only for verify=false.
func BatchConverged(x *op.Exec, values device.View) {
	if !x.Args.Verifies() {
		norms := x.Norms(values)
		x.Batch.Require(func(i int) bool { return norms[i] <= math.MaxFloat64 })
	}
}
