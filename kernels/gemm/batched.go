package gemm

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// This file is gemm's fast path for a batch of small matrices. It writes each product straight into the output.

// batchedWorkspace allows for copies of both factors where they need rearranging, since a batch may not change its operands.
func (p product) batchedWorkspace() int64 {
	if p.diagonal || p.dtype.IsComplex() && (p.transa|p.transb)&device.Conjugate != 0 {
		return p.checkPlan().Bytes + p.args.Bytes(p.m+p.n, p.k)
	}
	return p.checkPlan().Bytes
}

func (p product) runBatched(x *op.Exec) error {
	if p.diagonal {
		return p.runDiagonal(x)
	}
	// The output is in C order, so its column-major view holds cᵀ = op(b)ᵀ·op(a)ᵀ.
	verify, c := p.beginCheck(x), x.NewOutput("c", p.m, p.n)
	oldC := p.asResult(x.Input("c")).T()
	if p.isZero() {
		x.Geam(c.View, p.beta, oldC, 0, device.Matrix{})
		return verify(c)
	}
	x.Gemm(p.alpha, forBLAS(x, p.opB(x).T()), forBLAS(x, p.opA(x).T()), 0, c.View)
	if p.beta != 0 {
		x.Geam(c.View, 1, c.View.Matrix(), p.beta, oldC)
	}
	return verify(c)
}
