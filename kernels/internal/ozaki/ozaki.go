// Package ozaki multiplies floating-point matrices on the integer tensor cores, by the Ozaki-II scheme (Ozaki, Uchino and Imamura, 2025):
//
//  1. Each row of a and each column of b is divided by a power of two, and rounded to integers.
//  2. The integers are multiplied exactly: one int8 product for each modulus of a residue number system.
//  3. The Chinese remainder theorem gives the integer product, which is scaled back and rounded once.
//
// A long sum is made in pieces, and compensated: beside each entry is its low part, which is what rounding has lost so far. The next
// piece takes that in, so the rounding errors do not add up.
//
// Only step 1 loses anything. proof.go bounds that loss for each entry beforehand, and so chooses the number of moduli. blocks.go fits
// the work into the scratch memory, and cost.go decides whether it beats the native product.
package ozaki

import (
	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// BLAS is level 3 BLAS whose products are emulated wherever that is faster and can be proved accurate. It works on MainQueue.
type BLAS struct {
	x *op.Exec
	// budget is the size of scratch, which is allocated at its first use.
	budget  int64
	scratch device.Buffer
	// gaveWay is set once a product has proved unsuited. The job's other products are likely to, and each attempt takes time.
	gaveWay bool
}

// New makes a BLAS that holds up to budget bytes until the end of the operation.
func New(x *op.Exec, budget int64) *BLAS { return &BLAS{x: x, budget: budget} }

// Scratch is the memory that the BLAS holds so far, or nil.
func (blas *BLAS) Scratch() device.Buffer { return blas.scratch }

// Reset makes the BLAS try emulation again, as a new one would. It keeps its scratch memory.
func (blas *BLAS) Reset() { blas.gaveWay = false }

// product is c = alpha·aᵀ·b + beta·c in one part of c. It is aᵀ so that both factors have the inner dimension down their columns.
type product struct {
	*op.Exec
	alpha, beta complex128
	a, b        device.Matrix
	c, low      device.View
	blocks
	scratch device.Buffer
}

// Try sets c = alpha·a·b + beta·c by emulation, or leaves c alone and returns false. If shape.Part is a triangle, the entries of c
// outside it become undefined. low is empty unless shape.IsPiece. It then holds the low parts of c, and beta is 0 for the first
// piece and 1 for the others. Try waits for MainQueue's earlier work.
func (blas *BLAS) Try(shape Shape, alpha complex128, a, b device.Matrix, beta complex128, c, low device.View) bool {
	x := blas.x
	if blas.gaveWay || c.Empty() {
		return false
	}
	planned, ok := planBlocks(shape, c.DType, blas.budget)
	switch {
	case !x.Args.RequiresOzaki() && (!ok || planned.secondsSaved(x.Emulation.Rates) <= 0):
		return false
	case !ok:
		return blas.giveWay("there is too little device memory for this method")
	}
	if blas.scratch == nil {
		blas.scratch = x.NewOf(array.Uint8, int(blas.budget), 1).Buffer
	}
	p := product{Exec: x, alpha: alpha, beta: beta, a: a.T(), b: b, c: c, low: low, blocks: planned, scratch: blas.scratch}
	count, ok := p.prove()
	if ok {
		p.blocks, ok = planned.withModuli(count, blas.budget)
	}
	// The time of the proof has been spent either way.
	if !ok || !x.Args.RequiresOzaki() && p.secondsSaved(x.Emulation.Rates)+p.proofSeconds(x.Emulation.Rates) <= 0 {
		return blas.giveWay("")
	}
	p.multiply(device.NewModuli(c.DType, count))
	x.RecordMethod(api.MethodOzaki)
	return true
}

func (blas *BLAS) giveWay(detail string) bool {
	blas.gaveWay = true
	blas.x.RecordUnsuited(api.MethodOzaki, detail)
	return false
}

// multiply makes the product, from the norms that prove has left in the scratch memory.
func (p product) multiply(moduli device.Moduli) {
	convert := func(dst device.View, factor device.Matrix, norms device.View) { p.Residues(dst, factor, norms, moduli) }
	for t := range p.tiles(moduli.Planes(), convert) {
		c, low := span.Block(p.c.Matrix(), t.rows, t.cols).View, p.lowParts(t)
		keep, oldLow := complex128(1), low
		if continuesSum := t.inner.Start > 0 || p.IsPiece && p.beta == 1; !continuesSum {
			keep, oldLow = p.beta, device.View{}
		}
		p.Reconstruct(p.alpha, t.residues, t.rowNorms, t.columnNorms, moduli, keep, c, oldLow, low)
	}
}
