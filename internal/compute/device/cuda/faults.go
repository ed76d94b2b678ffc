//go:build cuda && faults

package cuda

import "github.com/linalgd/linalgd/internal/compute/device"

// The kernels that break a context on purpose. The build tag keeps them out of every release.
const (
	WriteIllegally = "write_illegally"
	TripAssert     = "trip_assert"
)

const faultSource = `
#include "common.cuh"
template <class T> KERNEL write_illegally(VIEW) { a[rows << 40] = 1; }
template <class T> KERNEL trip_assert(VIEW) { if (rank() == 0) assert(rows == 0); }
`

// Provoke launches one of those kernels on a float64 view.
func Provoke(on device.Stream, kernel string, v device.View) {
	s := on.(*stream)
	s.compiler.start(kernelKey{kernel, v.DType}, func(string) string { return faultSource })
	s.launch(kernel, grid{1, 1}, v)
}
