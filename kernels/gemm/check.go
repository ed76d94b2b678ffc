package gemm

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// expectWhole takes alpha·a(bx) + beta·cx before any operand is overwritten, and returns the judge of the result.
func (p product) expectWhole(x *op.Exec) func(result device.Matrix) error {
	c, claim := p.audit.Begin(x), p.claim(x.DType)
	claim.Given = c.Zero(p.m)
	if !p.vanishes() && c.Active() {
		a, b := p.factorTerms(x.DType, x.Input("a").Apply(p.transa), x.Input("b").Apply(p.transb))
		c.Add(claim.Given, a, c.Times(c.X, b))
		if p.magnifies(x.DType) {
			var left, right device.ScanResult
			x.Scan(a.Matrix, device.Full, &left)
			x.Scan(b.Matrix, device.Full, &right)
			claim.MayOverflow = func() bool { return p.overflows(x.DType, left, right) }
		}
	}
	if p.beta != 0 {
		c.Add(claim.Given, p.oldTerm(x.DType, p.oriented(x.Input("c"))), c.X)
	}
	return func(result device.Matrix) error {
		claim.Found = c.Times(c.X, check.Whole(result))
		return c.Judge(claim)
	}
}

// claim is the definition of the whole product, without its probes.
func (p product) claim(dtype array.DType) check.Claim {
	claim := check.Claim{Text: "c = alpha·a·b + beta·c", Terms: 1}
	if !p.vanishes() {
		claim.Terms, claim.Headroom = p.k+1, 1/p.alphaSize(dtype)
	}
	return claim
}

// alphaSize is that of alpha as BLAS has it, in its own precision. It may apply it to either factor or to the finished sum.
func (p product) alphaSize(dtype array.DType) float64 {
	return max(cmplx.Abs(dtype.Round(p.alpha)), dtype.SmallestNormal())
}

func (p product) magnifies(dtype array.DType) bool { return p.alphaSize(dtype) > 1 }

// overflows reports whether alpha times an entry of a factor may.
func (p product) overflows(dtype array.DType, left, right device.ScanResult) bool {
	return max(left.MaxAbs, right.MaxAbs) > dtype.Max()/p.alphaSize(dtype)/2
}

// factorTerms gives alpha·a and b.
func (p product) factorTerms(dtype array.DType, a, b device.Matrix) (left, right device.Term) {
	left, right = check.Scaled(dtype.Round(p.alpha), a), check.Whole(b)
	floor := check.Floor(dtype) / p.alphaSize(dtype)
	left.Floor, right.Floor = floor, floor
	return left, right
}

// oldTerm gives beta·c.
func (p product) oldTerm(dtype array.DType, c device.Matrix) device.Term {
	if p.vanishes() {
		return check.Scaled(p.beta, c)
	}
	return check.Scaled(dtype.Round(p.beta), c)
}

// expectDiagonal is expectWhole for the diagonal. No random vector reaches that alone, so its dots are taken again.
func (p product) expectDiagonal(x *op.Exec) func(result device.Matrix) error {
	c, length := p.audit.Begin(x), min(p.m, p.n)
	claim, one := p.diagonalClaim(), c.Ones(1)
	claim.Given = c.Zero(length)
	if !p.vanishes() {
		rows := check.Scaled(p.alpha, x.Input("a").Apply(p.transa).Slice(0, 0, length, p.k))
		rows.Elementwise = new(x.Input("b").Apply(p.transb).T().Slice(0, 0, length, p.k))
		c.Add(claim.Given, rows, c.Ones(p.k))
	}
	if p.beta != 0 {
		c.Add(claim.Given, check.Scaled(p.beta, x.Input("c")), one)
	}
	return func(result device.Matrix) error {
		claim.Found = c.Times(one, check.Whole(result))
		return c.Judge(claim)
	}
}

func (p product) diagonalClaim() check.Claim {
	claim := check.Claim{Text: "c = diag(alpha·a·b) + beta·c", Terms: 1}
	if !p.vanishes() {
		claim.Terms, claim.Headroom = p.k+1, 1/cmplx.Abs(p.alpha)
	}
	return claim
}
