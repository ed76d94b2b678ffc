// Package hermitian finds the eigenvalues and eigenvectors of a Hermitian matrix on the device, for eigh and for the SVD. It has the
// library's routines, in this file, and a solver of our own, in two_stage.go.
package hermitian

import (
	"cmp"
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Eigenpairs is eigenvalues in ascending order, and their vectors as the columns of V. V is empty if they were not asked for.
type Eigenpairs struct {
	Values []float64
	V      device.Matrix
}

// Workspace is the most memory that any of these functions holds at order n, beside the matrix that it consumes.
func Workspace(args op.Args, n int) int64 {
	return max(args.Bytes(n, n), device.SyevdWorkspace(args.DType, n), TwoStageWorkspace(args, n, true))
}

// Solve is Syevd or TwoStage, whichever the device prefers.
func Solve(x *op.Exec, a device.View, vectors bool) (Eigenpairs, error) {
	switch {
	case !PrefersTwoStage(x, a.Rows, vectors):
		return Syevd(x, a, vectors)
	case vectors:
		return TwoStage(x, a, 0, a.Rows)
	default:
		return TwoStage(x, a, 0, 0)
	}
}

// Syevd consumes a matrix, of which it reads the lower triangle, and finds all its eigenpairs.
func Syevd(x *op.Exec, a device.View, vectors bool) (Eigenpairs, error) {
	var info int
	w := x.NewOf(x.DType.Real(), a.Rows, 1)
	if x.Syevd(a, w, vectors, &info); !vectors {
		x.Release(a)
		a = device.View{}
	}
	return sorted(x, "syevd", &info, w, a)
}

// Syevdx is Syevd for count eigenpairs, starting with number first, from 0.
func Syevdx(x *op.Exec, a device.View, first, count int) (Eigenpairs, error) {
	var info int
	w, v := x.NewOf(x.DType.Real(), a.Rows, 1), x.New(a.Rows, count)
	x.Syevdx(a, w, v, first, &info)
	x.Release(a)
	return sorted(x, "syevdx", &info, w.Slice(0, 0, count, 1), v)
}

// sorted waits for a routine, and puts its results in order. cuSOLVER can leave close eigenvalues the wrong way round.
func sorted(x *op.Exec, routine string, info *int, w, v device.View) (Eigenpairs, error) {
	found := x.DownloadValues(w)
	x.Release(w)
	if err := validate.Converged(x, routine, info); err != nil {
		return Eigenpairs{}, err
	}
	order := make([]int, w.Rows)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(real(found.At(i)), real(found.At(j))) })
	pairs := Eigenpairs{make([]float64, w.Rows), v.Matrix()}
	for i, from := range order {
		pairs.Values[i] = real(found.At(from))
	}
	if !v.Empty() && !slices.IsSorted(order) {
		rows := x.Duplicate(v.Matrix().T())
		x.Release(v)
		gathered, indices := x.New(rows.Rows, rows.Cols), x.UploadIndices(order)
		x.GatherRows(gathered, rows, indices)
		x.Release(rows, indices)
		pairs.V = gathered.Matrix().T()
	}
	return pairs, nil
}
