package cpu

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/blas/gonum"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu/openblas"
)

// How a call of a primitive reaches code for its dtype.
//
// A primitive such as Fill is a method of batch, and a stream is a batch of one matrix. The method cuts the batch into groups
// of consecutive members, and calls a generic method of typed, here fill, once for each group. The loop over the members is
// inside that method, so a tiny matrix costs little more than its arithmetic.

// batch implements device.Batched.
type batch struct {
	s     *stream
	count int
}

func (s *stream) Batched(count int) device.Batched { return batch{s, count} }

// SplitBatch implements device.BatchSplitter. A range is small enough for its workspace to stay in one core's cache.
func (s *stream) SplitBatch(count, limit, entries int, work func(s device.Stream, from, to int)) {
	const rangeEntries = 16 << 10
	if entries >= minThreadedEntries || limit < runtime.GOMAXPROCS(0) {
		for from := 0; from < count && !s.failed(); from += limit {
			work(s, from, min(from+limit, count))
		}
		return
	}
	length := min(rangeEntries/(memberEntries+entries), limit/runtime.GOMAXPROCS(0))
	parallelRanges(s.ctx, count, length, func(from, to int) { work(newStream(s.ctx, s.openBLAS, s.mappings), from, to) })
}

// routines is the methods of typed[T], for callers that do not know T.
type routines interface {
	fill(dst device.View, part device.Part, value float64)
	addDiagonal(a device.View, shift complex128, makeReal bool)
	transpose(a device.View, part device.Part)
	symmetrize(a device.View)
	gatherRows(dst, src, rows device.View)
	scan(a device.Matrix, part device.Part) device.ScanResult
	findAsymmetry(a device.View, shift, tolerance float64, report func(member int, at device.Position))
	norm1(a device.View) float64
	normF(a device.View, part device.Part, scale float64, out []float64)
	reduce(a device.Matrix, what device.Reduction, out []float64)
	multiplyProbe(y device.View, term device.Term, x device.View)
	compareProduct(term device.Term, x, y device.Matrix, ceiling float64, out *device.Residual)
	geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix)
	gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View)
	trsm(a device.Matrix, part device.Part, b device.View)
	columnDots(dst, a, b device.View)
	potrf(a device.View) (info int)
	getrf(a device.View, pivots []int) (info int)
	laswp(a, pivots device.View, backwards bool)
	potrfBatched(dst, src device.Matrix, shift float64, work device.View)
	getrfBatched(dst, src device.Matrix, shift complex128, pivots, work device.View, growth []float64)
}

// group is count members of a batch, starting with member number first.
type group struct {
	first, count int
	// workMember is the member at which the group's part of a work array starts. The groups that one thread runs in a row
	// share that memory, since it is already in the cache.
	workMember int
}

// typed has the primitives of one element type, for one group. The views that they take are those of the batch's member 0.
// A long primitive gives up when ctx ends.
type typed[T array.Float] struct {
	group
	ctx     context.Context
	library library[T]
}

// member narrows the group to its member number m.
func (t typed[T]) member(m int) typed[T] {
	t.first, t.count = t.first+m, 1
	return t
}

const (
	// groupEntries is about how many entries of an operand are in a group, so that several passes over it stay in the cache.
	groupEntries = 8 << 10
	// memberEntries is the cost of starting on a member, as a number of entries.
	memberEntries = 8
	// smallEntryCost is about how many times as long an entry of a small matrix takes as one of a large matrix.
	smallEntryCost = 4
	// minThreadedEntries is the size of matrix from which OpenBLAS may start threads of its own.
	minThreadedEntries = 45 * 45
)

// run calls work for each group, on several threads if there is enough to do. The first view gives the dtype, and nothing is
// done if it is empty or if the stream has failed. The other views are those that may be larger, or that the BLAS is given.
func (b batch) run(work func(routines), views ...device.View) {
	if b.s.failed() || views[0].Empty() {
		return
	}
	entries := memberEntries + maxEntries(views...)
	routinesFor, groupSize := b.s.routinesFor(views), max(1, groupEntries/entries)
	parallelFor(b.s.ctx, b.count, smallEntryCost*entries, func(from, to int) {
		for first := from; first < to; first += groupSize {
			work(routinesFor(group{first, min(groupSize, to-first), from}))
		}
	})
}

// runBLAS is run for work that calls the BLAS. It takes large members one at a time, since the library's threads would
// otherwise have to wait for ours.
func (b batch) runBLAS(work func(routines), views ...device.View) {
	if maxEntries(views...) < minThreadedEntries {
		b.run(work, views...)
		return
	}
	routinesFor := b.s.routinesFor(views)
	for first := 0; first < b.count && !b.s.failed() && !views[0].Empty(); first++ {
		work(routinesFor(group{first: first, count: 1}))
	}
}

func maxEntries(views ...device.View) (entries int) {
	for _, v := range views {
		entries = max(entries, v.Rows*v.Cols)
	}
	return entries
}

// routinesFor chooses the element type and the BLAS for a call with these views.
func (s *stream) routinesFor(views []device.View) func(group) routines {
	var fallback gonum.Implementation
	switch views[0].DType {
	case array.Float32:
		return typedFor(s, views, realGemm[float32](fallback.Sgemm))
	case array.Float64:
		return typedFor(s, views, realGemm[float64](fallback.Dgemm))
	case array.Complex64:
		return typedFor(s, views, complexGemm(fallback.Cdotu))
	case array.Complex128:
		return typedFor(s, views, complexGemm(fallback.Zdotu))
	}
	panic(fmt.Sprintf("%q is not a floating type", views[0].DType))
}

// typedFor uses OpenBLAS if it is loaded and its integers, which usually have 32 bits, can hold every stride.
func typedFor[T array.Float](s *stream, views []device.View, fallback gonumBLAS[T]) func(group) routines {
	var chosen library[T] = fallback
	if s.openBLAS != nil && !slices.ContainsFunc(views, func(v device.View) bool { return v.Stride > s.openBLAS.MaxInt }) {
		chosen = openBLAS[T]{openblas.Routines[T]{Library: s.openBLAS}}
	}
	return func(g group) routines { return typed[T]{g, s.ctx, chosen} }
}
