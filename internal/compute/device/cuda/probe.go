//go:build cuda

package cuda

// The primitives of device.Probes, whose kernels are in probe.cu. A probe is a random vector or a product with one, by which a
// result is checked. pointer, float and flag each make a kernel's parameter, which is a 64-bit word.

import (
	"fmt"
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
)

func (s *stream) RandomProbe(x, rest device.View, seed uint64) {
	s.launch("random_probe", grid{ceilDiv(max(x.Rows, rest.Rows), threads), 1}, x, pointer(rest), uint64(rest.Rows), seed)
}

// multiplyProbeArgs gives the template arguments of multiply_probe, and its UPDATE_PARAMS and READ_PARAMS.
func multiplyProbeArgs(y device.View, term device.Term, x device.View) (template string, update, read []uint64) {
	a := term.Matrix
	update = []uint64{
		pointer(y), uint64(y.Stride), pointer(x), uint64(x.Stride), uint64(x.Rows),
		float(real(term.Shift)), float(imag(term.Shift)), float(real(term.Scale)), float(imag(term.Scale)), float(term.Slack),
	}
	read = []uint64{uint64(a.PartOfView(term.Part)), flag(a.Conjugated()), flag(term.RealDiagonal), float(term.Floor), 0, 0, 0, 0}
	if term.Elementwise != nil {
		// The kernel walks over a's view, so the other factor is transposed whenever a is.
		other := term.Elementwise.Apply(a.Trans & device.Transpose)
		rowStride, colStride := 1, other.View.Stride
		if other.Transposed() {
			rowStride, colStride = colStride, rowStride
		}
		read = append(read[:4], pointer(other.View), uint64(rowStride), uint64(colStride), flag(other.Conjugated()))
	}
	return fmt.Sprintf("<%t,%t>", a.Transposed(), term.Elementwise != nil), update, read
}

// probeEntryBytes is the size of ProbeEntry in probe.cu.
const probeEntryBytes = 32

func (s *stream) MultiplyProbe(y device.View, term device.Term, x device.View) {
	if term.Matrix.View.Empty() {
		return
	}
	template, update, read := multiplyProbeArgs(y, term, x)
	// To fill the card, each row's sum is split into partial sums, if those are long enough to be worth a second kernel.
	const minTermsEach = 256
	g := grid{x: ceilDiv(y.Rows, tile)}
	g.y = max(1, min(s.maxBlocks/g.x, x.Rows/minTermsEach))
	if g.y == 1 {
		s.launch("multiply_probe"+template, g, term.Matrix.View, slices.Concat(update, []uint64{0}, read)...)
		return
	}
	s.withScratch(g.y*y.Rows*probeEntryBytes, func(partialSums device.View) {
		update = append(update, pointer(partialSums))
		s.launch("multiply_probe"+template, g, term.Matrix.View, slices.Concat(update, read)...)
		s.launch("add_partial_sums", threadPerRow(y), y, append(update, uint64(g.y))...)
	})
}

func (s *stream) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	deliver := func(words []uint64) {
		*out = device.Residual{Max: math.Float64frombits(words[0]), Compared: int(words[1]), NonFinite: int(words[2]), Checksum: words[3]}
	}
	s.launchReduction(deliver, "compare_probes", threadPerRow(first), first, pointer(second), uint64(second.Stride), float(ceiling))
}
