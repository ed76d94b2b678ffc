package client

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/linalgd/linalgd/internal/array"
)

// DType is the type of an array's elements. Its String is the name of the Go type, such as "float32".
type DType = array.DType

// The dtypes.
const (
	Bool       = array.Bool
	Int8       = array.Int8
	Int16      = array.Int16
	Int32      = array.Int32
	Int64      = array.Int64
	Uint8      = array.Uint8
	Uint16     = array.Uint16
	Uint32     = array.Uint32
	Uint64     = array.Uint64
	Float32    = array.Float32
	Float64    = array.Float64
	Complex64  = array.Complex64
	Complex128 = array.Complex128
)

// Element is the Go type of each dtype. An int is the integer dtype of its size.
type Element interface{ bool | int | array.Element }

// Array is an array of any dtype and shape. To linear algebra, the axes before the last two are a batch.
type Array struct {
	DType DType
	Shape []int
	// Fortran is set if the first index runs fastest. Otherwise the last does, as in C and gonum, and in every output.
	Fortran bool
	// Data has the elements, little-endian.
	Data []byte
}

// NewArray makes an array that shares its memory with values, which are in C order. Without a shape, it is a vector.
func NewArray[T Element](values []T, shape ...int) Array {
	a, _ := vectorOf(reflect.ValueOf(values))
	if shape != nil {
		a.Shape = shape
	}
	return a
}

// vectorOf views a slice as a vector, if its elements have a dtype.
func vectorOf(slice reflect.Value) (_ Array, ok bool) {
	element := slice.Type().Elem()
	dtype, ok := dtypeOf(element)
	if !ok {
		return Array{}, false
	}
	data := unsafe.Slice((*byte)(slice.UnsafePointer()), slice.Len()*int(element.Size()))
	return Array{DType: dtype, Shape: []int{slice.Len()}, Data: data}, true
}

func dtypeOf(t reflect.Type) (_ DType, found bool) {
	if t.Kind() == reflect.Int {
		return array.DTypeOf(array.SignedKind, int(t.Size()))
	}
	return array.ParseDType(t.Kind().String())
}

// Values returns the elements in C order. T must be the array's dtype. They share its memory, unless it is in Fortran order.
func Values[T Element](a Array) ([]T, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	if want, _ := dtypeOf(reflect.TypeFor[T]()); a.DType != want {
		return nil, fmt.Errorf("the array is %s, not %s", a.spec(), want)
	}
	values := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.Data))), len(a.Data)/a.DType.Size())
	if !a.Fortran || len(a.Shape) < 2 || len(values) == 0 {
		return values, nil
	}
	ordered := make([]T, 0, len(values))
	for position := range a.spec().Positions(0) {
		ordered = append(ordered, values[position])
	}
	return ordered, nil
}

func (a Array) spec() array.Spec { return array.NewSpec(a.DType, a.Shape...).WithOrder(a.Fortran) }

func (a Array) check() error {
	switch {
	case a.DType < Bool || a.DType > Complex128:
		return errors.New("the array has no dtype: it may be an output that was not asked for")
	case slices.ContainsFunc(a.Shape, func(n int) bool { return n < 0 }) || a.spec().Bytes() != int64(len(a.Data)):
		return fmt.Errorf("the shape %v does not fit %d elements of %s", a.Shape, len(a.Data)/a.DType.Size(), a.DType)
	}
	return nil
}
