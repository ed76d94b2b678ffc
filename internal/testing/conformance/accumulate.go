package conformance

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
)

// filled is an array whose entry at each place in C order is given by a function.
func filled(entry func(at int) complex128, shape ...int) array.Array {
	a := array.NewArray(array.NewSpec(array.Complex64, shape...))
	for at := range a.Len() {
		a.Set(at, entry(at))
	}
	return a
}

// testInfInComplexC wants a·b + c to keep the imaginary part of an entry of c whose real part is Inf, on every path of gemm.
func testInfInComplexC(t *testing.T, b Backend) {
	type product struct {
		path    string
		stream  *metered
		members []int
		m, n    int
	}
	products := []product{
		{"whole", b.open(t), nil, 30, 20}, {"batch", b.open(t), []int{3}, 30, 20}, {"tiles", b.streaming(t, 1), nil, 30, 20},
	}
	if !Quick() {
		products = append(products, product{"two panels", b.open(t), nil, 4200, 4000})
	}
	for _, p := range products {
		old := func(at int) complex128 {
			if at%997 == 1 {
				return complex(math.Inf(1), 5)
			}
			return complex(float64(at%7), 1)
		}
		column := filled(func(at int) complex128 { return complex(float64(at%p.m), 1) }, append(p.members, p.m, 1)...)
		row := filled(func(at int) complex128 { return complex(float64(at%5), 0) }, 1, p.n)
		got := p.stream.must("gemm", column, row, filled(old, append(p.members, p.m, p.n)...)).outputs[0]
		for at := range got.Len() {
			if want := column.At(at/p.n)*row.At(at%p.n) + old(at); got.At(at) != want {
				t.Fatalf("%s: entry %d is %v, want %v", p.path, at, got.At(at), want)
			}
		}
	}
}
