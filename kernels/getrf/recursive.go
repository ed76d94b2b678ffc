package getrf

import (
	"cmp"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/span"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// recursive factors a matrix by the device's Getrf if its columns are contiguous, and by the blocked LU if its rows are. It first splits a
// matrix that is too large for Getrf, or whose products gain from emulation, as LAPACK's getrf2 does:
//
//	P₁·[A₁₁; A₂₁] = [L₁₁; L₂₁]·U₁₁
//	U₁₂ = L₁₁⁻¹·A₁₂, after the swaps P₁
//	P₂·(A₂₂ − L₂₁·U₁₂) = L₂₂·U₂₂, and the swaps P₂ in L₂₁
type recursive struct {
	x    *op.Exec
	blas *ozaki.BLAS
	// useBF16x3 is for the blocked LU.
	useBF16x3 bool
}

// updateShape is that of the product between the halves of an m×n matrix.
func updateShape(m, n int) ozaki.Shape {
	k := span.Half(min(m, n))
	return ozaki.Shape{M: n - k, N: m - k, K: k, Part: device.Full}
}

// secondsLost is what a split of an m×n matrix costs. A whole factorization hides products behind its panels, which take a few
// microseconds for each column, and a split loses some of that.
func secondsLost(m, n int) float64 { return 0.5e-6 * float64(min(m, n)) }

func emulationBytes(args op.Args, rates device.Rates) int64 {
	m, n := args.Operands["a"].Dims()
	// A matrix that turns out to be unsuited has been split for nothing, which costs about 7 ms. That may be at most a tenth of the job,
	// which takes about four times as long as this update.
	isWorthwhile := func(e ozaki.Estimate) bool { return e.Saved > secondsLost(m, n) && e.Native >= 20e-3 }
	return ozaki.ScratchBytes(args, rates, updateShape(m, n), isWorthwhile)
}

// splitAt is the width of A₁₁, or 0 if a is better factored whole.
func (r recursive) splitAt(a device.Matrix) int {
	m, n := a.Dims()
	switch update := updateShape(m, n); {
	case r.blas.SecondsSaved(update) > secondsLost(m, n):
		return update.K
	case !a.Transposed() && n > 1 && n > r.x.MaxGetrfEntries()/a.View.Stride:
		return min(m, n/2)
	default:
		return 0
	}
}

// factor queues the factorization of a. Before using the pivots, the caller must Sync and then call finishPivots.
func (r recursive) factor(a device.Matrix, pivots []int) (finishPivots func() error) {
	m, n := a.Dims()
	k := r.splitAt(a)
	switch {
	case k == 0 && a.Transposed():
		// A block may be smaller than any matrix for which the device would choose the blocked LU.
		return factorBlocked(r.x, factors{lu: a, pivots: pivots}, cmp.Or(r.x.PanelWidth(m, n), 128), r.useBF16x3)
	case k == 0:
		var info int
		r.x.Getrf(a.View, pivots, &info)
		return func() error { return cmp.Or(checkPivots(r.x, pivots, m), validate.Info("getrf", info, len(pivots))) }
	}
	l11, l21, u12, a22 := a.Slice(0, 0, k, k), a.Slice(k, 0, m-k, k), a.Slice(0, k, k, n-k), a.Slice(k, k, m-k, n-k)

	err := r.factorAndSwap(a.Slice(0, 0, m, k), pivots[:k], a.Slice(0, k, m, n-k))
	if err == nil {
		r.blas.Solve(l11, device.StrictLower, u12)
	}
	if err == nil && k < m {
		r.blas.Subtract(a22, device.Full, l21, u12)
		err = r.factorAndSwap(a22, pivots[k:], l21)
		for i := k; i < len(pivots); i++ {
			pivots[i] += k
		}
	}
	return func() error { return err }
}

// factorAndSwap factors a block, waits for its pivots, and makes the same swaps in the columns beside it.
func (r recursive) factorAndSwap(block device.Matrix, pivots []int, beside device.Matrix) error {
	finishPivots := r.factor(block, pivots)
	if err := r.x.Sync(); err != nil {
		return err
	}
	if err := finishPivots(); err != nil {
		return err
	}
	swaps := r.x.UploadIndices(pivots)
	swapRows(r.x, beside, swaps)
	r.x.Release(swaps)
	return nil
}

// swapRows makes row swaps in a matrix that lies either way.
func swapRows(x *op.Exec, a device.Matrix, pivots device.View) {
	if a.Transposed() {
		x.Laswp(a, pivots)
	} else {
		x.Batched(1).Laswp(a.View, pivots, false)
	}
}
