//go:build cuda

package cuda

// The kernels of device.TwoStage are in geqr2.cu, hb2st.cu, unmtr_hb2st.cu and tridiagonal.cu. The long primitives take many launches of
// a few milliseconds, so that other jobs get their turn between them.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// parts is the real numbers in an entry. The kernels keep entries in registers, so they hold half as many complex ones.
func parts(dtype array.DType) int { return dtype.Size() / dtype.Real().Size() }

func (s *stream) PrefersTwoStage(dtype array.DType, n, vectors int) bool {
	// Geqr2 needs a resident thread for each row.
	return s.uses.twoStage && n <= s.maxResidentBlocks()/parts(dtype)*threads && n >= 2048 && vectors >= 0
}

func (s *stream) Geqr2(panel, tau, v, y device.View) {
	round := s.takeRounds(device.Bandwidth)
	s.launchAs(shape(ceilDiv(panel.Rows, threads), 1, lib.Cooperative), "geqr2", panel,
		pointer(tau), pointer(v), uint64(v.Stride), pointer(y), uint64(y.Stride), uint64(s.mailboxes.memory.address), round)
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
	// These are DEPTH in unmtr_hb2st.cu, the size of its BlockReflector for a real type, and the columns of z that a warp takes.
	const depth, reflectorBytes, columnsPerWarp = 8, 8 * 2 * (device.Bandwidth + 8) * 8, 16
	n, vectors, sweepsPerLaunch := a.Rows, z.View.Rows, 64/parts(a.DType)
	reflectors := func(first int) int { return ceilDiv(n-1-first, device.Bandwidth) * sweepsPerLaunch / depth }
	// The warps of a block share each reflector, but small blocks spread few vectors over more of the card.
	blockWarps := warps
	if vectors <= s.card.multiprocessors*columnsPerWarp*warps/2 {
		blockWarps /= 2
	}
	applying := warpForEach(ceilDiv(vectors, columnsPerWarp), blockWarps)
	s.withScratch(reflectors(0)*reflectorBytes*parts(a.DType), func(memory device.View) {
		for first := (n - 2) / sweepsPerLaunch * sweepsPerLaunch; first >= 0; first -= sweepsPerLaunch {
			count := reflectors(first)
			s.launchAs(warpForEach(count, warps/2), "block_reflectors", a, uint64(first), pointer(memory), uint64(count))
			s.launchAs(applying, "apply_block_reflectors", z.Slice(first+1, 0, n-1-first, vectors).View, pointer(memory))
		}
	})
}

// warpForEach is a launch of at least count warps, in blocks of blockWarps.
func warpForEach(count, blockWarps int) lib.Launch {
	return lib.Launch{Grid: [3]uint32{uint32(ceilDiv(count, blockWarps)), 1, 1}, Block: [3]uint32{tile, uint32(blockWarps), 1}}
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

func (s *stream) Laed4(f device.Secular) {
	s.launchAs(warpForEach(f.Poles.Rows*f.Poles.Cols, warps), "secular_roots", f.Offsets, secularParams(f)...)
}

func (s *stream) Laed3(f device.Secular, z device.Matrix, rows, wanted device.View) {
	length, count := f.Poles.Rows, f.Poles.Cols
	s.withScratch(2*8*length*count, func(memory device.View) {
		both := device.NewView(memory.Buffer, array.Float64, length, 2*count)
		weights, scales := both.Slice(0, 0, length, count), both.Slice(0, count, length, count)
		s.launchAs(warpForEach(length*count, warps), "exact_weights", weights, secularParams(f)...)
		f.Weights = weights
		s.launchAs(warpForEach(length*count, warps), "secular_norms", scales, secularParams(f)...)
		s.launch("secular_vectors", blockPerTile(z.View), z.View, secularParams(f, pointer(scales), pointer(rows), pointer(wanted))...)
	})
}

func (s *stream) Rot(z device.Matrix, rotations device.Rotations) {
	s.launch("rotate_rows", grid{ceilDiv(z.View.Rows, threads), rotations.Pairs.Cols}, z.View,
		uint64(rotations.Pairs.Rows/2), pointer(rotations.Counts), pointer(rotations.Pairs), pointer(rotations.Coefficients))
}
