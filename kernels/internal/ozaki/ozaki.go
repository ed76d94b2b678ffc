// Package ozaki multiplies floating-point matrices on the integer tensor cores, by the Ozaki-II scheme (Ozaki, Uchino and Imamura, 2025):
//
//  1. Each row of a and each column of b is divided by a power of two, and rounded to integers.
//  2. The integers are multiplied exactly: one int8 product for each modulus of a residue number system.
//  3. The Chinese remainder theorem gives the integer product, which is scaled back and rounded once.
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
	// Terms is for a caller that has cut one product along its inner dimension, in pieces of at least MinDepth. See Shape.Terms.
	Terms int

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
	c           device.View
	blocks
	scratch device.Buffer
}

// Try sets c = alpha·a·b + beta·c by emulation, or leaves c alone and returns false. If part is a triangle, the entries of c outside it
// become undefined. It waits for MainQueue's earlier work.
func (blas *BLAS) Try(alpha complex128, a, b device.Matrix, beta complex128, c device.View, part device.Part) bool {
	x := blas.x
	_, k := a.Dims()
	if blas.gaveWay || c.Empty() {
		return false
	}
	planned, ok := planBlocks(Shape{M: c.Rows, N: c.Cols, K: k, Part: part, Terms: blas.Terms}, c.DType, blas.budget)
	switch {
	case !x.Args.RequiresOzaki() && (!ok || planned.secondsSaved(x.Emulation.Rates) <= 0):
		return false
	case !ok && planned.minDepth() > device.MaxOzakiDepth:
		return blas.giveWay("the inner dimension is too long for it")
	case !ok:
		return blas.giveWay("there is too little device memory for it")
	}
	if blas.scratch == nil {
		blas.scratch = x.NewOf(array.Uint8, int(blas.budget), 1).Buffer
	}
	p := product{Exec: x, alpha: alpha, beta: beta, a: a.T(), b: b, c: c, blocks: planned, scratch: blas.scratch}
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
		beta := p.beta
		if t.inner.Start > 0 {
			beta = 1
		}
		p.Reconstruct(p.alpha, t.residues, t.rowNorms, t.columnNorms, moduli, beta, span.Block(p.c.Matrix(), t.rows, t.cols).View)
	}
}
