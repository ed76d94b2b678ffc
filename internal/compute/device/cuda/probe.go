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

// productGrid is the grid of multiply_probe_matrix. To fill the card, each row's sum is split into y partial sums, if it is long enough
// to be worth a second kernel.
func (s *stream) productGrid(rows, terms int) grid {
	const minTerms, minTermsEach = 512, 2 * tile
	g := grid{ceilDiv(rows, tile), 1}
	if terms >= minTerms {
		g.y = max(1, min(s.maxBlocks/g.x, terms/minTermsEach))
	}
	return g
}

func (s *stream) MultiplyProbe(y device.View, term device.Term, x device.View) {
	if term.Matrix.View.Empty() {
		return
	}
	template, update, read := multiplyProbeArgs(y, term, x)
	g := s.productGrid(y.Rows, x.Rows)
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

// deliverResidual decodes the words of Residual in probe.cu.
func deliverResidual(out *device.Residual) func(words []uint64) {
	return func(words []uint64) {
		*out = device.Residual{Max: math.Float64frombits(words[0]), Compared: int(words[1]), NonFinite: int(words[2]), Checksum: words[3]}
	}
}

func (s *stream) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	s.launchReduction(deliverResidual(out), "compare_probes", threadPerRow(first), first,
		pointer(second), uint64(second.Stride), float(ceiling))
}

func (s *stream) CompareProduct(term device.Term, x, y device.Matrix, ceiling float64, out *device.Residual) {
	stride := func(column device.Matrix) uint64 {
		if column.Transposed() {
			return uint64(column.View.Stride)
		}
		return 1
	}
	comparison := []uint64{
		pointer(x.View), stride(x), pointer(y.View), stride(y),
		float(term.Floor), float(real(term.Scale)), float(imag(term.Scale)), float(term.Slack), float(ceiling),
	}
	rows, cols := term.Matrix.Dims()
	name, g := fmt.Sprintf("compare_product<%t>", term.Matrix.Transposed()), s.productGrid(rows, cols)
	if g.y == 1 {
		s.launchReduction(deliverResidual(out), name, g, term.Matrix.View, append(comparison, 0)...)
		return
	}
	s.withScratch(g.y*rows*probeEntryBytes, func(partialSums device.View) {
		comparison = append(comparison, pointer(partialSums))
		s.launch(name, g, term.Matrix.View, append(comparison, 0, 0)...)
		s.launchReduction(deliverResidual(out), "compare_partial_sums", grid{ceilDiv(rows, threads), 1}, y.View,
			append(comparison, uint64(g.y))...)
	})
}
