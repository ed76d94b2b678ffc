package cpu

// The primitives of device.Decompositions. Each is one lapackCall, which runs here if it is short, and otherwise in a process
// of its own, since LAPACK cannot be cancelled.

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// lapack is the routines of OpenBLAS, or else of gonum. They take contiguous views, with the meanings that device.Decompositions
// gives them, except that gesvd takes any matrix that is not wide.
type lapack interface {
	geqrf(a, tau device.View) error
	// orgqr turns what geqrf left in the first columns of a into the first a.Cols columns of Q.
	orgqr(a, tau device.View) error
	syevd(a, w device.View, vectors bool) (info int, err error)
	syevdx(a, w, v device.View, first int) (info int, err error)
	gesvd(a, s, u, vh device.View) (info int, err error)
	geev(a, w, v device.View) (info int, err error)
}

func (s *stream) hasOpenLAPACK() bool { return s.openBLAS != nil && s.openBLAS.HasLAPACK }

// lapackFor fails the stream, and returns nil, if no library has the dtype.
func (s *stream) lapackFor(dtype array.DType) lapack {
	switch {
	case s.failed():
		return nil
	case s.hasOpenLAPACK():
		return newOpenLAPACK(s.openBLAS, dtype)
	case !dtype.IsComplex():
		return gonumLAPACK{}
	}
	s.err = problem.New(problem.NotInstalled, "on the CPU, decomposing a %s matrix needs OpenBLAS with LAPACK, which is not loaded", dtype).
		WithHint("Install Debian's libopenblas0 or conda-forge's libopenblas, or run `make openblas`, and restart the server " +
			"without --openblas off.")
	return nil
}

// lapackCall is a call of one routine.
type lapackCall struct {
	Routine string
	// Views are the arguments. The first is a, which is the only one that is read.
	Views   []device.View
	Vectors bool
	First   int
}

func (c lapackCall) run(library lapack) (info int, err error) {
	switch v := c.Views; c.Routine {
	case "geqrf":
		return 0, library.geqrf(v[0], v[1])
	case "syevd":
		return library.syevd(v[0], v[1], c.Vectors)
	case "syevdx":
		return library.syevdx(v[0], v[1], v[2], c.First)
	case "gesvd":
		return library.gesvd(v[0], v[1], v[2], v[3])
	default:
		return library.geev(v[0], v[1], v[2])
	}
}

// A call of more than this many real operations takes about a second, and gets a process of its own.
const maxOpenBLASFlops, maxGonumFlops = 3e10, 1e9

// decompose makes a call that takes about cost·m·n·min(m, n) operations, and reads a part of a.
func (s *stream) decompose(c lapackCall, cost float64, read device.Part) (info int) {
	a := c.Views[0]
	if a.Empty() {
		return 0
	}
	library := s.lapackFor(a.DType)
	if library == nil {
		return 0
	}
	if !s.isFinite(a, read) {
		// Only a fault can have caused this, and the check will report it.
		for _, v := range c.Views {
			s.Fill(v, device.Full, math.NaN())
		}
		return 0
	}
	flops, limit := cost*float64(a.Rows)*float64(a.Cols)*float64(min(a.Rows, a.Cols)), maxGonumFlops
	if a.DType.IsComplex() {
		flops *= 4
	}
	if s.hasOpenLAPACK() {
		limit = maxOpenBLASFlops
	}
	if flops > limit && s.lapackCommand != nil {
		info, s.err = callInProcess(s.ctx, s.lapackCommand, c)
	} else {
		info, s.err = c.run(library)
	}
	return info
}

// isFinite keeps NaN and Inf from the iterations, which may refuse them as a bad argument, or never end.
func (s *stream) isFinite(a device.View, part device.Part) bool {
	var scan device.ScanResult
	if part != 0 {
		s.Scan(a.Matrix(), part, &scan)
	}
	return !scan.NonFinite.Found
}

func (s *stream) Geqrf(a, tau device.View) {
	s.decompose(lapackCall{Routine: "geqrf", Views: []device.View{a, tau}}, 4, 0)
}

func (s *stream) Syevd(a, w device.View, vectors bool, info *int) {
	*info = s.decompose(lapackCall{Routine: "syevd", Views: []device.View{a, w}, Vectors: vectors}, 6, device.Lower)
}

func (s *stream) Syevdx(a, w, v device.View, first int, info *int) {
	*info = s.decompose(lapackCall{Routine: "syevdx", Views: []device.View{a, w, v}, First: first}, 6, device.Lower)
}

func (s *stream) Gesvd(a, values, u, vh device.View, info *int) {
	*info = s.decompose(lapackCall{Routine: "gesvd", Views: []device.View{a, values, u, vh}}, 20, device.Full)
}

func (s *stream) Geev(a, w, v device.View, info *int) {
	*info = s.decompose(lapackCall{Routine: "geev", Views: []device.View{a, w, v}}, 25, device.Full)
}

func (*stream) FavorsProducts() bool { return false }

// The batched primitives take one member after another through the same routines. A member's copies are on the Go heap.

// temporary is a new matrix that needs no Free.
func temporary(dtype array.DType, rows, cols int) device.View {
	return device.NewView(&buffer{make([]byte, array.Bytes(dtype, rows, cols))}, dtype, rows, cols)
}

// forEachMember calls work for each member of a, having copied it to the first columns of the view that it is given.
func (b batch) forEachMember(a device.Matrix, cols int, work func(library lapack, i int, copied device.View) error) {
	library := b.s.lapackFor(a.View.DType)
	rows, width := a.Dims()
	copied := temporary(a.View.DType, rows, max(cols, width))
	for i := 0; i < b.count && !b.s.failed(); i++ {
		b.s.Geam(copied.Slice(0, 0, rows, width), 1, a.Member(i), 0, device.Matrix{})
		b.s.err = work(library, i, copied)
	}
}

// setMember copies the top left corner of src to member i of dst.
func (s *stream) setMember(dst device.Matrix, i int, src device.View) {
	rows, cols := dst.Dims()
	s.Geam(dst.View.Member(i), 1, src.Slice(0, 0, rows, cols).Matrix().Apply(dst.Trans), 0, device.Matrix{})
}

// iterate runs a routine that sets values, which become NaN if the part of a that it reads is not finite, or if it does not converge.
func (s *stream) iterate(a device.View, read device.Part, values device.View, routine func() (int, error)) (err error) {
	info := 1
	if s.isFinite(a, read) {
		info, err = routine()
	}
	if info != 0 {
		s.Fill(values, device.Full, math.NaN())
	}
	return err
}

func (b batch) QR(q, r, a device.Matrix, _ device.View) {
	m, n := a.Dims()
	_, qCols := q.Dims()
	tau := temporary(a.View.DType, min(m, n), 1)
	b.forEachMember(a, qCols, func(library lapack, i int, copied device.View) error {
		err := library.geqrf(copied.Slice(0, 0, m, n), tau)
		b.s.setMember(r, i, copied)
		b.s.Fill(r.View.Member(i), r.PartOfView(device.StrictLower), 0)
		if err == nil && qCols > 0 {
			err = library.orgqr(copied.Slice(0, 0, m, qCols), tau)
			b.s.setMember(q, i, copied)
		}
		return err
	})
}

func (b batch) Eigh(w device.View, v, a device.Matrix, _ device.View) {
	b.forEachMember(a, 0, func(library lapack, i int, copied device.View) error {
		err := b.s.iterate(copied, device.Lower, w.Member(i), func() (int, error) {
			return library.syevd(copied, w.Member(i), !v.View.Empty())
		})
		b.s.setMember(v, i, copied)
		return err
	})
}

func (b batch) SVD(u device.Matrix, values device.View, vh, a device.Matrix, _ device.View) {
	m, uCols := u.Dims()
	left, right := temporary(a.View.DType, m, uCols), temporary(a.View.DType, vh.View.Rows, vh.View.Cols)
	b.forEachMember(a, 0, func(library lapack, i int, copied device.View) error {
		err := b.s.iterate(copied, device.Full, values.Member(i), func() (int, error) {
			return library.gesvd(copied, values.Member(i), left, right)
		})
		b.s.setMember(u, i, left)
		b.s.setMember(vh, i, right)
		return err
	})
}
