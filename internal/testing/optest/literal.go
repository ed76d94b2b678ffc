package optest

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
)

// Literal is a small array written as text. Its entries are numbers such as 2, -0.5, 1+2i, NaN and Inf.
//
//	"1 2; 3 4"              a matrix, row by row; "1" is 1×1
//	"1, 2"                  a vector; "1," has one entry
//	"=1"                    a scalar
//	"2x0"                   zeros of that shape
//	"1 0; 0 1 | 1 2; 3 4"   a batch of any of those
type Literal string

// Literals is the operands or the outputs of a call.
type Literals []Literal

// parse gives the shape, and the entries in C order.
func (l Literal) parse() (shape []int, entries []complex128) {
	text := strings.TrimSpace(string(l))
	switch {
	case strings.Contains(text, "|"):
		members := strings.Split(text, "|")
		for _, member := range members {
			memberShape, more := Literal(member).parse()
			shape, entries = append([]int{len(members)}, memberShape...), append(entries, more...)
		}
		return shape, entries
	case strings.Contains(text, "x"):
		for length := range strings.SplitSeq(text, "x") {
			shape = append(shape, int(real(parseNumber(length))))
		}
		return shape, make([]complex128, array.Spec{Shape: shape}.Len())
	}
	for _, number := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("=,; ", r) }) {
		entries = append(entries, parseNumber(number))
	}
	switch rows := strings.Count(text, ";") + 1; {
	case strings.HasPrefix(text, "="):
		return nil, entries
	case strings.Contains(text, ","):
		return []int{len(entries)}, entries
	case len(entries)%rows != 0:
		panic(fmt.Sprintf("the rows of %q differ in length", text))
	default:
		return []int{rows, len(entries) / rows}, entries
	}
}

func parseNumber(text string) complex128 {
	v, err := strconv.ParseComplex(text, 128)
	if err != nil {
		panic(err)
	}
	return v
}

// Array makes the array, in Fortran order or else in C order.
func (l Literal) Array(dtype array.DType, fortran bool) array.Array {
	shape, entries := l.parse()
	return NewArray(array.NewSpec(dtype, shape...).WithOrder(fortran), func(i int) complex128 { return entries[i] })
}

// Matches compares the shape and the entries exactly, except that a NaN matches a NaN.
func (l Literal) Matches(got array.Array) bool {
	shape, entries := l.parse()
	return slices.Equal(shape, got.Shape) && slices.EqualFunc(Entries(got), entries, func(g, want complex128) bool {
		return g == want || cmplx.IsNaN(want) && math.IsNaN(real(g))
	})
}

// NewArray makes a dense array. entry gives entry number i, counting in C order whatever the order of the spec.
func NewArray(spec array.Spec, entry func(i int) complex128) array.Array {
	a, i := array.NewArray(spec), 0
	for position := range spec.Positions(0) {
		a.Set(position, entry(i))
		i++
	}
	return a
}

// Entries lists an array's entries in C order.
func Entries(a array.Array) []complex128 {
	entries := make([]complex128, 0, a.Len())
	for position := range a.Positions(0) {
		entries = append(entries, a.At(position))
	}
	return entries
}

// Layout is a dtype with an order.
type Layout struct {
	DType   array.DType
	Fortran bool
}

// Layouts lists the given dtypes in both orders. With none given, it takes each floating dtype that can hold the operands.
func Layouts(dtypes []array.DType, operands Literals) (layouts []Layout) {
	if dtypes == nil {
		dtypes = array.FloatTypes()
		if slices.ContainsFunc(operands, func(l Literal) bool { return strings.Contains(string(l), "i") }) {
			dtypes = []array.DType{array.Complex64, array.Complex128}
		}
	}
	for _, dtype := range dtypes {
		layouts = append(layouts, Layout{dtype, false}, Layout{dtype, true})
	}
	return layouts
}

// Arrays makes the operands in this layout.
func (l Layout) Arrays(operands Literals) (arrays []array.Array) {
	for _, operand := range operands {
		arrays = append(arrays, operand.Array(l.DType, l.Fortran))
	}
	return arrays
}
