package validate

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// The screens of members that run together. They doubt whatever those of one matrix might refuse or warn of.

// AllFinite doubts the members with NaN or Inf in part of a, and gives each one's largest magnitude.
func AllFinite(x *op.Exec, a device.Matrix, part device.Part) []float64 {
	largest := x.Batch.Measured(a, device.Reduction(part))
	x.Batch.Require(func(i int) bool { return largest[i] <= math.MaxFloat64 })
	return largest
}

// AllRegular doubts the members with a zero on their diagonal.
func AllRegular(x *op.Exec, a device.Matrix) {
	least := x.Batch.Measured(a, device.MinAbsDiagonal)
	x.Batch.Require(func(i int) bool { return least[i] > 0 })
}

// AllTriangles is Triangle for a batch. Without uplo it gives the part that suits more members, and doubts the others.
func AllTriangles(x *op.Exec, operand string, unitDiagonal bool) (device.Part, error) {
	a, part := x.Input(operand), x.Args.Uplo()
	if part == device.Full {
		outsideLower, outsideUpper := x.Batch.Measured(a, device.Reduction(device.StrictUpper)), x.Batch.Measured(a, device.Reduction(device.StrictLower))
		if err := x.Sync(); err != nil {
			return 0, err
		}
		outside := outsideLower
		if part = device.Lower; zeros(outsideUpper) > zeros(outsideLower) {
			part, outside = device.Upper, outsideUpper
		}
		x.Batch.Require(func(i int) bool { return outside[i] == 0 })
	}
	if unitDiagonal {
		part &^= device.Diagonal
	} else {
		AllRegular(x, a)
	}
	AllFinite(x, a, part)
	return part, nil
}

func zeros(values []float64) (count int) {
	for _, v := range values {
		if v == 0 {
			count++
		}
	}
	return count
}
