package solve

import (
	"math"
	"math/cmplx"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// Determinant is a product of pivots, kept as sign·fraction·2^exponent·recent so that it cannot overflow or underflow.
// That is cheaper than summing a logarithm for each pivot.
type Determinant struct {
	sign     complex128
	fraction float64
	exponent int
	// recent is the plain product of the latest pivots, for as long as that is far from overflow and underflow.
	recent complex128
}

// NewDeterminant is the empty product, 1.
func NewDeterminant() Determinant { return Determinant{sign: 1, fraction: 1, recent: 1} }

// Multiply multiplies the determinant by one pivot.
func (d *Determinant) Multiply(pivot complex128) {
	product := d.recent * pivot
	if size := math.Abs(real(product)) + math.Abs(imag(product)); size > 0x1p-512 && size < 0x1p512 {
		d.recent = product
		return
	}
	d.normalize()
	d.multiplyScaled(pivot)
}

// normalize moves recent into the other fields.
func (d *Determinant) normalize() {
	d.multiplyScaled(d.recent)
	d.recent = 1
}

// multiplyScaled multiplies by a factor of any size.
func (d *Determinant) multiplyScaled(factor complex128) {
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
	d.normalize()
	fraction, exponent := math.Frexp(d.fraction)
	return Determinant{sign: 1, fraction: fraction * fraction, exponent: 2 * (d.exponent + exponent), recent: 1}
}

// values gives the logarithm of the magnitude and the sign, as numpy.linalg.slogdet does, and the determinant itself.
func (d Determinant) values() (logdet float64, sign, det complex128) {
	d.normalize()
	fraction, exponent := math.Frexp(d.fraction)
	// With the fraction in [1, 2), a determinant of 1 has a logarithm of exactly 0.
	logdet = math.Log(2*fraction) + float64(d.exponent+exponent-1)*math.Ln2
	if d.fraction != 0 {
		sign = unit(d.sign)
	}
	return logdet, sign, complex(math.Ldexp(real(sign)*d.fraction, d.exponent), math.Ldexp(imag(sign)*d.fraction, d.exponent))
}

// Report sets the scalar outputs logdet, sign and det of a single matrix.
func (d Determinant) Report(x *op.Exec) {
	logdet, sign, det := d.values()
	x.Scalars.LogDet, x.Scalars.Det = new(api.Float(logdet)), det
	x.Scalars.Sign = &api.Scalar{Value: sign, IsComplex: x.DType.IsComplex()}
}

// WantsDeterminant reports whether the caller has asked for logdet, sign or det as an output.
func WantsDeterminant(x *op.Exec) bool {
	return x.HostOutput("logdet").Data != nil || x.HostOutput("sign").Data != nil || x.HostOutput("det").Data != nil
}

// ReportDeterminants is Report for the members of a batch. compute gives member i's determinant from its factor's diagonal.
func ReportDeterminants(x *op.Exec, factor device.View, compute func(i int, diagonal array.Array) Determinant) {
	if !WantsDeterminant(x) {
		return
	}
	diagonals, outputs := x.DownloadDiagonal(factor), [...]array.Array{x.HostOutput("logdet"), x.HostOutput("sign"), x.HostOutput("det")}
	diagonals.Spec = array.NewSpec(x.DType, factor.Rows)
	x.Batch.AfterSync(func() {
		for i := range x.Batch.Count {
			diagonals.Offset = i * factor.Rows
			logdet, sign, det := compute(i, diagonals).values()
			for k, value := range [...]complex128{complex(logdet, 0), sign, det} {
				if outputs[k].Data != nil {
					outputs[k].Set(i, value)
				}
			}
		}
	})
}
