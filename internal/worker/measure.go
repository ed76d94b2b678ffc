package worker

import (
	"fmt"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// measureRates times the device. If the int8 product fails, the rates leave it out and the card still starts. The cache
// reports that failure when it next waits for the stream.
func measureRates(stream device.Stream, info device.Info) (rates device.Rates, err error) {
	// A GPU needs large matrices to reach its speed. They take this much, which the card may not have to spare.
	const bytes, largeOrder, smallOrder = 256 << 20, 4096, 1024
	if info.FreeBytes < 4*bytes {
		rates.Flops, err = measureFlops(stream, smallOrder)
		return rates, err
	}
	if rates.Flops, err = measureFlops(stream, largeOrder); err != nil {
		return rates, err
	}
	buffer := stream.Alloc(bytes)
	defer stream.Free(buffer)
	halves := device.NewView(buffer, array.Float32, bytes/8, 2)
	stream.Fill(halves, device.Full, 1)
	// The int8 factor is at the start of the buffer, and the product in its second half.
	factor := device.NewView(buffer, array.Int8, largeOrder, largeOrder)
	product := device.NewView(buffer, array.Int32, largeOrder, largeOrder)
	product.Offset = halves.Rows
	const repeats = 8
	copying, _ := timeCalls(stream, repeats, func() { stream.Copy(halves.Slice(0, 1, halves.Rows, 1), halves.Slice(0, 0, halves.Rows, 1)) })
	multiplying, err := timeCalls(stream, repeats, func() { stream.GemmInt8(product, factor, factor, 1) })
	if err == nil {
		rates.Bytes, rates.Int8Ops = bytes/copying.Seconds(), 2*largeOrder*largeOrder*largeOrder/multiplying.Seconds()
	}
	return rates, nil
}

// measureFlops times a product in each dtype, and gives the real floating-point operations per second.
func measureFlops(stream device.Stream, largest int) (map[array.DType]float64, error) {
	const smallest, longEnough = 32, time.Millisecond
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

func timeProduct(stream device.Stream, dtype array.DType, n int) (time.Duration, error) {
	buffer := stream.Alloc(array.Bytes(dtype, n, 2*n))
	defer stream.Free(buffer)
	both := device.NewView(buffer, dtype, n, 2*n)
	a, c := both.Slice(0, 0, n, n), both.Slice(0, n, n, n)
	// Not zeros, which gonum skips.
	stream.Fill(both, device.Full, 1)
	return timeCalls(stream, 1, func() { stream.Gemm(1, a.Matrix(), a.Matrix(), 0, c) })
}

// timeCalls gives the time of one call among several in a row. It takes the shorter of two tries, since the first may include loading a
// library's kernel.
func timeCalls(stream device.Stream, repeats int, call func()) (time.Duration, error) {
	err := stream.Sync()
	var times [2]time.Duration
	for i := 0; i < len(times) && err == nil; i++ {
		start := time.Now()
		for range repeats {
			call()
		}
		err = stream.Sync()
		times[i] = time.Since(start) / time.Duration(repeats)
	}
	return min(times[0], times[1]), err
}
