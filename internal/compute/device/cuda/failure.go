//go:build cuda

package cuda

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// driver describes the failures of driver calls, whether made through gorgonia's package cu or our own bindings in lib.
type driver struct{ *lib.Driver }

func openDriver() (driver, error) {
	d, err := lib.OpenDriver()
	if err != nil {
		return driver{}, problem.New(problem.NoDevice, "the CUDA driver could not be loaded: %v", err).
			WithHint("Install NVIDIA driver 525 or later.")
	}
	return driver{d}, nil
}

// result describes a driver call that failed, and returns nil for one that did not.
func (d driver) result(call string, code lib.Result, args ...any) *problem.Call {
	if code == 0 {
		return nil
	}
	return &problem.Call{Library: "cuda", Call: call, Status: d.Name(code), StatusCode: int(code), Args: lib.Args(args...)}
}

// check does the same for an error from package cu. That is a CUresult of an unexported type, so it is read by reflection.
func (d driver) check(call string, err error, args ...any) *problem.Call {
	if err == nil {
		return nil
	}
	const unknown = 999
	code := lib.Result(unknown)
	if value := reflect.ValueOf(err); value.CanInt() {
		code = lib.Result(value.Int())
	}
	return d.result(call, code, args...)
}

// explain turns a failed call into a problem, and nil into nil.
func explain(failed *problem.Call) error {
	if failed == nil {
		return nil
	}
	var args []string
	for _, name := range slices.Sorted(maps.Keys(failed.Args)) {
		args = append(args, fmt.Sprintf("%s=%v", name, failed.Args[name]))
	}
	detail := fmt.Sprintf("%s(%s) returned %s", failed.Call, strings.Join(args, ", "), failed.StatusWithCause())

	p := problem.New(problem.DeviceError, "%s", detail)
	switch status := cmp.Or(failed.Cause, failed.Status); {
	case strings.HasSuffix(status, "OUT_OF_MEMORY") || strings.HasSuffix(status, "ALLOC_FAILED"):
		p = problem.New(problem.Busy, "%s", detail).
			WithHint("Memory ran out, most likely because another process is using the card. Retry, or lower --device-memory.")
	case strings.Contains(status, "ECC") || strings.Contains(status, "NVLINK") || strings.Contains(status, "HARDWARE"):
		p.Hint = "The card itself reported a fault. Retry, and look for Xid messages in the node's kernel log."
	case failed.Cause != "":
		p.Hint = "The driver met a fault after the work had been queued. Retry."
	case strings.HasSuffix(status, "INVALID_VALUE") || strings.HasSuffix(status, "NOT_SUPPORTED"):
		p.Retryable = false
		p.Hint = "The library refused these arguments, and will again. " +
			"This is a fault of the service, not of the matrix: please report it."
	default:
		p.Hint = "Retry. If it happens again, run `linalgd doctor` on this node."
	}
	p.CUDA = failed
	return p
}
