package getrf

import (
	"cmp"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// factorRecursively factors a with the device's Getrf. If a is too large for one call, it is split as in LAPACK's getrf2:
//
//	P₁·[A₁₁; A₂₁] = [L₁₁; L₂₁]·U₁₁
//	U₁₂ = L₁₁⁻¹·A₁₂, after the swaps P₁
//	P₂·(A₂₂ − L₂₁·U₁₂) = L₂₂·U₂₂, and the swaps P₂ in L₂₁
//
// Before using the pivots, the caller must Sync and then call finishPivots.
func factorRecursively(x *op.Exec, a device.View, pivots []int) (finishPivots func() error) {
	m, n := a.Rows, a.Cols
	if a.Empty() || n == 1 || n <= x.MaxGetrfEntries()/a.Stride {
		var info int
		x.Getrf(a, pivots, &info)
		return func() error { return cmp.Or(checkPivots(x, pivots, m), validate.Info("getrf", info, len(pivots))) }
	}
	k := min(m, n/2)
	l11, l21, u12, a22 := a.Slice(0, 0, k, k), a.Slice(k, 0, m-k, k), a.Slice(0, k, k, n-k), a.Slice(k, k, m-k, n-k)

	err := factorAndSwap(x, a.Slice(0, 0, m, k), pivots[:k], a.Slice(0, k, m, n-k))
	if err == nil {
		x.Trsm(l11.Matrix(), device.StrictLower, u12)
	}
	if err == nil && k < m {
		x.Gemm(-1, l21.Matrix(), u12.Matrix(), 1, a22)
		err = factorAndSwap(x, a22, pivots[k:], l21)
		for i := k; i < len(pivots); i++ {
			pivots[i] += k
		}
	}
	return func() error { return err }
}

// factorAndSwap factors a block, waits for its pivots, and makes the same swaps in the columns beside it.
func factorAndSwap(x *op.Exec, block device.View, pivots []int, beside device.View) error {
	finishPivots := factorRecursively(x, block, pivots)
	if err := x.Sync(); err != nil {
		return err
	}
	if err := finishPivots(); err != nil {
		return err
	}
	swaps := x.UploadIndices(pivots)
	x.Batched(1).Laswp(beside, swaps, false)
	x.Release(swaps)
	return nil
}
