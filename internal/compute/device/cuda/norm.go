//go:build cuda

package cuda

import (
	"math"
	"math/bits"
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// teamSize is the smallest power of two, up to a warp, at which no lane has more than this share of the entries. See team.cuh.
func teamSize(entries, share int) int { return min(tile, 1<<bits.Len(uint(ceilDiv(entries, share)-1))) }

// normShare is how many entries a lane should have to sum.
const normShare = 16

func (s *stream) NormF(a device.View, part device.Part, scale float64, out []float64) {
	batched{s, 1}.NormF(a, part, scale, out)
}

func (b batched) NormF(a device.View, part device.Part, scale float64, out []float64) {
	if a.Empty() {
		clear(out)
		return
	}
	// A large member gets as many teams as help to fill the card.
	size := teamSize(a.Rows*a.Cols, normShare)
	teams := max(1, min(a.Rows*a.Cols/(normShare*size), 2*b.s.maxBlocks/b.count))
	partial := out
	if teams > 1 {
		partial = make([]float64, teams*b.count)
	}
	b.download(partial, func(numbers uint64) {
		b.s.launchAs(shape(ceilDiv(len(partial)*size, threads), 1, lib.Independent), "norm_f", a,
			uint64(a.BatchStride), uint64(b.count), uint64(part), float(scale), uint64(size), uint64(teams), numbers)
	})
	if teams > 1 {
		b.s.afterWait = append(b.s.afterWait, func() {
			for i := range out {
				out[i] = norm2(partial[i*teams:][:teams])
			}
		})
	}
}

func (b batched) RelativeNorm(dst, probe, a device.View, part device.Part) {
	size := teamSize(max(probe.Rows, a.Rows*a.Cols), normShare)
	if a.Empty() {
		// The kernel reads none of it, so any instance will do.
		a = device.NewView(dst.Buffer, dst.DType, 0, 0)
	}
	b.s.launchAs(shape(ceilDiv(b.count*size, threads), 1, lib.Independent), "relative_norm", a, uint64(a.BatchStride), uint64(b.count),
		uint64(part), uint64(size), pointer(probe), uint64(probe.Rows), uint64(probe.BatchStride), pointer(dst))
}

// norm2 is the Euclidean norm of numbers that are not negative.
func norm2(values []float64) float64 {
	largest := slices.Max(values)
	if largest == 0 || math.IsInf(largest, 1) {
		return largest
	}
	// Summing in two stages keeps the rounding error small when all the terms are alike.
	var sum float64
	for stretch := range slices.Chunk(values, 64) {
		var part float64
		for _, v := range stretch {
			part += (v / largest) * (v / largest)
		}
		sum += part
	}
	return largest * math.Sqrt(sum)
}
