package solve

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// Determinant is a product of pivots. Its exponent is kept apart, so it neither overflows nor needs a logarithm a pivot.
type Determinant struct {
	sign     complex128
	fraction float64
	exponent int
	// recent is the plain product of the last pivots, for as long as that is far from overflow and underflow.
	recent complex128
}

// NewDeterminant is the empty product, 1.
func NewDeterminant() Determinant { return Determinant{sign: 1, fraction: 1, recent: 1} }

// Multiply takes in one pivot.
func (d *Determinant) Multiply(pivot complex128) {
	product := d.recent * pivot
	if size := math.Abs(real(product)) + math.Abs(imag(product)); size > 0x1p-512 && size < 0x1p512 {
		d.recent = product
		return
	}
	d.settle()
	d.absorb(pivot)
}

func (d *Determinant) settle() {
	d.absorb(d.recent)
	d.recent = 1
}

// absorb takes in a factor of any size.
func (d *Determinant) absorb(factor complex128) {
	size := math.Abs(real(factor))
	if imag(factor) != 0 {
		size = cmplx.Abs(factor)
		d.sign *= unit(factor)
	} else if real(factor) < 0 {
		d.sign = 0 - d.sign
	}
	fraction, exponent := math.Frexp(size)
	d.fraction, d.exponent = d.fraction*fraction, d.exponent+exponent
	if d.fraction < 0x1p-512 {
		d.fraction, d.exponent = d.fraction*0x1p512, d.exponent-512
	}
}

// Squared is the determinant of L·Lᴴ, given that of L.
func (d Determinant) Squared() Determinant {
	d.settle()
	fraction, exponent := math.Frexp(d.fraction)
	return Determinant{sign: 1, fraction: fraction * fraction, exponent: 2 * (d.exponent + exponent), recent: 1}
}

// Report records logdet and sign as numpy.linalg.slogdet gives them, and the determinant itself.
func (d Determinant) Report(x *op.Exec) { d.record(&x.Findings, x.DType) }

func (d Determinant) record(f *api.ScalarOutputs, dtype array.DType) {
	d.settle()
	fraction, exponent := math.Frexp(d.fraction)
	// With the fraction in [1, 2), a determinant of 1 has a logarithm of exactly 0.
	logdet := math.Log(2*fraction) + float64(d.exponent+exponent-1)*math.Ln2
	sign := unit(d.sign)
	if d.fraction == 0 {
		sign = 0
	}
	f.LogDet = new(api.Float(logdet))
	f.Sign = &api.Scalar{Value: sign, IsComplex: dtype.IsComplex()}
	f.Det = complex(math.Ldexp(real(sign)*d.fraction, d.exponent), math.Ldexp(imag(sign)*d.fraction, d.exponent))
}
