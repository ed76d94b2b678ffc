package potrf

import (
	"cmp"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// updateShape is that of the product between the halves of a matrix of order n.
func updateShape(n int) ozaki.Shape {
	k := span.Half(n)
	return ozaki.Shape{M: n - k, N: n - k, K: k, Part: device.Lower}
}

func emulationBytes(args op.Args, rates device.Rates) int64 {
	// A matrix that turns out to be unsuited has been split for nothing, which costs about 4 ms. That may be at most a tenth of the job,
	// which takes about four times as long as this update. The proof is wasted too, so it must cost less than emulation would save.
	risksLittle := func(e ozaki.Estimate) bool { return e.Native >= 11e-3 && e.Saved >= e.Proof }
	return ozaki.ScratchBytes(args, rates, updateShape(args.Dims["n"]), risksLittle)
}

// factorRecursively overwrites a's lower triangle with L, by the device's Potrf. For as long as emulated products gain more than it
// costs, it splits a as LAPACK's potrf2 does:
//
//	L₁₁·L₁₁ᴴ = A₁₁
//	L₂₁ = A₂₁·L₁₁⁻ᴴ
//	L₂₂·L₂₂ᴴ = A₂₂ − L₂₁·L₂₁ᴴ
//
// After Sync, the function that it returns gives the library's info.
func factorRecursively(x *op.Exec, blas *ozaki.BLAS, a device.View) (info func() int) {
	// The library overlaps the factorization of its diagonal blocks with its products, and a split loses some of that.
	const secondsLostPerColumn = 0.02e-6
	n := a.Rows
	if blas.SecondsSaved(updateShape(n)) <= secondsLostPerColumn*float64(n) {
		var reported int
		x.Potrf(a, &reported)
		return func() int { return reported }
	}
	first, second := span.Of(0, span.Half(n)), span.Of(span.Half(n), n)
	l11, l21, a22 := span.Block(a.Matrix(), first, first), span.Block(a.Matrix(), second, first), span.Block(a.Matrix(), second, second)
	firstInfo := factorRecursively(x, blas, l11.View)
	// This solves conj(L₁₁)·L₂₁ᵀ = A₂₁ᵀ.
	blas.Solve(l11.Apply(device.Conjugate), device.Lower, l21.T())
	blas.Subtract(a22, device.Lower, l21, l21.H())
	secondInfo := factorRecursively(x, blas, a22.View)
	return func() int {
		if firstInfo() != 0 || secondInfo() <= 0 {
			return cmp.Or(firstInfo(), secondInfo())
		}
		return second.Start + secondInfo()
	}
}
