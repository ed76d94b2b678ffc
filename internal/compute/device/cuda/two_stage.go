//go:build cuda

package cuda

// The kernels of device.TwoStage are in geqr2.cu, inner_products.cu, hb2st.cu, unmtr_hb2st.cu and tridiagonal.cu. The long primitives
// take many launches of a few milliseconds, so that other jobs get their turn between them.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// parts is 1 for a real dtype and 2 for a complex one. The kernels keep entries in registers, so they hold half as many complex ones.
func parts(dtype array.DType) int { return dtype.Size() / dtype.Real().Size() }

// mmaWarps is BLOCK_WARPS in mma.cuh.
const mmaWarps = 4

// mmaShape is a launch of x×y blocks of that size.
func mmaShape(x, y int) lib.Launch {
	return lib.Launch{Grid: [3]uint32{uint32(x), uint32(y), 1}, Block: [3]uint32{tile, mmaWarps, 1}}
}

// PrefersTwoStage starts at the orders from which that solver gains a tenth or more on an H200, as BenchmarkEigh measures. Those are
// higher in complex64, since its kernels compute in complex128 and cuSOLVER's do not.
func (s *stream) PrefersTwoStage(dtype array.DType, n int, vectors bool) bool {
	minOrder, minOrderWithVectors := 256, 2048
	if dtype == array.Complex64 {
		minOrder, minOrderWithVectors = 1536, 3072
	}
	if vectors {
		minOrder = minOrderWithVectors
	}
	return s.uses.twoStage && minOrder <= n && n <= s.maxTwoStageOrder(dtype)
}

// maxTwoStageOrder is how many threads of geqr2 the card can run at once, since each row needs one.
func (d *Device) maxTwoStageOrder(dtype array.DType) int {
	return d.maxResidentBlocks() / parts(dtype) * threads
}

func (s *stream) Geqr2(panel, tau, v, y device.View) {
	round := s.takeRounds(device.Bandwidth)
	s.launchAs(shape(ceilDiv(panel.Rows, threads), 1, lib.Cooperative), "geqr2", panel,
		pointer(tau), pointer(v), uint64(v.Stride), pointer(y), uint64(y.Stride), uint64(s.mailboxes.memory.address), round)
}

func (s *stream) InnerProducts(c, a, y device.View) {
	// There are about as many blocks as an H200 runs at once. A complex product is limited by arithmetic, and gets twice as many, which
	// balances the load.
	const minBlockRows = 64
	blocks, groups := 396*parts(a.DType), ceilDiv(a.Cols, mmaWarps*tile/parts(a.DType))
	blockRows := minBlockRows * ceilDiv(a.Rows, minBlockRows*max(1, blocks/groups))
	count := ceilDiv(a.Rows, blockRows)
	s.withScratch(8*parts(a.DType)*count*c.Rows*c.Cols, func(sums device.View) {
		s.launchAs(mmaShape(count, groups), "inner_products", a, pointer(y), uint64(y.Stride), uint64(blockRows), pointer(sums))
		s.launch("add_inner_products", grid{ceilDiv(c.Rows*c.Cols, threads), 1}, c, pointer(sums), uint64(count))
	})
}

func (s *stream) Hb2st(a, d, e device.View) {
	const (
		b = device.Bandwidth
		// stepBytes is the size of hb2st.cu's StepMemory for a real type, and blocksPerMultiprocessor is in its launch bounds.
		stepBytes, blocksPerMultiprocessor = 8*2*b*(b+1) + 16*(b+2*(b+1)), 8
		timePerLaunch                      = 4096
	)
	n, resident := a.Rows, s.card.multiprocessors*blocksPerMultiprocessor/parts(a.DType)
	s.withScratch(ceilDiv(n-1, b)*stepBytes*parts(a.DType), func(memory device.View) {
		s.zero(address(memory), memory.Rows)
		// Step k of sweep s runs at the time 2·s + k, if s + 1 + k·b < n.
		for start, last := 0, 2*(n-2); start <= last; start += timePerLaunch {
			l := shape(min(1+(last-start)/(2*b-1), ceilDiv(n-1, b), resident), 1, lib.Cooperative)
			l.Block[1] = 2
			s.launchAs(l, "hb2st", a, pointer(d), pointer(e), pointer(memory), uint64(start), uint64(min(start+timePerLaunch, last+1)))
		}
	})
}

func (s *stream) UnmtrHb2st(a device.View, z device.Matrix) {
	const (
		b = device.Bandwidth
		// A BlockReflector of unmtr_hb2st.cu has depth sweeps, and this size for a real type.
		depth, reflectorBytes = 8, 8 * 2 * (b + 8) * 8
		// In one launch, a warp takes this many columns of z through this many steps.
		columnsPerWarp, rangeSteps = 16, 8
	)
	n, groupSweeps := a.Rows, 64/parts(a.DType)
	reflectors, spacing := rangeSteps*groupSweeps/depth, rangeSteps*b+groupSweeps
	s.withScratch(ceilDiv(n, spacing)*reflectors*reflectorBytes*parts(a.DType), func(memory device.View) {
		// Each launch starts the next group at the top, until there is none. The groups before it are one range of steps lower each.
		for sweep, step := (n-2)/groupSweeps*groupSweeps, 0; sweep+1+step*b < n; {
			launch := func(name string, v device.View, warpCount int) {
				l := mmaShape(ceilDiv(warpCount, mmaWarps), ceilDiv(n-1-sweep-step*b, spacing))
				s.launchAs(l, name, v, uint64(sweep), uint64(step), rangeSteps, pointer(memory))
			}
			launch("block_reflectors", a, reflectors)
			launch("apply_block_reflectors", z.View, ceilDiv(z.View.Rows, columnsPerWarp))
			if sweep > 0 {
				sweep -= groupSweeps
			} else {
				step += rangeSteps
			}
		}
	})
}

func (s *stream) Stebz(d, e, w device.View) {
	// Each pivot waits for the one before, so it takes about two blocks to keep a multiprocessor busy.
	team := tile
	for team > 1 && w.Rows*team > 2*threads*s.card.multiprocessors {
		team /= 2
	}
	s.launchAs(shape(ceilDiv(w.Rows*team, threads), 1, lib.Independent), "stebz", w, pointer(d), pointer(e), uint64(team))
}

// secularParams is SECULAR in tridiagonal.cu.
func secularParams(f device.Secular, rest ...uint64) []uint64 {
	return append([]uint64{
		uint64(f.Poles.Rows), pointer(f.Sizes), pointer(f.Poles), pointer(f.Weights), pointer(f.Origins), pointer(f.Offsets),
	}, rest...)
}

func warpForEach(count int) lib.Launch { return shape(ceilDiv(count, warps), 1, lib.Independent) }

func (s *stream) Laed4(f device.Secular) {
	s.launchAs(warpForEach(f.Poles.Rows*f.Poles.Cols), "secular_roots", f.Offsets, secularParams(f)...)
}

func (s *stream) Laed3(f device.Secular, z device.Matrix, rows, wanted device.View) {
	length, count := f.Poles.Rows, f.Poles.Cols
	s.withScratch(2*8*length*count, func(memory device.View) {
		both := device.NewView(memory.Buffer, array.Float64, length, 2*count)
		weights, scales := both.Slice(0, 0, length, count), both.Slice(0, count, length, count)
		s.launchAs(warpForEach(length*count), "exact_weights", weights, secularParams(f)...)
		f.Weights = weights
		s.launchAs(warpForEach(length*count), "secular_norms", scales, secularParams(f)...)
		s.launch("secular_vectors", blockPerTile(z.View), z.View, secularParams(f, pointer(scales), pointer(rows), pointer(wanted))...)
	})
}

func (s *stream) Rot(z device.Matrix, rotations device.Rotations) {
	groups := rotations.Counts.Rows
	s.launch("rotate_rows", grid{ceilDiv(z.View.Rows, threads), groups}, z.View, uint64(z.View.Cols/groups),
		uint64(rotations.Pairs.Rows/2), pointer(rotations.Counts), pointer(rotations.Pairs), pointer(rotations.Coefficients))
}
