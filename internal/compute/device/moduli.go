package device

// A residue number system stands for an integer x by its residues x mod mᵢ, for pairwise coprime moduli mᵢ. Sums and products work on
// each residue alone. If |x| < M/2, where M is the product of the moduli, the Chinese remainder theorem gives x back:
//
//	x = Σ (x mod mᵢ)·wᵢ  mod M,    where wᵢ is 1 modulo mᵢ, and 0 modulo the others.
//
// Complex integers use the quadratic system, in which each modulus has an r with r² ≡ −1. Then x + y·i has the two residues
// x ± y·r, and a complex product takes two real ones in place of four.

import (
	"math"
	"math/big"

	"github.com/linalgd/linalgd/internal/array"
)

// DigitBits is the size of a digit of a long integer. A product's residues, or the sum of two, are at most 2²⁹, so each times a digit is at
// most 2⁵⁸. Up to 21 of those, and the multiple of M that is subtracted, stay under 2⁶³.
const DigitBits = 30

// Digits is a long integer, from the lowest digit up. Each digit is from −2²⁹ to 2²⁹. Single precision uses only three.
type Digits [5]int32

// Moduli is a residue number system.
type Moduli struct {
	List []Modulus
	// Product is M, and Size is M as a float.
	Product Digits
	Size    float64
	// Limit is a little under √(M/2). The dot product of two vectors whose 2-norms are at most this can be reconstructed.
	Limit float64
}

// Modulus is one modulus of a system.
type Modulus struct {
	Value int
	// Root is r in the quadratic system, and otherwise 0.
	Root int
	// Weights[0] is w. In the quadratic system it is w/2, and turns the sum of the two residues into the real part. Weights[1] is then
	// w/(2r), and turns their difference into the imaginary part.
	Weights [2]Digits
}

// moduliFor lists the largest pairwise coprime numbers up to 256, as many as the dtype's digits can hold the product of. For a complex
// dtype, their prime factors are all 1 modulo 4, so that −1 is a square.
func moduliFor(dtype array.DType) []int {
	all := []int{256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193, 191, 181, 179}
	if dtype.IsComplex() {
		all = []int{241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97, 89, 73, 61, 53, 37}
	}
	if dtype.IsSingle() {
		return all[:11]
	}
	return all
}

// CountModuli is the fewest moduli whose Limit is at least this. ok is false if there are not enough.
func CountModuli(dtype array.DType, limit float64) (count int, ok bool) {
	size := 1.0
	for i, m := range moduliFor(dtype) {
		if size *= float64(m); limitOf(size) >= limit {
			return i + 1, true
		}
	}
	return 0, false
}

// limitOf leaves a margin for rounding the vectors to integers, and for estimating the multiple of M to subtract from a sum.
func limitOf(size float64) float64 { return math.Sqrt(size/2) * (1 - 0x1p-10) }

// NewModuli is the system of a dtype's first count moduli.
func NewModuli(dtype array.DType, count int) Moduli {
	values, product := moduliFor(dtype)[:count], big.NewInt(1)
	system := Moduli{Size: 1}
	for _, value := range values {
		product.Mul(product, big.NewInt(int64(value)))
		system.Size *= float64(value)
	}
	system.Product, system.Limit = digitsOf(product), limitOf(system.Size)
	for _, value := range values {
		m := Modulus{Value: value, Weights: [2]Digits{weight(product, value, 1)}}
		if dtype.IsComplex() {
			for m.Root = 1; (m.Root*m.Root+1)%value != 0; {
				m.Root++
			}
			m.Weights = [2]Digits{weight(product, value, 2), weight(product, value, 2*m.Root)}
		}
		system.List = append(system.List, m)
	}
	return system
}

// weight is the integer nearest 0 that is 1/divisor modulo one modulus, and 0 modulo the others.
func weight(product *big.Int, modulus, divisor int) Digits {
	m := big.NewInt(int64(modulus))
	others := new(big.Int).Div(product, m)
	inverse := new(big.Int).ModInverse(new(big.Int).Mul(others, big.NewInt(int64(divisor))), m)
	if inverse.Int64() > int64(modulus/2) {
		inverse.Sub(inverse, m)
	}
	return digitsOf(inverse.Mul(inverse, others))
}

func digitsOf(x *big.Int) (digits Digits) {
	rest, half := new(big.Int).Set(x), big.NewInt(1<<(DigitBits-1))
	for i := range digits {
		higher := new(big.Int).Add(rest, half)
		higher.Rsh(higher, DigitBits)
		digits[i] = int32(rest.Sub(rest, new(big.Int).Lsh(higher, DigitBits)).Int64())
		rest = higher
	}
	return digits
}

// Planes is the number of residues of one entry.
func (m Moduli) Planes() int {
	if m.List[0].Root != 0 {
		return 2 * len(m.List)
	}
	return len(m.List)
}

// Unit is the power of two by which a column with this norm is divided. That leaves its norm between Limit/2 and Limit.
func (m Moduli) Unit(norm float64) float64 {
	_, exponent := math.Frexp(norm * (1 / m.Limit))
	return math.Ldexp(1, exponent)
}
