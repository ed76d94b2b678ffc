package cpu_test

import (
	"fmt"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
)

// forEachConversion calls test with a vector of random bits in each dtype that converts to the fixture's, and its entries.
func forEachConversion(t *testing.T, length int, test func(f fixture, src device.View, want func(position int) complex128)) {
	inEveryDType(t, cpu.Device{}, func(f fixture) {
		for _, from := range array.DTypes() {
			if from.IsComplex() && !f.dtype.IsComplex() {
				continue
			}
			host := array.NewArray(array.NewSpec(from, length))
			for i := range host.Data {
				host.Data[i] = byte(device.SplitMix64(uint64(i)))
			}
			src := device.NewView(f.Alloc(host.Bytes()), from, length, 1)
			f.Upload(src, host.Data)
			test(f, src, func(position int) complex128 { return f.dtype.Round(host.At(position)) })
			f.Free(src.Buffer)
		}
	})
}

func TestCopyConvertsEveryDType(t *testing.T) {
	forEachConversion(t, 100, func(f fixture, src device.View, want func(int) complex128) {
		src.Offset, src.Rows, src.Cols = 3, 5, 7
		for _, src.Stride = range []int{5, 11} {
			for _, rows := range []int{5, 6} {
				dst := f.put(rows, 7, all(-1))
				f.Copy(dst.Slice(0, 0, 5, 7), src)
				f.expect(src.DType.String(), dst, device.Full, func(i, j int) complex128 {
					if i == 5 {
						return -1
					}
					return want(3 + i + j*src.Stride)
				})
			}
		}
	})
}

func TestCopyStridedFollowsCOrder(t *testing.T) {
	forEachConversion(t, 5000, func(f fixture, src device.View, want func(int) complex128) {
		for _, spec := range []array.Spec{
			{Shape: []int{}},
			{Shape: []int{4, 5}},
			{Shape: []int{9}, Strides: []int{0}},
			{Shape: []int{800, 2, 3}, Strides: []int{6, 1, 2}},
			{Shape: []int{3, 1, 4, 2, 2}, Strides: []int{4, 7, 0, 2, 1}},
			{Shape: []int{35000, 2}, Strides: []int{0, 3}},
		} {
			spec.DType, spec.Offset = src.DType, 2
			first := min(7, spec.Len()-1)
			var positions []int
			for position := range spec.Positions(first) {
				positions = append(positions, spec.Offset+position)
			}
			length := max(1, len(positions)-1)
			dst := f.put(length+2, 1, all(-1))
			f.CopyStrided(dst.Slice(1, 0, length, 1), array.Array{Spec: spec, Buffer: src.Buffer}, first)
			f.expect(fmt.Sprint(spec, spec.Strides), dst, device.Full, func(i, _ int) complex128 {
				if i == 0 || i > length {
					return -1
				}
				return want(positions[i-1])
			})
		}
	})
}
