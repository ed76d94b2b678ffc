package hermitian

// Syevd reduces a matrix to tridiagonal form in one stage, half of which is products with a vector. Those run at the speed of memory.
// Two stages avoid them (Bischof, Lang and Sun, 2000):
//
//	a = Q₁·B·Q₁ᴴ    B is a band, found by products of matrices (band.go)
//	B = Q₂·T·Q₂ᴴ    T is real and tridiagonal, found by chasing bulges
//	T = Z·diag(w)·Zᵀ
//
// The eigenvectors are Q₁·Q₂·Z, so each costs twice as much to transform as after one stage.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/tridiagonal"
	"github.com/linalgd/linalgd/kernels/qr"
)

// PrefersTwoStage reports whether TwoStage is the fastest way at order n.
func PrefersTwoStage(x *op.Exec, n int, vectors bool) bool {
	return n > device.Bandwidth && x.PrefersTwoStage(x.DType, n, vectors)
}

// TwoStageWorkspace is the most memory that TwoStage holds at order n, beside the matrix that it consumes.
func TwoStageWorkspace(args op.Args, n int, vectors bool) int64 {
	if n <= device.Bandwidth {
		return 0
	}
	stage := bandWorkspace(args, n)
	if vectors {
		stage = max(stage, tridiagonal.Workspace(args.DType, n), args.Bytes(n, n)+qr.UnmqrWorkspace(args, n, n, n))
	}
	return stage + args.Bytes(n) + array.Bytes(array.Float64, 5, n) + device.TwoStageWorkspace(args.DType, n)
}

// TwoStage finds count eigenpairs, starting with number first, from 0. With a count of 0 it finds all the values, and no vectors. It
// reads the lower triangle of a, whose order is over device.Bandwidth, and frees it.
func TwoStage(x *op.Exec, a device.View, first, count int) (Eigenpairs, error) {
	const b = device.Bandwidth
	n, freeAllExcept := a.Rows, x.Scope()
	tau := reduceToBand(x, a)
	d, e := x.NewOf(array.Float64, n, 1), x.NewOf(array.Float64, n-1, 1)
	x.Hb2st(a, d, e)
	t, err := tridiagonal.Download(x, d, e)
	if err != nil {
		return Eigenpairs{}, err
	}
	var found Eigenpairs
	if count == 0 {
		found.Values, err = t.Bisect(x)
	} else if found.Values, found.V, err = t.DivideAndConquer(x, first, count); err == nil {
		x.UnmtrHb2st(a, found.V)
		qr.Unmqr(x, a.Slice(b, 0, n-b, n-b), tau.Slice(0, 0, n-b, 1), found.V.Slice(b, 0, n-b, count))
	}
	freeAllExcept(found.V.View)
	x.Release(a)
	return found, err
}
