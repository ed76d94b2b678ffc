package worker

import (
	"fmt"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// measureFlopRates times a product in each dtype, and gives the real floating-point operations per second.
func measureFlopRates(stream device.Stream) (map[array.DType]float64, error) {
	const smallest, largest, longEnough = 32, 1024, 2 * time.Millisecond
	rates := map[array.DType]float64{}
	for _, dtype := range array.FloatTypes() {
		// A small product mostly measures the wait for a busy card. So the order doubles until the time grows with the arithmetic.
		var previous time.Duration
		for n := smallest; n <= largest; n *= 2 {
			elapsed, err := timeProduct(stream, dtype, n)
			if err != nil {
				return nil, fmt.Errorf("timing a %s product: %w", dtype, err)
			}
			rates[dtype] = max(rates[dtype], op.Flops(dtype, float64(2*n*n*n))/elapsed.Seconds())
			if n > smallest && elapsed > max(longEnough, 4*previous) {
				break
			}
			previous = elapsed
		}
	}
	return rates, nil
}

// timeProduct gives the shorter of two times, since the first may include loading a library's kernel.
func timeProduct(stream device.Stream, dtype array.DType, n int) (time.Duration, error) {
	buffer := stream.Alloc(array.Bytes(dtype, n, 2*n))
	defer stream.Free(buffer)
	both := device.NewView(buffer, dtype, n, 2*n)
	a, c := both.Slice(0, 0, n, n), both.Slice(0, n, n, n)
	// Not zeros, which gonum skips.
	stream.Fill(both, device.Full, 1)
	err := stream.Sync()
	var times [2]time.Duration
	for i := 0; i < len(times) && err == nil; i++ {
		start := time.Now()
		stream.Gemm(1, a.Matrix(), a.Matrix(), 0, c)
		err = stream.Sync()
		times[i] = time.Since(start)
	}
	return min(times[0], times[1]), err
}
