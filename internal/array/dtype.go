// Package array describes arrays in host memory: element type, shape, order and size.
package array

import "math"

// DType is an element type, named as NumPy names it.
type DType string

// The four compute types, and the type of pivots.
const (
	Float32    DType = "float32"
	Float64    DType = "float64"
	Complex64  DType = "complex64"
	Complex128 DType = "complex128"
	Int32      DType = "int32"
)

// FloatTypes lists the types that operations work in.
func FloatTypes() []DType { return []DType{Float32, Float64, Complex64, Complex128} }

// Size is the bytes of one element.
func (d DType) Size() int {
	switch d {
	case Float32, Int32:
		return 4
	case Complex128:
		return 16
	default:
		return 8
	}
}

// IsComplex reports whether elements have an imaginary part.
func (d DType) IsComplex() bool { return d == Complex64 || d == Complex128 }

// IsSingle reports whether elements have single precision.
func (d DType) IsSingle() bool { return d == Float32 || d == Complex64 }

// Eps is the distance from 1 to the next number, as numpy.finfo gives it.
func (d DType) Eps() float64 {
	if d.IsSingle() {
		return 0x1p-23
	}
	return 0x1p-52
}

// SmallestNormal is the smallest normal number.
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

// Overflows reports whether a finite value would round to an infinity in this type.
func (d DType) Overflows(x float64) bool {
	const roundsToInfinity = 0x1p128 - 0x1p103
	return d.IsSingle() && !math.IsInf(x, 0) && math.Abs(x) >= roundsToInfinity
}

// Promote is NumPy's result_type, with integers taken as float64.
func Promote(types ...DType) DType {
	single, isComplex := true, false
	for _, d := range types {
		single = single && d.IsSingle()
		isComplex = isComplex || d.IsComplex()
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
