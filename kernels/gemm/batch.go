package gemm

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// together plans the products of a batch. The operands are shared with the members that may run again, so a factor
// that has to change is copied.
func (p product) together(args op.Args, dtype array.DType) *op.Together {
	if k := max(1, p.k); !op.FitTogether(p.m, p.n) || !op.FitTogether(p.m, k) || !op.FitTogether(k, p.n) {
		return nil
	}
	t := &op.Together{Scratch: p.audit.Bytes, Run: p.wholeMembers}
	diagonal := args.Flag("diagonal", false)
	if diagonal {
		t.Run = p.diagonalMembers
	}
	if diagonal || dtype.IsComplex() && (p.transa|p.transb)&device.Conjugate != 0 {
		t.Scratch += array.Bytes(dtype, p.m+p.n, p.k)
	}
	return t
}

func (p product) wholeMembers(x *op.Exec) error {
	judge, c := p.expectWhole(x), x.Slot(0, p.m, p.n)
	factor := func(operand string, trans device.Trans) device.Matrix {
		m := x.Input(operand).Apply(trans).T()
		if m.Trans == device.Conjugate {
			return x.Duplicate(m).Matrix()
		}
		return m
	}
	if p.vanishes() {
		x.Geam(c.View, p.beta, p.oriented(x.Input("c")).T(), 0, device.Matrix{})
		return judge(c)
	}
	x.Gemm(p.alpha, factor("b", p.transb), factor("a", p.transa), 0, c.View)
	if p.beta != 0 {
		x.Geam(c.View, 1, c.View.Matrix(), p.beta, p.oriented(x.Input("c")).T())
	}
	return judge(c)
}

func (p product) diagonalMembers(x *op.Exec) error {
	length, alpha, judge := min(p.m, p.n), p.alpha, p.expectDiagonal(x)
	dots := x.Slot(0, 1, length).View
	if p.vanishes() {
		alpha = 0
	} else {
		rows, cols := x.Input("a").Apply(p.transa).T(), x.Input("b").Apply(p.transb)
		x.ColumnDots(dots, x.Duplicate(rows.Slice(0, 0, p.k, length)), x.Duplicate(cols.Slice(0, 0, p.k, length)))
	}
	x.Geam(dots, alpha, dots.Matrix(), p.beta, x.Input("c"))
	return judge(dots.Matrix())
}
