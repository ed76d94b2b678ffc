package cpu

// The factorizations of device.Batched. Each copies a group of members to the work array, which is column-major, factors
// them there with the code for one matrix, and copies them out. A group is t.count consecutive members, from t.first.

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
)

// workOf shifts a work array so that its member g.first is the start of the memory that the group may use.
func (g group) workOf(work device.View) device.View { return work.Member(g.workMember - g.first) }

func (b batch) Potrf(dst, src device.Matrix, shift float64, work device.View) {
	b.runBLAS(func(r routines) { r.potrfBatched(dst, src, shift, work) }, work)
}

func (t typed[T]) potrfBatched(dst, src device.Matrix, shift float64, work device.View) {
	work = t.workOf(work)
	t.assign(work.Matrix(), src)
	if shift != 0 || isComplex[T]() {
		t.addDiagonal(work, complex(shift, 0), true)
	}
	t.factorCholesky(work)
	factors := t.view(work)
	for m := range t.count {
		if firstBadPivot(factors.data[m*factors.batchStride:], work.Cols, work.Stride) != 0 {
			t.member(m).fill(work, device.Lower, math.NaN())
		}
	}
	t.fill(work, device.StrictUpper, 0)
	t.assign(dst, work.Matrix())
}

func (b batch) Getrf(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	b.runBLAS(func(r routines) { r.getrfBatched(dst, src, shift, pivots, work, growth) }, work)
}

func (t typed[T]) getrfBatched(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64) {
	work, growth = t.workOf(work), growth[t.first:][:t.count]
	t.assign(work.Matrix(), src)
	if shift != 0 {
		t.addDiagonal(work, shift, false)
	}
	lu, whole := t.view(work), columnsOf(work, bandOf(device.Full))
	for m := range growth {
		growth[m] = maxAbs(lu.data[m*lu.batchStride:], &whole)
	}
	t.factorLU(work, stridedOf[int32](pivots.Matrix(), t.group))
	lower, upper := columnsOf(work, bandOf(device.StrictLower)), columnsOf(work, bandOf(device.Upper))
	for m, before := range growth {
		data := lu.data[m*lu.batchStride:]
		growth[m] = math.NaN()
		if before <= math.MaxFloat64 && maxAbs(data, &lower) <= math.MaxFloat64 && firstZeroPivot(data, pivots.Rows, work.Stride) == 0 {
			growth[m] = maxAbs(data, &upper) / before
		}
	}
	t.assign(dst, work.Matrix())
}

func (b batch) Laswp(a, pivots device.View, backwards bool) {
	b.run(func(r routines) { r.laswp(a, pivots, backwards) }, a)
}

func (t typed[T]) laswp(a, pivots device.View, backwards bool) {
	t.swapRows(a, stridedOf[int32](pivots.Matrix(), t.group), pivots.Rows, backwards)
}
