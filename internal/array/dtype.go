// Package array describes n-dimensional arrays as NumPy does: a dtype, a shape, strides and an offset. The same type
// serves for host memory and device memory.
package array

import (
	"fmt"
	"math"
	"slices"
)

// DType is an element type. The zero value is no type at all.
type DType int

// The dtypes. Linear algebra computes in the last four.
const (
	Bool DType = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	Complex64
	Complex128
)

// Kind is a family of dtypes. Its value is NumPy's letter for the family.
type Kind byte

// The kinds.
const (
	BoolKind     Kind = 'b'
	SignedKind   Kind = 'i'
	UnsignedKind Kind = 'u'
	FloatKind    Kind = 'f'
	ComplexKind  Kind = 'c'
)

// dtypes has all that is known of each dtype. It is only ever read.
var dtypes = [...]struct {
	name  string
	kind  Kind
	size  int
	cName string
	access
}{
	Bool:       {"bool", BoolKind, 1, "bool", boolAccess()},
	Int8:       {"int8", SignedKind, 1, "signed char", realAccess[int8]()},
	Int16:      {"int16", SignedKind, 2, "short", realAccess[int16]()},
	Int32:      {"int32", SignedKind, 4, "int", realAccess[int32]()},
	Int64:      {"int64", SignedKind, 8, "long long", realAccess[int64]()},
	Uint8:      {"uint8", UnsignedKind, 1, "unsigned char", realAccess[uint8]()},
	Uint16:     {"uint16", UnsignedKind, 2, "unsigned short", realAccess[uint16]()},
	Uint32:     {"uint32", UnsignedKind, 4, "unsigned int", realAccess[uint32]()},
	Uint64:     {"uint64", UnsignedKind, 8, "unsigned long long", realAccess[uint64]()},
	Float32:    {"float32", FloatKind, 4, "float", realAccess[float32]()},
	Float64:    {"float64", FloatKind, 8, "double", realAccess[float64]()},
	Complex64:  {"complex64", ComplexKind, 8, "Complex<float>", complexAccess[complex64]()},
	Complex128: {"complex128", ComplexKind, 16, "Complex<double>", complexAccess[complex128]()},
}

// DTypes lists every dtype.
func DTypes() (all []DType) {
	for d := Bool; d <= Complex128; d++ {
		all = append(all, d)
	}
	return all
}

// FloatTypes lists the four dtypes that linear algebra computes in.
func FloatTypes() []DType { return []DType{Float32, Float64, Complex64, Complex128} }

// ParseDType finds the dtype with a name such as "float64".
func ParseDType(name string) (_ DType, found bool) {
	for d := Bool; d <= Complex128; d++ {
		if d.String() == name {
			return d, true
		}
	}
	return 0, false
}

// DTypeOf finds the dtype of a kind whose elements have this many bytes.
func DTypeOf(kind Kind, size int) (_ DType, found bool) {
	for d := Bool; d <= Complex128; d++ {
		if d.Kind() == kind && d.Size() == size {
			return d, true
		}
	}
	return 0, false
}

// String is NumPy's name for the dtype.
func (d DType) String() string { return dtypes[d].name }

// MarshalText writes the name.
func (d DType) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a name.
func (d *DType) UnmarshalText(name []byte) error {
	var found bool
	if *d, found = ParseDType(string(name)); !found {
		return fmt.Errorf("%q is not a dtype", name)
	}
	return nil
}

// Kind is the dtype's family.
func (d DType) Kind() Kind { return dtypes[d].kind }

// Size is the bytes of one element.
func (d DType) Size() int { return dtypes[d].size }

// NPYCode is the dtype in the header of an npy file, without the byte order: "f8" for float64.
func (d DType) NPYCode() string { return fmt.Sprintf("%c%d", d.Kind(), d.Size()) }

// CName is the element type in CUDA C++.
func (d DType) CName() string { return dtypes[d].cName }

// IsFloat reports whether the dtype is one of FloatTypes.
func (d DType) IsFloat() bool { return d >= Float32 }

// IsComplex reports whether elements have an imaginary part.
func (d DType) IsComplex() bool { return d >= Complex64 }

// IsSingle reports whether the dtype is float32 or complex64.
func (d DType) IsSingle() bool { return d == Float32 || d == Complex64 }

// Real is the dtype of the real part of a floating type.
func (d DType) Real() DType {
	if d.IsSingle() {
		return Float32
	}
	return Float64
}

// Eps is the distance from 1 to the next number, as numpy.finfo gives it. Like the three methods that follow, it
// answers for float64 if the dtype is not a floating type.
func (d DType) Eps() float64 {
	if d.IsSingle() {
		return 0x1p-23
	}
	return 0x1p-52
}

// SmallestNormal is the smallest positive number that has full precision.
func (d DType) SmallestNormal() float64 {
	if d.IsSingle() {
		return 0x1p-126
	}
	return 0x1p-1022
}

// Max is the largest finite number.
func (d DType) Max() float64 {
	if d.IsSingle() {
		return math.MaxFloat32
	}
	return math.MaxFloat64
}

// Round is the nearest number of this precision.
func (d DType) Round(v complex128) complex128 {
	if d.IsSingle() {
		return complex128(complex64(v))
	}
	return v
}

// Overflows reports whether a finite value would round to an infinity in this dtype.
func (d DType) Overflows(x float64) bool {
	const roundsToInfinity = 0x1p128 - 0x1p103
	return d.IsSingle() && !math.IsInf(x, 0) && math.Abs(x) >= roundsToInfinity
}

// Promote is the dtype in which linear algebra combines these dtypes. That is NumPy's result_type, with bool and the
// integers taken as float64, as numpy.linalg takes them.
func Promote(types ...DType) DType {
	single, isComplex := true, false
	for _, d := range types {
		single, isComplex = single && d.IsSingle(), isComplex || d.IsComplex()
	}
	switch {
	case isComplex && single:
		return Complex64
	case isComplex:
		return Complex128
	case single:
		return Float32
	default:
		return Float64
	}
}

// CastsSafely is NumPy's can_cast: every value of d has its equal in to. By NumPy's convention that includes 64-bit integers in
// float64, though large ones are rounded.
func (d DType) CastsSafely(to DType) bool {
	switch {
	case d == to || d == Bool:
		return true
	case to.IsFloat():
		return (to.IsComplex() || !d.IsComplex()) && (!to.IsSingle() || d.IsSingle() || d.Size() <= 2)
	case d.IsFloat() || d.Kind() == SignedKind && to.Kind() != SignedKind:
		return false
	default:
		return d.Size() < to.Size()
	}
}

// ResultType is NumPy's result_type: the smallest dtype to which all of these cast safely.
func ResultType(types ...DType) DType {
	for _, to := range [...]DType{Bool, Int8, Uint8, Int16, Uint16, Int32, Uint32, Int64, Uint64, Float32, Float64, Complex64} {
		if !slices.ContainsFunc(types, func(d DType) bool { return !d.CastsSafely(to) }) {
			return to
		}
	}
	return Complex128
}
