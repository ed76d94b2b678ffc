// Package scaled brings the operand of a decomposition to a moderate size, so that no square of an entry that matters overflows or
// underflows. The scale is a power of two, which changes no digit of an entry that stays in range. The result is checked at that
// size, and then scaled back.
package scaled

import (
	"math"
	"sync"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// Matrix is Scale·Source. Source is never changed.
type Matrix struct {
	Source device.Matrix
	// Part is Full, or Lower for a Hermitian matrix of which only that triangle is read.
	Part device.Part
	// Scale is 1 for all but extreme matrices, and always in a batch, where those are run again by themselves.
	Scale float64
	// norms has the Frobenius norm of each member. A batch fetches them only if they are asked for.
	norms func() []float64
}

// Operand measures an operand, and refuses one that is not finite. With a triangle for part, it is the Hermitian matrix that has it.
func Operand(x *op.Exec, name string, part device.Part) (Matrix, error) {
	return New(x, x.Input(name), part, func() error {
		_, err := validate.Finite(x, name, part)
		return err
	})
}

// New is Operand for any matrix. refuseNonFinite is called if its norm is not finite.
func New(x *op.Exec, source device.Matrix, part device.Part, refuseNonFinite func() error) (Matrix, error) {
	a := Matrix{Source: source, Part: part, Scale: 1}
	if part == device.Upper {
		a.Source, a.Part = source.H(), device.Lower
	}
	if x.Batch != nil {
		// A check finds the members that are not finite, or too extreme, without their norms.
		if a.norms = sync.OnceValue(func() []float64 { return batchNorms(x, a) }); !x.Args.Verifies() {
			a.norms()
		}
		return a, nil
	}
	norm := []float64{0}
	a.norms = func() []float64 { return norm }
	measure := func(scale float64) { x.NormF(source.View, source.PartOfView(part), scale, norm) }
	measure(1)
	if err := x.Sync(); err != nil {
		return a, err
	}
	// A small matrix is brought up to 1. A large one is brought down no further than it must be, or its small entries would underflow.
	lowest, highest := -100, 400
	if x.DType.IsSingle() {
		lowest, highest = -24, 40
	}
	if !(a.Norm() <= math.MaxFloat64) {
		if err := refuseNonFinite(); err != nil {
			return a, err
		}
		a.Scale = evenPowerOfTwo(highest - 1056)
		measure(a.Scale)
		return a, x.Sync()
	}
	if _, exponent := math.Frexp(a.Norm()); exponent < lowest {
		a.Scale = evenPowerOfTwo(min(-exponent, 1000))
		measure(a.Scale)
	} else if exponent > highest {
		a.Scale = evenPowerOfTwo(highest - exponent)
		measure(a.Scale)
	}
	return a, x.Sync()
}

// evenPowerOfTwo is 2^exponent or next to it, and has an exact root.
func evenPowerOfTwo(exponent int) float64 { return math.Ldexp(1, exponent/2*2) }

// batchNorms also marks the members that need scaling for retry. The batched primitives scale for themselves, but their results must
// be in the dtype's range, and the squares in a check in float64's.
func batchNorms(x *op.Exec, a Matrix) []float64 {
	norms := make([]float64, x.Count())
	x.NormF(a.Source.View, a.Source.PartOfView(a.Part), 1, norms)
	smallest, largest := max(check.UnderflowLimit(x.DType), 0x1p-450), min(x.DType.Max()*x.DType.Eps(), 0x1p450)
	x.Batch.Require(func(i int) bool { return norms[i] == 0 || smallest <= norms[i] && norms[i] <= largest })
	return norms
}

// Norm is the Frobenius norm of a single matrix.
func (a Matrix) Norm() float64 { return a.norms()[0] }

// Norms has the Frobenius norm of each member. In a batch, they are there after the next Sync.
func (a Matrix) Norms() []float64 { return a.norms() }

// ErrorScale is the matrix's norm, as what a check compares errors with.
func (a Matrix) ErrorScale(x *op.Exec) check.Scale {
	if x.Batch == nil {
		return check.Scale{Norm: a.Norm()}
	}
	return check.Scale{Norm: 1, View: a.Source.View, Part: a.Source.PartOfView(a.Part)}
}

// Dims gives the rows and columns.
func (a Matrix) Dims() (rows, cols int) { return a.Source.Dims() }

// Apply transposes or conjugates a Full matrix.
func (a Matrix) Apply(trans device.Trans) Matrix {
	a.Source = a.Source.Apply(trans)
	return a
}

// WithSameNorm is another matrix that has a's norm and needs no scaling, such as its factor R.
func (a Matrix) WithSameNorm(other device.Matrix) Matrix {
	return Matrix{Source: other, Part: device.Full, Scale: 1, norms: a.norms}
}

// Copy is a new column-major copy. Of a Hermitian matrix, it has only the lower triangle.
func (a Matrix) Copy(x *op.Exec) device.View {
	v := x.New(a.Dims())
	x.Geam(v, complex(a.Scale, 0), a.Source, 0, device.Matrix{})
	if a.Part != device.Full {
		x.Fill(v, device.StrictUpper, 0)
		x.AddDiagonal(v, 0, true)
	}
	return v
}

// CopyHermitian is a new copy of a Hermitian matrix, with both triangles. It takes a second matrix for a moment.
func (a Matrix) CopyHermitian(x *op.Exec) device.View {
	lower, whole := a.Copy(x), x.New(a.Dims())
	defer x.Release(lower)
	x.Geam(whole, 1, lower.Matrix(), 1, lower.Matrix().H())
	x.Assign(whole.Diagonal(), lower.Diagonal().Matrix())
	return whole
}

// Times is a·m, for a Full matrix. Half of the scale goes before the product and half after it, so that nothing leaves the range.
// That takes a copy of m for a moment.
func (a Matrix) Times(x *op.Exec, m device.Matrix) device.Matrix {
	if a.Scale == 1 {
		return x.Product(a.Source, m)
	}
	half := Matrix{Source: m, Part: device.Full, Scale: math.Sqrt(a.Scale)}
	copied := half.Copy(x)
	defer x.Release(copied)
	product := x.Product(a.Source, copied.Matrix())
	Multiply(x, product.View, half.Scale)
	return product
}

// AsProduct is the matrix as part of a check's product. It is scaled as in Times.
func (a Matrix) AsProduct() check.Product {
	p := check.Of(a.Source)
	if a.Part != device.Full {
		p = check.Product{{
			{Matrix: a.Source, Part: device.Lower, RealDiagonal: true, Scale: 1},
			{Matrix: a.Source.H(), Part: device.StrictUpper, Scale: 1},
		}}
	}
	if a.Scale == 1 {
		return p
	}
	return p.Scaled(math.Sqrt(a.Scale)).Times(check.Identity(a.Source, math.Sqrt(a.Scale)))
}

// Multiply scales a view in place.
func Multiply(x *op.Exec, v device.View, by float64) {
	x.Geam(v, complex(by, 0), v.Matrix(), 0, device.Matrix{})
}

// Restore takes the scale out of a result that is proportional to a, and warns if that overflows.
func (a Matrix) Restore(x *op.Exec, name string, result device.Matrix) error {
	if a.Scale == 1 {
		return nil
	}
	Multiply(x, result.View, 1/a.Scale)
	_, err := validate.WarnOverflow(x, name, result)
	return err
}
