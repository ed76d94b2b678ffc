package gemm

import (
	"math/cmplx"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// This file checks a product against its definition, with a random vector x: c·x = alpha·a·(b·x) + beta·c₀·x, where c₀
// is the operand c. x, and any product with it, is called a probe. A zero product is one with alpha = 0 or an empty dimension.

func (p product) checkPlan() check.Plan {
	inner, length := p.k, min(p.m, p.n)
	if p.isZero() {
		inner = 0
	}
	if p.diagonal {
		return check.NewPlan(p.args, length, 1, inner, length, length, 1)
	}
	return check.NewPlan(p.args, p.m, p.n, inner, p.m, p.m)
}

// beginCheck computes the right side of the equation before any operand is overwritten. It returns the function that
// checks the result against it.
func (p product) beginCheck(x *op.Exec) (verify func(result device.Matrix) error) {
	if p.isCheckedAsVector() && x.Batch == nil {
		return func(result device.Matrix) error { return p.verifyVector(x, result) }
	}
	c, e := p.checkPlan().Begin(x), p.equation()
	e.Expected = c.NewProbe(p.m)
	if !p.isZero() && c.Active() {
		a, b := p.factorTerms(p.opA(x), p.opB(x))
		c.Accumulate(e.Expected, a, c.Multiply(c.X, b))
		e.MayOverflow = p.scanFactors(x)
	}
	if p.beta != 0 {
		c.Accumulate(e.Expected, check.Scaled(p.beta, p.asResult(x.Input("c"))), c.X)
	}
	return func(result device.Matrix) error {
		e.Actual = c.Multiply(c.X, check.Matrix(result))
		return c.Verify(e)
	}
}

// isCheckedAsVector reports whether the result is one row or column, and no operand is overwritten. Outside a batch, the check then
// computes the product again. That takes two launches where probes take seven, and no memory.
func (p product) isCheckedAsVector() bool {
	return p.args.Verifies() && min(p.m, p.n) == 1 && p.beta == 0 && p.use("a") == op.ReadOnly && p.use("b") == op.ReadOnly
}

func (p product) verifyVector(x *op.Exec, result device.Matrix) error {
	matrix, vector := p.opA(x), p.opB(x)
	if p.n > 1 {
		// A row is checked as a column: cᵀ = bᵀ·aᵀ.
		matrix, vector, result = p.opB(x).T(), p.opA(x).T(), result.T()
	}
	e := p.equation()
	e.MayOverflow = p.scanFactors(x)
	term, _ := p.factorTerms(matrix, vector)
	return check.VerifyColumn(x, e, term, vector, result)
}

// scanFactors starts to find the largest entries of a and b. After Sync, the function that it returns reports whether alpha may have
// made one overflow. It returns nil if there is no need to know.
func (p product) scanFactors(x *op.Exec) func() bool {
	// In a batch, a member that is not finite runs again by itself, and is scanned then.
	if p.alphaSize() <= 1 || x.Batch != nil {
		return nil
	}
	var scanOfA, scanOfB device.ScanResult
	x.Scan(p.opA(x), device.Full, &scanOfA)
	x.Scan(p.opB(x), device.Full, &scanOfB)
	return func() bool { return p.alphaMayOverflow(scanOfA, scanOfB) }
}

// equation describes the check, without its probes.
func (p product) equation() check.Equation {
	e, alpha := check.Equation{Text: "c = alpha·a·b + beta·c", Terms: 1}, p.alphaSize()
	if p.diagonal {
		e.Text, alpha = "c = diag(alpha·a·b) + beta·c", cmplx.Abs(p.alpha)
	}
	if !p.isZero() {
		// A small alpha may be applied last, so the sums before it may be 1/alpha times as large.
		e.Terms, e.Headroom = p.k+1, 1/alpha
	}
	return e
}

// alphaSize is the magnitude of alpha, raised if need be so that its inverse is finite.
func (p product) alphaSize() float64 { return max(cmplx.Abs(p.alpha), p.dtype.SmallestNormal()) }

// alphaMayOverflow reports whether alpha times an entry of a or b may overflow. BLAS is free to scale either factor first.
func (p product) alphaMayOverflow(a, b device.ScanResult) bool {
	return max(a.MaxAbs, b.MaxAbs) > p.dtype.Max()/p.alphaSize()/2
}

// factorTerms gives alpha·a and b. alpha times an entry of either may underflow, so the error bound adds Floor to each |entry|.
func (p product) factorTerms(a, b device.Matrix) (left, right device.Term) {
	left, right = check.Scaled(p.alpha, a), check.Matrix(b)
	floor := check.UnderflowLimit(p.dtype) / p.alphaSize()
	left.Floor, right.Floor = floor, floor
	return left, right
}

// beginDiagonalCheck is beginCheck for diagonal=true. No random vector can test the diagonal alone, so the check computes
// the dot products again, as the row sums of op(a) times op(b)ᵀ entry by entry.
func (p product) beginDiagonalCheck(x *op.Exec) (verify func(result device.Matrix) error) {
	c, e, length := p.checkPlan().Begin(x), p.equation(), min(p.m, p.n)
	one := c.Ones(1)
	e.Expected = c.NewProbe(length)
	if !p.isZero() {
		rows := check.Scaled(p.alpha, p.opA(x).Slice(0, 0, length, p.k))
		rows.Elementwise = new(p.opB(x).T().Slice(0, 0, length, p.k))
		c.Accumulate(e.Expected, rows, c.Ones(p.k))
	}
	if p.beta != 0 {
		c.Accumulate(e.Expected, check.Scaled(p.beta, x.Input("c")), one)
	}
	return func(result device.Matrix) error {
		e.Actual = c.Multiply(one, check.Matrix(result))
		return c.Verify(e)
	}
}
