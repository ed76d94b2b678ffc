package ozaki

// Take a row a and a column b, of k real numbers each, or 2k if they are complex. Scaling leaves each 2-norm above R/2, where R is
// Moduli.Limit. Rounding to integers then moves each vector by at most h = √k/2, so by Cauchy and Schwarz their product changes by
// at most
//
//	h·‖b‖ + ‖a‖·h + h²  ≤  (4h/R)·(1 + h/R)·‖a‖·‖b‖.
//
// Let ρ be the least |a|·|b|/(‖a‖·‖b‖) among all rows and columns. One int8 product of the magnitudes, rounded down, bounds it from below.
// R is chosen so that
//
//	4h/R  <  ρ·eps/2.
//
// The change is then under eps/2 of |a|·|b|, as if each term had been rounded once and the sum were exact. With the final rounding, the
// error is under eps·|a|·|b|, whatever k is. A looser bound would lose to the native product on terms that cancel in pairs. This one
// also leaves a product with the identity exact, since the change is under half of the spacing of the floats.
//
// For complex numbers, the int8 product takes the smaller part of each. The real part of a term is a sum of two products of parts, and so
// is the imaginary part, so twice that product bounds both from below. The smaller part of a result is thus as accurate as the larger.

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// parts is 1 for a real dtype and 2 for a complex one.
func parts(dtype array.DType) int { return dtype.Size() / dtype.Real().Size() }

// moduliNeeded is the number of moduli for sums of this depth and this ρ. ok is false if there are not enough.
func moduliNeeded(dtype array.DType, depth int, rho float64) (count int, ok bool) {
	// margin covers the term h/R, and the rounding of the norms and the magnitudes.
	const margin = 1.001
	h := math.Sqrt(float64(parts(dtype)*depth)) / 2
	return device.CountModuli(dtype, margin*4*h/(min(1, rho)*dtype.Eps()/2))
}

// usualModuli is the number of moduli that Gaussian factors take.
func usualModuli(dtype array.DType, depth int) int {
	rho := 0.5
	if dtype.IsComplex() {
		rho = 0.17
	}
	count, _ := moduliNeeded(dtype, depth, rho)
	return count
}

// normRange bounds the norms of the rows and columns. Within it, the product of two norms is a factor of eps² from underflow and overflow,
// both before and after alpha scales it. Then nothing is lost to underflow, and no piece of a sum can make a finite c overflow.
func (p product) normRange() (lowest, highest float64) {
	eps, root := p.dtype.Eps(), math.Sqrt(cmplx.Abs(p.alpha))
	return math.Sqrt(p.dtype.SmallestNormal()) / eps / min(1, root), math.Sqrt(p.dtype.Max()) * eps / max(1, root)
}

// prove finds the norms of the rows and columns, and gives the number of moduli that makes each entry of the product accurate. ok is
// false if none does, as for NaN, or if the stream has failed.
func (p product) prove() (count int, ok bool) {
	for inner := range span.Of(0, p.K).Split(p.depth) {
		rowNorms, columnNorms := p.norms(inner)
		p.ColumnNorms(rowNorms, span.Rows(p.a, inner))
		p.ColumnNorms(columnNorms, span.Rows(p.b, inner))
	}
	// An entry of the usual size becomes about 32, so that few are cut off at 127 and little is lost in rounding down.
	scale := 32 * float64(parts(p.dtype)) * math.Sqrt(float64(p.depth))
	lowest, highest := p.normRange()
	convert := func(dst device.View, factor device.Matrix, norms device.View) {
		p.Magnitudes(dst, factor, norms, scale, lowest, highest)
	}
	var minima []*int
	countSoFar := func() (count int, ok bool) {
		err, least := p.SyncMainQueue(), math.MaxInt
		for _, found := range minima {
			least = min(least, *found)
		}
		count, ok = moduliNeeded(p.dtype, p.depth, float64(parts(p.dtype)*least)/(scale*scale))
		return count, ok && err == nil
	}
	for t := range p.tiles(1, convert) {
		minima = append(minima, new(int))
		p.MinInt32(t.residues, minima[len(minima)-1])
		// Most factors that are unsuited show it in the first tile.
		if len(minima) == 1 {
			if _, ok := countSoFar(); !ok {
				return 0, false
			}
		}
	}
	return countSoFar()
}
