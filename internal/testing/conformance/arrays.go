package conformance

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file has the arrays that tests in several files use.

type literals = optest.Literals

// float64s is a literal as float64 in C order.
func float64s(l optest.Literal) array.Array { return l.Array(array.Float64, false) }

func scaledIdentity(dtype array.DType, n int, scale float64) array.Array {
	a := array.NewArray(array.NewSpec(dtype, n, n))
	for i := range n {
		a.Set(i*(n+1), complex(scale, 0))
	}
	return a
}

// gaussian is a random complex matrix, whose column j has a standard deviation of scale(j).
func gaussian(rows, cols int, scale func(j int) float64) reference.Dense {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	return reference.Build(rows, cols, func(_, j int) complex128 {
		return complex(scale(j)*random.NormFloat64(), scale(j)*random.NormFloat64())
	})
}

func unscaled(int) float64 { return 1 }

// wholeNumbers is a matrix of small whole numbers, so its products are exact in every dtype, in whatever order they are summed.
func wholeNumbers(rows, cols int) reference.Dense {
	return reference.Build(rows, cols, func(i, j int) complex128 {
		return complex(float64(device.SplitMix64(uint64(i*cols+j))%9)-4, float64((i+2*j)%5)-2)
	})
}

// distance is the largest difference between the entries of two arrays that have the same layout.
func distance(a, b array.Array) (largest float64) {
	for i := range a.Len() {
		largest = math.Max(largest, cmplx.Abs(a.At(i)-b.At(i)))
	}
	return largest
}
