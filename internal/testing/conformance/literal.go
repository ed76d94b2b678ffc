package conformance

import (
	"math"
	"math/cmplx"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

// literal is an array written as "1 2; 3 4" (a matrix), "1, 2" (a vector), "=1" (a scalar) or "2x0" (zeros).
type literal string

func (l literal) values() (reference.Dense, []int) {
	text := string(l)
	if rows, cols, ok := strings.Cut(text, "x"); ok {
		m, n := int(real(number(rows))), int(real(number(cols)))
		return reference.Build(m, n, func(int, int) complex128 { return 0 }), []int{m, n}
	}
	lines := strings.FieldsFunc(strings.TrimPrefix(text, "="), func(r rune) bool { return r == ';' || r == ',' })
	d := reference.Build(len(lines), len(strings.Fields(lines[0])), func(i, j int) complex128 { return number(strings.Fields(lines[i])[j]) })
	switch {
	case strings.HasPrefix(text, "="):
		return d, []int{}
	case strings.Contains(text, ","):
		return d, []int{d.Rows}
	default:
		return d, []int{d.Rows, d.Cols}
	}
}

func number(text string) complex128 {
	v, err := strconv.ParseComplex(text, 128)
	if err != nil {
		panic(err)
	}
	return v
}

func (l literal) array(dtype array.DType, fortran bool) array.Array {
	d, shape := l.values()
	a := d.Array(dtype, fortran)
	a.Spec = array.NewSpec(a.DType, shape...).WithOrder(a.IsFortran())
	return a
}

// matches compares exactly, except that a NaN matches a NaN.
func (l literal) matches(got array.Array) bool {
	want, shape := l.values()
	return slices.Equal(shape, got.Shape) && slices.EqualFunc(reference.FromArray(got).Data, want.Data, func(g, w complex128) bool {
		return g == w || cmplx.IsNaN(w) && math.IsNaN(real(g))
	})
}

// layout is a dtype with an order.
type layout struct {
	dtype   array.DType
	fortran bool
}

// layouts lists the given dtypes, or else all that can hold the operands, in both orders.
func layouts(only []array.DType, operands []literal) (all []layout) {
	needsComplex := slices.ContainsFunc(operands, func(l literal) bool { return strings.Contains(string(l), "i") })
	for _, dtype := range array.FloatTypes() {
		if (only == nil || slices.Contains(only, dtype)) && (dtype.IsComplex() || !needsComplex) {
			all = append(all, layout{dtype, false}, layout{dtype, true})
		}
	}
	return all
}

func (l layout) arrays(operands []literal) (arrays []array.Array) {
	for _, operand := range operands {
		arrays = append(arrays, operand.array(l.dtype, l.fortran))
	}
	return arrays
}
