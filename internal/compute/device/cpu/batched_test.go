package cpu_test

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
)

func TestThreadsDoNotShareWorkMemory(t *testing.T) {
	const count = 30000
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

	pivots := ints.put(2, count, all(0))
	f.Batched(count).Getrf(first(factors).Matrix(), first(a).Matrix(), 0, first(pivots), first(work), make([]float64, count))
	f.expect("the LU factors", factors, device.Full, func(i, j int) complex128 {
		if i == 1 {
			return 0.5
		}
		return scaled(2, 4, 0, 2, 9)(i, j)
	})
}

// Each order takes another path: plain loops, the BLAS on a group of members, and the BLAS on one member at a time.
func TestBatchGivesTheBitsOfItsMembersAlone(t *testing.T) {
	withThreads(t, 4)
	withBothLibraries(t, func(f fixture) {
		for n, count := range map[int]int{3: 1200, 30: 20, 50: 3} {
			// Member 1 is not positive definite, which must not disturb its neighbours.
			entry := func(i, j int) complex128 {
				if i == j%n && j/n != 1 {
					return complex(float64(n), 0)
				}
				return sign(i+j*n) / complex(float64(2+i+j%n), 1)
			}
			members := func() (whole, first device.View) {
				whole = f.put(n, n*count, entry)
				first = whole.Slice(0, 0, n, n)
				first.BatchStride = n * n
				return whole, first
			}
			_, a := members()
			_, work := members()
			together, got := members()
			alone, want := members()
			batch := f.Batched(count)

			batch.Potrf(got.Matrix(), a.Matrix(), 0, work)
			for m := range count {
				var info int
				f.Potrf(want.Member(m), &info)
				f.Fill(want.Member(m), device.StrictUpper, 0)
				if info != 0 {
					f.Fill(want.Member(m), device.Lower, math.NaN())
				}
			}
			f.expect("the Cholesky factors", together, device.Full, f.get(alone))

			pivots := device.NewView(f.Alloc(array.Bytes(array.Int32, n, count)), array.Int32, n, 1)
			pivots.BatchStride = n
			batch.Getrf(got.Matrix(), a.Matrix(), 0, pivots, work, make([]float64, count))
			batch.Trsm(a.Matrix().H(), device.Upper, got)
			for m := range count {
				f.Copy(want.Member(m), a.Member(m))
				f.Getrf(want.Member(m), make([]int, n), new(int))
				f.Trsm(a.Matrix().Member(m).H(), device.Upper, want.Member(m))
			}
			f.expect("a solve with the LU factors as right sides", together, device.Full, f.get(alone))
		}
	})
}

// The loops over a batch have no bounds checks of their own.
func TestBatchBeyondItsBufferPanics(t *testing.T) {
	f := newFixture(t, cpu.Device{}, array.Float64)
	a, b := f.put(2, 2, all(2)), f.put(2, 2, all(1))
	first := b.Slice(0, 0, 2, 1)
	first.BatchStride = 3
	defer func() {
		if recover() == nil {
			t.Error("a member that ends after its buffer was accepted")
		}
		f.expect("the right sides", b, device.Full, all(1))
	}()
	f.Batched(2).Trsm(a.Matrix(), device.Lower, first)
}
