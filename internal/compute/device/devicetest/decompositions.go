package devicetest

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
)

// decompose defers one of device.Decompositions, whose first view is a.
func (s *stream) decompose(primitive string, info *int, work func(), views ...device.View) {
	for _, v := range views {
		require(v.Empty() || v.Contiguous(), "%s: a view is not contiguous", primitive)
	}
	require(primitive == "Geqrf" || views[0].Rows == views[0].Cols, "%s: the matrix is not square", primitive)
	*info = math.MinInt32
	s.enqueue(primitive, work, views[0])
}

func (s *stream) Geqrf(a, tau device.View) {
	require(tau.Rows == min(a.Rows, a.Cols), "Geqrf: tau has the wrong length")
	s.decompose("Geqrf", new(int), func() { s.inner.Geqrf(a, tau) }, a, tau)
}

func (s *stream) Syevd(a, w device.View, vectors bool, info *int) {
	s.decompose("Syevd", info, func() { s.inner.Syevd(a, w, vectors, info) }, a, w)
}

func (s *stream) Syevdx(a, w, v device.View, first int, info *int) {
	require(w.Rows == a.Rows && first+v.Cols <= a.Rows, "Syevdx: w is too short, or the range too long")
	s.decompose("Syevdx", info, func() { s.inner.Syevdx(a, w, v, first, info) }, a, w, v)
}

func (s *stream) Gesvd(a, values, u, vh device.View, info *int) {
	s.decompose("Gesvd", info, func() { s.inner.Gesvd(a, values, u, vh, info) }, a, values, u, vh)
}

func (s *stream) Geev(a, w, v device.View, info *int) {
	s.decompose("Geev", info, func() { s.inner.Geev(a, w, v, info) }, a, w, v)
}

// FavorsProducts has the test device take a GPU's paths.
func (*stream) FavorsProducts() bool { return true }

// decompose defers one of device.BatchedDecompositions, whose q, v or u is left.
func (b batch) decompose(primitive string, work func(), a, left device.Matrix, hasRight bool, memory device.View) {
	m, n := a.Dims()
	_, leftCols := left.Dims()
	require(0 < min(m, n) && min(m, n) <= device.MaxBatchedDecompositionOrder, "%s: a member is empty or too large", primitive)
	require(memory.Rows == device.BatchedWorkLength(a.View.DType, m, n, leftCols, hasRight), "%s: work has the wrong length", primitive)
	b.s.enqueue(primitive, work, a.View, memory)
}

func (b batch) QR(q, r, a device.Matrix, work device.View) {
	b.decompose("Batched.QR", func() { b.inner.QR(q, r, a, work) }, a, q, false, work)
}

func (b batch) Eigh(w device.View, v, a device.Matrix, work device.View) {
	b.decompose("Batched.Eigh", func() { b.inner.Eigh(w, v, a, work) }, a, v, false, work)
}

func (b batch) SVD(u device.Matrix, values device.View, vh, a device.Matrix, work device.View) {
	m, n := a.Dims()
	require(m >= n, "Batched.SVD: a member is wide")
	b.decompose("Batched.SVD", func() { b.inner.SVD(u, values, vh, a, work) }, a, u, !vh.View.Empty(), work)
}
