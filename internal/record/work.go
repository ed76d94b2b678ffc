package record

import "github.com/linalgd/linalgd/internal/matrix"

// Work is the size of a job, by which it is placed and counted.
type Work struct {
	Op    string
	DType matrix.DType
	Flops float64
	// DeviceBytes is the most that the job holds on the device at once.
	DeviceBytes, ToDeviceBytes, ToHostBytes int64
}
