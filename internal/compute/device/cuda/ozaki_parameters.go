//go:build cuda

package cuda

// The structs in which the kernels of ozaki.cu take a residue number system, as 64-bit words.

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// maxModuli is MAX_MODULI in ozaki.cu.
const maxModuli = 21

// pairUp joins 32-bit words into the 64-bit words of a struct of this length, which zeros fill up.
func pairUp(halves []uint32, length int) []uint64 {
	words := make([]uint64, length)
	for i, half := range halves {
		words[i/2] |= uint64(half) << (i % 2 * 32)
	}
	return words
}

// planesParameter is the struct Planes.
func planesParameter(dtype array.DType, moduli device.Moduli) []uint64 {
	const planeWords = 5
	var halves []uint32
	for _, m := range moduli.List {
		halves = append(halves, planeOf(dtype, m.Value, m.Root)...)
		if m.Root != 0 {
			halves = append(halves, planeOf(dtype, m.Value, m.Value-m.Root)...)
		}
	}
	return pairUp(halves, 2*maxModuli*planeWords)
}

// planeOf is the struct Plane for the residues of x + y·root.
func planeOf(dtype array.DType, modulus, root int) []uint32 {
	const floatBias = 0x1.8p23
	bytes := 12
	if dtype.IsSingle() {
		bytes = 8
	}
	// Byte i counts 256ⁱ times. The kernel has added 128 to the top byte, and offset takes that away again.
	var weights [6]uint32
	var offset int
	for part, weight := range []int{1, root} {
		for i := range bytes {
			weights[3*part+i/4] |= uint32(weight) << (i % 4 * 8)
			if i == bytes-1 {
				offset += 128 * (modulus - weight) % modulus
			}
			weight = weight * 256 % modulus
		}
	}
	return append(weights[:], math.Float32bits(floatBias)+uint32(offset), uint32(modulus), math.Float32bits(1/float32(modulus)), 0)
}

// weightsParameter is the struct Weights.
func weightsParameter(moduli device.Moduli) []uint64 {
	const digits = len(device.Digits{})
	halves := []uint32{uint32(len(moduli.List))}
	add := func(number device.Digits) {
		for _, digit := range number {
			halves = append(halves, uint32(digit))
		}
	}
	add(moduli.Product)
	for _, m := range moduli.List {
		add(m.Weights[0])
		add(m.Weights[1])
	}
	inverses := []uint64{math.Float64bits(1 / moduli.Size), math.Float64bits(1 / moduli.Limit)}
	return append(inverses, pairUp(halves, (1+digits+2*maxModuli*digits)/2)...)
}
