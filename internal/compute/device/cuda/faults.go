//go:build cuda && faults

package cuda

import (
	"runtime"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// The kernels that break a context on purpose. The build tag keeps them out of every release.
const (
	WriteIllegally = "write_illegally"
	TripAssert     = "trip_assert"
)

const faultSource = `
extern "C" __global__ void write_illegally_float64(double *p, long long ld, long long rows, long long cols) { p[rows << 40] = 1; }

extern "C" __global__ void trip_assert_float64(double *p, long long ld, long long rows, long long cols) {
  if (threadIdx.x + threadIdx.y == 0) assert(rows == 0);
}
`

// LoadFaults readies them. It must come before any stream is made.
func (d *Device) LoadFaults() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if failed := d.makeCurrent(); failed != nil {
		return explain(failed)
	}
	return explain(d.loadKernels(faultSource, []kernelKey{{WriteIllegally, array.Float64}, {TripAssert, array.Float64}}))
}

// Provoke launches one of them on a float64 view.
func Provoke(s device.Stream, kernel string, v device.View) {
	s.(*stream).launch(kernel, grid{1, 1}, v)
}
