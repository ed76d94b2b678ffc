package gemm

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// expectWhole takes alpha·a(bx) + beta·cx before any operand is overwritten, and returns the judge of the result.
func (p product) expectWhole(x *op.Exec) func(result device.Matrix) error {
	c := p.audit.Begin(x)
	claim := check.Claim{Text: "c = alpha·a·b + beta·c", Given: c.Zero(p.m), Terms: 1}
	if !p.vanishes() && c.Active() {
		// BLAS has alpha in its own precision, and may apply it to either factor or to the finished sum.
		alpha := x.DType.Round(p.alpha)
		a, b := check.Scaled(alpha, x.Input("a").Apply(p.transa)), check.Whole(x.Input("b").Apply(p.transb))
		size := max(cmplx.Abs(alpha), x.DType.Tiny())
		a.Floor, b.Floor = check.Floor(x.DType)/size, check.Floor(x.DType)/size
		c.Add(claim.Given, a, c.Times(c.X, b))
		claim.Terms, claim.Headroom = p.k+1, 1/size
		if size > 1 {
			var left, right device.Survey
			x.Scan(a.Matrix, device.Whole, &left)
			x.Scan(b.Matrix, device.Whole, &right)
			claim.MayOverflow = func() bool { return max(left.Largest, right.Largest) > x.DType.Largest()/size/2 }
		}
	}
	if p.beta != 0 {
		old, beta := x.Input("c"), p.beta
		if rows, _ := old.Dims(); rows != p.m {
			old = old.T()
		}
		if !p.vanishes() {
			beta = x.DType.Round(beta)
		}
		c.Add(claim.Given, check.Scaled(beta, old), c.X)
	}
	return func(result device.Matrix) error {
		claim.Found = c.Times(c.X, check.Whole(result))
		return c.Judge(claim)
	}
}

// expectDiagonal is expectWhole for the diagonal. No random vector reaches that alone, so its dots are taken again.
func (p product) expectDiagonal(x *op.Exec) func(result device.Matrix) error {
	c, length := p.audit.Begin(x), min(p.m, p.n)
	claim, one := check.Claim{Text: "c = diag(alpha·a·b) + beta·c", Given: c.Zero(length), Terms: 1}, c.Ones(1)
	if !p.vanishes() {
		rows := check.Scaled(p.alpha, x.Input("a").Apply(p.transa).Slice(0, 0, length, p.k))
		rows.Times = new(x.Input("b").Apply(p.transb).T().Slice(0, 0, length, p.k))
		c.Add(claim.Given, rows, c.Ones(p.k))
		claim.Terms, claim.Headroom = p.k+1, 1/cmplx.Abs(p.alpha)
	}
	if p.beta != 0 {
		c.Add(claim.Given, check.Scaled(p.beta, x.Input("c")), one)
	}
	return func(result device.Matrix) error {
		claim.Found = c.Times(one, check.Whole(result))
		return c.Judge(claim)
	}
}
