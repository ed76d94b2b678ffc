package ozaki

// This file estimates the time of an emulated product and of the native one, from the rates that the device has measured.

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// maxScratchBytes is the scratch memory beyond which larger blocks gain next to nothing. It does not count any low parts.
const maxScratchBytes = 4 << 30

const (
	// These are the fractions of its measured rates that a card reaches: in int8 products once its power limit sets in, and in the passes
	// over memory, which do much arithmetic too.
	int8Efficiency, memoryEfficiency = 0.95, 0.65
	// Small planes reach only this fraction of int8Efficiency.
	smallPlaneEfficiency = 0.75
	// The power limit slows a long native product in double precision too. The one that measures the rate is too short to show that.
	doubleEfficiency = 0.9
	// These are the seconds after which the power limit sets in: on a card that has been working, and on one that has been idle.
	busyPowerLimitDelay, idlePowerLimitDelay = 10e-3, 35e-3
	// Each launch leaves the card partly idle for a moment, and so does each of the proof's waits.
	secondsPerLaunch, secondsPerWait = 5e-6, 30e-6
)

// Estimate has the seconds of a native product on an idle card, those that emulation should save, and those that a failed proof would
// waste.
type Estimate struct{ Native, Saved, Proof float64 }

// ScratchBytes is the scratch memory for a job whose largest product has this shape. It is 0 unless emulation should be faster, and the
// job finds it worthwhile.
func ScratchBytes(args op.Args, rates device.Rates, shape Shape, isWorthwhile func(Estimate) bool) int64 {
	// Any low parts come on top of maxScratchBytes, so plan the blocks as if the caller held them.
	piece := shape
	piece.IsPiece = true
	b, ok := planBlocks(piece, args.DType, maxScratchBytes)
	b.Shape = shape
	if ok && !args.RequiresOzaki() {
		saved := b.secondsSaved(rates)
		ok = saved > 0 && isWorthwhile(Estimate{b.nativeSeconds(rates, idlePowerLimitDelay), saved, b.proofSeconds(rates)})
	}
	if !ok {
		return 0
	}
	// There is room for one more modulus than usual.
	b.planes += parts(b.dtype)
	return min(b.bytes(), maxScratchBytes+b.lowPartBytes())
}

// Speedup is how many times faster than natively a product should be, which is 1 if it would not be emulated.
func Speedup(dtype array.DType, emulation op.Emulation, shape Shape) float64 {
	b, ok := planBlocks(shape, dtype, emulation.Bytes)
	if !ok || b.secondsSaved(emulation.Rates) <= 0 {
		return 1
	}
	return 1 / (1 - b.secondsSaved(emulation.Rates)/b.nativeSeconds(emulation.Rates, busyPowerLimitDelay))
}

// SecondsSaved is how much faster than natively a product should be. With method=ozaki it is infinite for any product down to an eighth
// of the order of the operand a, so that a recursive factorization stops there.
func (blas *BLAS) SecondsSaved(shape Shape) float64 {
	b, ok := planBlocks(shape, blas.x.DType, blas.budget)
	rows, cols := blas.x.Args.Operands["a"].Dims()
	switch {
	case !ok || blas.gaveWay:
		return 0
	case !blas.x.Args.RequiresOzaki():
		return b.secondsSaved(blas.x.Emulation.Rates)
	case shape.K >= max(device.ColumnMultiple, min(rows, cols)/8):
		return math.Inf(1)
	default:
		return 0
	}
}

// entries is how many entries of c are computed.
func (b blocks) entries() float64 {
	if b.Part == device.Full {
		return float64(b.M) * float64(b.N)
	}
	return float64(b.M) * float64(min(b.N, (b.N+b.cols)/2))
}

func (b blocks) secondsSaved(rates device.Rates) float64 {
	if rates.Int8Ops == 0 {
		return 0
	}
	// Each block of the inner dimension reads and writes c, and its low parts if it has any.
	size := b.dtype.Size()
	if b.IsPiece || b.holdsLowParts() {
		size += device.LowPartType(b.dtype).Size()
	}
	updating := 2 * b.entries() * float64(span.Pieces(b.K, b.depth)*size) / (memoryEfficiency * rates.Bytes)
	return b.nativeSeconds(rates, busyPowerLimitDelay) - b.proofSeconds(rates) - b.passSeconds(rates, b.planes) - updating
}

func (b blocks) nativeSeconds(rates device.Rates, powerLimitDelay float64) float64 {
	seconds := op.Flops(b.dtype, 2*b.entries()*float64(b.K)) / rates.Flops[b.dtype]
	if !b.dtype.IsSingle() && seconds > powerLimitDelay {
		return seconds / doubleEfficiency
	}
	return seconds
}

func (b blocks) proofSeconds(rates device.Rates) float64 {
	return float64(array.Bytes(b.dtype, b.M+b.N, b.K))/(memoryEfficiency*rates.Bytes) + b.passSeconds(rates, 1) + 2*secondsPerWait
}

// passSeconds is the time to convert the factors to some planes, multiply those and read the products.
func (b blocks) passSeconds(rates device.Rates, planes int) float64 {
	down, across, deep := float64(span.Pieces(b.M, b.rows)), float64(span.Pieces(b.N, b.cols)), float64(span.Pieces(b.K, b.depth))
	size, count, depth := float64(b.dtype.Size()), float64(planes), deep*float64(b.paddedDepth())
	converted := (float64(b.M) + down*float64(b.N)) * depth * (size + count)
	combined := b.entries() * deep * 4 * count
	multiplying := 2 * b.entries() * depth * count / (int8Efficiency * rates.Int8Ops)
	if device.IsSmallPlane(b.rows, b.cols) {
		multiplying /= smallPlaneEfficiency
	}
	return multiplying + (converted+combined)/(memoryEfficiency*rates.Bytes) + (count+2)*down*across*deep*secondsPerLaunch
}
