package cpu_test

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
)

func TestMembersOnSeveralThreadsKeepApart(t *testing.T) {
	const count = 3000
	withThreads(t, 4)
	f, ints := newFixture(t, cpu.Device{}, array.Float64), newFixture(t, cpu.Device{}, array.Int32)
	// Each column is a 2×2 member, times a power of its number.
	scaled := func(power float64, member ...complex128) entries {
		return func(i, j int) complex128 { return member[i] * complex(math.Pow(float64(j+1), power), 0) }
	}
	first := func(all device.View) device.View {
		v := device.NewView(all.Buffer, all.DType, 2, all.Rows/2)
		v.BatchStride = all.Rows
		return v
	}
	a, factors, work := f.put(4, count, scaled(2, 4, 2, 2, 10)), f.put(4, count, all(0)), f.put(4, count, all(0))

	f.Batched(count).Potrf(first(factors).Matrix(), first(a).Matrix(), 0, first(work))
	f.expect("the Cholesky factors", factors, device.Full, scaled(1, 2, 1, 0, 3))

	f.Batched(count).Getrf(first(factors).Matrix(), first(a).Matrix(), 0, first(ints.put(2, count, all(0))), first(work), make([]float64, count))
	f.expect("the LU factors", factors, device.Full, func(i, j int) complex128 {
		if i == 1 {
			return 0.5
		}
		return scaled(2, 4, 0, 2, 9)(i, j)
	})
}
