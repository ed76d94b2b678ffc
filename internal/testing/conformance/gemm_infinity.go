package conformance

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file tests that gemm adds beta·c without multiplying by 1 + 0i, which would turn Inf + 5i into Inf + NaN·i.

// testInfInComplexC wants a·b + c to keep the imaginary part of an entry of c whose real part is Inf, on every path of gemm.
func testInfInComplexC(t *testing.T, b Backend) {
	type product struct {
		path   string
		stream *optest.Runner
		batch  []int
		m, n   int
	}
	products := []product{
		{"whole", b.open(t), nil, 30, 20}, {"batch", b.open(t), []int{3}, 30, 20}, {"tiles", b.openTiled(t, 1), nil, 30, 20},
	}
	if !Quick() {
		products = append(products, product{"two panels", b.open(t), nil, 4200, 4000})
	}
	for _, p := range products {
		oldC := func(at int) complex128 {
			if at%997 == 1 {
				return complex(math.Inf(1), 5)
			}
			return complex(float64(at%7), 1)
		}
		spec := func(rows, cols int) array.Spec { return array.NewSpec(array.Complex64, append(p.batch, rows, cols)...) }
		column := optest.NewArray(spec(p.m, 1), func(at int) complex128 { return complex(float64(at%p.m), 1) })
		row := optest.NewArray(array.NewSpec(array.Complex64, 1, p.n), func(at int) complex128 { return complex(float64(at%5), 0) })
		got := p.stream.MustCall("gemm", column, row, optest.NewArray(spec(p.m, p.n), oldC)).Outputs[0]
		for at := range got.Len() {
			if want := column.At(at/p.n)*row.At(at%p.n) + oldC(at); got.At(at) != want {
				t.Fatalf("%s: entry %d is %v, want %v", p.path, at, got.At(at), want)
			}
		}
	}
}
