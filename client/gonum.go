package client

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/internal/array"
)

// gonumLayout describes one of gonum's matrices where it lies. Only a type that does not keep its rows in memory is copied.
func gonumLayout(value any) (_ layout, ok bool) {
	switch m := value.(type) {
	case *mat.Dense:
		raw := m.RawMatrix()
		return stridedLayout(raw.Data, raw.Rows, raw.Cols, raw.Stride), true
	case *mat.CDense:
		raw := m.RawCMatrix()
		return stridedLayout(raw.Data, raw.Rows, raw.Cols, raw.Stride), true
	case *mat.VecDense:
		raw := m.RawVector()
		l := stridedLayout(raw.Data, raw.N, 1, raw.Inc).compact()
		l.Shape = l.Shape[:1]
		return l, true
	case *mat.SymDense:
		raw := m.RawSymmetric()
		l := stridedLayout(raw.Data, raw.N, raw.N, raw.Stride)
		l.Triangle, l.symmetric = array.Upper, true
		return l, true
	case *mat.TriDense:
		raw := m.RawTriangular()
		l := stridedLayout(raw.Data, raw.N, raw.N, raw.Stride)
		if _, kind := m.Triangle(); kind == mat.Upper {
			l.Triangle = array.Upper
		} else {
			l.Triangle = array.Lower
		}
		return l, true
	case mat.Untransposer:
		l, _ := gonumLayout(m.Untranspose())
		return l.transposed(), true
	case mat.CTranspose:
		l, _ := gonumLayout(m.CMatrix)
		return l.transposed(), true
	case mat.Matrix:
		return gonumLayout(mat.DenseCopyOf(m))
	case mat.CMatrix:
		rows, cols := m.Dims()
		dense := mat.NewCDense(rows, cols, nil)
		dense.Copy(m)
		return gonumLayout(dense)
	}
	return layout{}, false
}

func stridedLayout[T Element](data []T, rows, cols, stride int) layout {
	a := NewArray(data)
	gap := int64((stride - cols) * a.DType.Size())
	return layout{Packing: array.Packing{Spec: array.NewSpec(a.DType, rows, cols)}, data: a.Data, gap: gap}
}

// matrixValues gives the rows, columns and elements of an array of at most two axes, converted if T is not its dtype.
func matrixValues[T float64 | complex128](a Array) (rows, cols int, values []T, err error) {
	if err := a.check(); err != nil {
		return 0, 0, nil, err
	}
	source, want := array.Array{Spec: a.spec(), Data: a.Data}, NewArray(values).DType
	if len(a.Shape) > 2 || len(a.Data) == 0 || a.DType.IsComplex() && !want.IsComplex() {
		return 0, 0, nil, fmt.Errorf("the array is %s, which a gonum matrix of %s cannot hold", source.Spec, want)
	}
	rows, cols = source.Dims()
	if a.DType == want {
		values, err = Values[T](a)
		return rows, cols, values, err
	}
	values = make([]T, 0, source.Len())
	for position := range source.Positions(0) {
		values = append(values, array.Narrow[T](source.At(position)))
	}
	return rows, cols, values, nil
}

// Dense gives a real array as a matrix. A vector is one column, and a scalar is 1×1. Like the methods below, it shares the array's
// memory if the dtype and the order allow, and otherwise converts. gonum has no empty matrices, so an empty array is an error.
func (a Array) Dense() (*mat.Dense, error) {
	rows, cols, values, err := matrixValues[float64](a)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(rows, cols, values), nil
}

// CDense gives an array as a complex matrix.
func (a Array) CDense() (*mat.CDense, error) {
	rows, cols, values, err := matrixValues[complex128](a)
	if err != nil {
		return nil, err
	}
	return mat.NewCDense(rows, cols, values), nil
}

// VecDense gives a real vector, or a matrix of one row or column, as a vector.
func (a Array) VecDense() (*mat.VecDense, error) {
	rows, cols, values, err := matrixValues[float64](a)
	if err != nil {
		return nil, err
	} else if rows != 1 && cols != 1 {
		return nil, fmt.Errorf("the array is %s, not a vector", a.spec())
	}
	return mat.NewVecDense(len(values), values), nil
}

// TriDense gives one triangle of a real square matrix.
func (a Array) TriDense(kind mat.TriKind) (*mat.TriDense, error) {
	n, values, err := a.square()
	if err != nil {
		return nil, err
	}
	return mat.NewTriDense(n, kind, values), nil
}

// SymDense gives the symmetric matrix that has the upper triangle of a real square one.
func (a Array) SymDense() (*mat.SymDense, error) {
	n, values, err := a.square()
	if err != nil {
		return nil, err
	}
	return mat.NewSymDense(n, values), nil
}

func (a Array) square() (n int, values []float64, err error) {
	rows, cols, values, err := matrixValues[float64](a)
	if err == nil && rows != cols {
		err = fmt.Errorf("the array is %s, not square", a.spec())
	}
	return rows, values, err
}
