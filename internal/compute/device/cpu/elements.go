package cpu

// Access to the entries of matrices from generic code.
//
// A type switch on each entry, as in array.Widen, is several times slower than memory. The functions here tell the four
// floating types apart by size and alignment instead. Those are constants in each instantiation, so no test is left at run time.

import (
	"math"
	"math/cmplx"
	"unsafe"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// isComplex relies on a complex number being aligned as its parts are.
func isComplex[T array.Float]() bool { return unsafe.Sizeof(T(0)) != unsafe.Alignof(T(0)) }

// load reads an entry as a complex128, which is exact.
func load[T array.Float](entry *T) complex128 {
	switch p := unsafe.Pointer(entry); {
	case unsafe.Sizeof(*entry) == 4:
		return complex(float64(*(*float32)(p)), 0)
	case unsafe.Sizeof(*entry) == 16:
		return *(*complex128)(p)
	case unsafe.Alignof(*entry) == 4:
		return complex128(*(*complex64)(p))
	default:
		return complex(*(*float64)(p), 0)
	}
}

// store rounds v into an entry. A real type drops the imaginary part.
func store[T array.Float](entry *T, v complex128) {
	switch p := unsafe.Pointer(entry); {
	case unsafe.Sizeof(*entry) == 4:
		*(*float32)(p) = float32(real(v))
	case unsafe.Sizeof(*entry) == 16:
		*(*complex128)(p) = v
	case unsafe.Alignof(*entry) == 4:
		*(*complex64)(p) = complex64(v)
	default:
		*(*float64)(p) = real(v)
	}
}

// conjugated is conjugateIf for an entry in its own type.
func conjugated[T array.Float](v T, conjugate bool) T {
	if unsafe.Sizeof(v) == unsafe.Alignof(v) || !conjugate {
		return v
	}
	w := v // so that v can stay in a register
	if p := unsafe.Pointer(&w); unsafe.Sizeof(v) == 8 {
		(*[2]float32)(p)[1] *= -1
	} else {
		(*[2]float64)(p)[1] *= -1
	}
	return w
}

func conjugateIf(conjugate bool, v complex128) complex128 {
	if conjugate {
		return complex(real(v), -imag(v))
	}
	return v
}

// abs1 is |re| + |im|, as LAPACK's cabs1.
func abs1(v complex128) float64 { return math.Abs(real(v)) + math.Abs(imag(v)) }

// magnitudeBits is the bits of |x|. They are in the same order as the magnitudes, with NaN last, and the maximum of two
// integers is several times cheaper than that of two floats.
func magnitudeBits(x float64) uint64 { return math.Float64bits(x) &^ (1 << 63) }

// magnitude is cmplx.Abs, but faster where the squares neither overflow nor underflow.
func magnitude(v complex128) float64 {
	if imag(v) == 0 {
		return math.Abs(real(v))
	}
	if square := real(v)*real(v) + imag(v)*imag(v); isModerate(square) {
		return math.Sqrt(square)
	}
	return cmplx.Abs(v)
}

// isModerate reports whether a sum of squares is clear of overflow and underflow.
func isModerate(square float64) bool { return square > 0x1p-900 && square <= math.MaxFloat64 }

// scaled multiplies part by part when it can: a complex product would turn (Inf, 0) into (Inf, NaN).
func scaled(by, v complex128) complex128 {
	if imag(by) == 0 {
		return complex(real(by)*real(v), real(by)*imag(v))
	}
	return by * v
}

// strided is the matrices of a group (consecutive members of a batch) as one slice. Entry (i, j) of the group's member m is
// data[m*batchStride + i*rowStride + j*colStride].
type strided[T array.Element] struct {
	data                              []T
	rowStride, colStride, batchStride int
	// conjugate is set if each entry is to be conjugated once it is read.
	conjugate bool
}

// stridedOf takes a group's members of a matrix. It panics if they do not lie within their buffer.
func stridedOf[T array.Element](m device.Matrix, g group) strided[T] {
	v := m.View
	s := strided[T]{array.Elements[T](bytesOf(v.Member(g.first))), 1, v.Stride, v.BatchStride, m.Conjugated()}
	if !v.Empty() {
		_ = s.data[(g.count-1)*v.BatchStride+(v.Cols-1)*v.Stride+v.Rows-1]
	}
	if m.Transposed() {
		s.rowStride, s.colStride = s.colStride, s.rowStride
	}
	return s
}

// offsetBy is the entry n places after p. It has no bounds check, which in the loops over a tiny matrix would cost as much as
// the arithmetic. So it is only for an entry of a matrix that stridedOf has checked, and never for an index that was read
// from memory, such as a pivot.
func offsetBy[T any](p *T, n int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), uintptr(n)*unsafe.Sizeof(*p)))
}

func (t typed[T]) matrix(m device.Matrix) strided[T] { return stridedOf[T](m, t.group) }

// view is matrix for a plain view, in which rowStride is 1.
func (t typed[T]) view(v device.View) strided[T] { return t.matrix(v.Matrix()) }

// band is a part of a matrix that has no gap in any column: its rows in column j are those from j+top up to j+bottom.
type band struct{ top, bottom int }

// bandOf takes any part but the two strict triangles together.
func bandOf(part device.Part) band {
	b := band{1, 0}
	if part&device.Diagonal != 0 {
		b = band{0, 1}
	}
	if part&device.StrictUpper != 0 {
		b.top = math.MinInt / 2
	}
	if part&device.StrictLower != 0 {
		b.bottom = math.MaxInt / 2
	}
	return b
}

// bandsOf takes any part.
func bandsOf(part device.Part) []band {
	if part == device.StrictLower|device.StrictUpper {
		return []band{bandOf(device.StrictLower), bandOf(device.StrictUpper)}
	}
	return []band{bandOf(part)}
}

// clip narrows a range of the rows of column j to the band. If nothing is left, from may exceed to.
func (b band) clip(j, from, to int) (int, int) { return max(from, j+b.top), min(to, j+b.bottom) }
