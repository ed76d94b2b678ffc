package cpu

import (
	"gonum.org/v1/gonum/blas"
	gonumlapack "gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// gonumLAPACK implements lapack for the real types. gonum is row-major, so it sees each view as its transpose.
type gonumLAPACK struct{ gonum.Implementation }

// inDouble gives a view's entries in gonum's only precision, and a function that stores them back.
func inDouble(v device.View) (entries []float64, storeBack func()) {
	if v.DType != array.Float32 {
		return array.Elements[float64](contents(v).Data), func() {}
	}
	singles := array.Elements[float32](contents(v).Data)
	entries = make([]float64, len(singles))
	for i, single := range singles {
		entries[i] = float64(single)
	}
	return entries, func() {
		for i := range singles {
			singles[i] = float32(entries[i])
		}
	}
}

// withWorkspace calls a routine once to ask how much workspace it wants, and again with that much. info is 1 unless that is ok.
func withWorkspace(routine func(work []float64, length int) (ok bool)) (info int) {
	wanted := []float64{0}
	routine(wanted, -1)
	if length := max(1, int(wanted[0])); !routine(make([]float64, length), length) {
		return 1
	}
	return 0
}

func transposeSquare(entries []float64, n int) {
	for i := range n {
		for j := range i {
			entries[i*n+j], entries[j*n+i] = entries[j*n+i], entries[i*n+j]
		}
	}
}

// geqrf is the LQ factorization of the transpose.
func (g gonumLAPACK) geqrf(a, tau device.View) error {
	entries, storeEntries := inDouble(a)
	defer storeEntries()
	scalars, storeScalars := inDouble(tau)
	defer storeScalars()
	withWorkspace(func(work []float64, length int) bool {
		g.Dgelqf(a.Cols, a.Rows, entries, a.Rows, scalars, work, length)
		return true
	})
	return nil
}

func (g gonumLAPACK) orgqr(a, tau device.View) error {
	entries, storeEntries := inDouble(a)
	defer storeEntries()
	scalars, _ := inDouble(tau)
	withWorkspace(func(work []float64, length int) bool {
		g.Dorglq(a.Cols, a.Rows, len(scalars), entries, a.Rows, scalars, work, length)
		return true
	})
	return nil
}

// syevd does not call Dsyev, whose routine for the values alone panics on a block that is very large or very small.
func (g gonumLAPACK) syevd(a, w device.View, vectors bool) (int, error) {
	entries, storeEntries := inDouble(a)
	defer storeEntries()
	values, storeValues := inDouble(w)
	defer storeValues()
	n, job := a.Rows, gonumlapack.EVCompNone
	beside, tau, work := make([]float64, n-1), make([]float64, n-1), make([]float64, 64*n)
	g.Dsytrd(blas.Upper, n, entries, n, values, beside, tau, work, len(work))
	if vectors {
		job = gonumlapack.EVOrig
		g.Dorgtr(blas.Upper, n, entries, n, tau, work, len(work))
		defer transposeSquare(entries, n)
	}
	if !g.Dsteqr(job, n, values, beside, entries, n, work) {
		return 1, nil
	}
	return 0, nil
}

// syevdx finds every eigenpair, since gonum has no routine for a few.
func (g gonumLAPACK) syevdx(a, w, v device.View, first int) (int, error) {
	info, err := g.syevd(a, w, true)
	copy(contents(w).Data, contents(w.Slice(first, 0, v.Cols, 1)).Data)
	copy(contents(v).Data, contents(a.Slice(0, first, a.Rows, v.Cols)).Data)
	return info, err
}

// gesvd factors the transpose, in which the left and the right vectors change places.
func (g gonumLAPACK) gesvd(a, s, u, vh device.View) (int, error) {
	entries, _ := inDouble(a)
	values, storeValues := inDouble(s)
	defer storeValues()
	left, storeLeft := inDouble(u)
	defer storeLeft()
	right, storeRight := inDouble(vh)
	defer storeRight()
	job := gonumlapack.SVDStore
	if u.Empty() {
		job = gonumlapack.SVDNone
	} else if u.Cols > a.Cols {
		job = gonumlapack.SVDAll
	}
	return withWorkspace(func(work []float64, length int) bool {
		return g.Dgesvd(job, job, a.Cols, a.Rows, entries, a.Rows, values, right, a.Cols, left, a.Rows, work, length)
	}), nil
}

func (g gonumLAPACK) geev(a, w, v device.View) (int, error) {
	n := a.Rows
	entries, _ := inDouble(a)
	transposeSquare(entries, n)
	vectors, storeVectors := inDouble(v)
	defer storeVectors()
	job := gonumlapack.RightEVNone
	if !v.Empty() {
		job = gonumlapack.RightEVCompute
		defer transposeSquare(vectors, n)
	}
	parts := make([]float64, 2*n)
	defer interleave(w, parts)
	return withWorkspace(func(work []float64, length int) bool {
		return g.Dgeev(gonumlapack.LeftEVNone, job, n, entries, n, parts[:n], parts[n:], nil, 1, vectors, n, work, length) == 0
	}), nil
}
