package check

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
)

// Factor is a matrix in a product, as a sum of terms.
type Factor []device.Term

// Product is its factors multiplied together.
type Product []Factor

// Of is the product of whole matrices.
func Of(matrices ...device.Matrix) (p Product) {
	for _, m := range matrices {
		p = append(p, Factor{Matrix(m)})
	}
	return p
}

// Diagonal is the square matrix that has a contiguous vector on its diagonal.
func Diagonal(vector device.View) Product {
	n := vector.Rows * vector.Cols
	vector.Rows, vector.Cols, vector.Stride = n, n, 0
	return Product{{{Matrix: vector.Matrix().T(), Part: device.Diagonal, Scale: 1}}}
}

// Identity is scale·I, with as many columns as m. It borrows m's view, and reads none of it.
func Identity(m device.Matrix, scale float64) Product {
	_, m.View.Rows = m.Dims()
	identity := Diagonal(m.View.Slice(0, 0, m.View.Rows, 1))
	identity[0][0].Part, identity[0][0].Shift = 0, complex(scale, 0)
	return identity
}

// Times is the product of p and others, in that order.
func (p Product) Times(others ...Product) Product {
	return slices.Concat(append([]Product{p}, others...)...)
}

// Scaled is a multiple of p.
func (p Product) Scaled(scale float64) Product {
	first := slices.Clone(p[0])
	for i := range first {
		first[i].Scale *= complex(scale, 0)
	}
	return Product{first}.Times(p[1:])
}
