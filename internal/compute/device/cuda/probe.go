//go:build cuda

package cuda

import (
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
)

// rowsOf is the grid of a kernel that has a thread for each row.
func rowsOf(v device.View) grid { return grid{(v.Rows + tile*lanes - 1) / (tile * lanes), 1} }

func (s *stream) RandomProbe(x device.View, seed uint64) { s.launch("draw", rowsOf(x), x, seed) }

// projection names the kernel for a term and gives its two groups of parameters. The last of ending is for the shares.
func projection(y device.View, term device.Term, x device.View) (name string, ending, reading []uint64) {
	a := term.Matrix
	if name = "project_rows"; a.Transposed() {
		name = "project_columns"
	}
	other := make([]uint64, 4)
	if term.Elementwise != nil {
		alike := term.Elementwise.Apply(a.Trans & device.Transpose)
		down, across := 1, alike.View.Stride
		if alike.Transposed() {
			down, across = across, down
		}
		name, other = name+"_paired", []uint64{uint64(address(alike.View)), uint64(down), uint64(across), flag(alike.Conjugated())}
	}
	ending = []uint64{
		uint64(address(y)), uint64(y.Stride), uint64(address(x)), uint64(x.Stride), uint64(x.Rows),
		math.Float64bits(real(term.Shift)), math.Float64bits(imag(term.Shift)),
		math.Float64bits(real(term.Scale)), math.Float64bits(imag(term.Scale)), math.Float64bits(term.Slack), 0,
	}
	reading = []uint64{uint64(a.PartOfView(term.Part)), flag(a.Conjugated()), flag(term.RealDiagonal), math.Float64bits(term.Floor)}
	return name, ending, append(reading, other...)
}

func (s *stream) MultiplyProbe(y device.View, term device.Term, x device.View) {
	if term.Matrix.View.Empty() {
		return
	}
	name, ending, reading := projection(y, term, x)
	// A share is long enough to be worth the second kernel, which adds the shares up.
	const shortestShare, sumBytes = 256, 32
	strips := (y.Rows + tile - 1) / tile
	shares := max(1, min(s.blocks/strips, x.Rows/shortestShare))
	if shares > 1 {
		ending[len(ending)-1] = uint64(address(s.borrow(shares * y.Rows * sumBytes)))
	}
	s.launch(name, grid{strips, shares}, term.Matrix.View, slices.Concat(ending, reading)...)
	if shares > 1 {
		s.launch("total", rowsOf(y), y, append(ending, uint64(shares))...)
	}
}

func (s *stream) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	s.collect(func(words []uint64) {
		*out = device.Residual{Max: math.Float64frombits(words[0]), Compared: int(words[1]), NonFinite: int(words[2]), Checksum: words[3]}
	}, "compare", rowsOf(first), first, uint64(address(second)), uint64(second.Stride), math.Float64bits(ceiling))
}
