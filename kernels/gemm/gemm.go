// Package gemm computes c = alpha·op(a)·op(b) + beta·c, or only the diagonal of it.
//
// It follows IEEE arithmetic and the reference BLAS: NaN spreads, and what a zero scalar multiplies is never read.
// A product that the device cannot hold, or whose copies are worth hiding, is streamed: share.go divides it among
// devices, tiling.go sizes its tiles, and pipeline.go moves and multiplies them.
package gemm

import (
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/check"
)

// Ops returns gemm.
func Ops() op.Set {
	return op.Set{{
		Name: "gemm", Operands: []string{"a", "b", "c"}, Required: 2, Outputs: []string{"c"}, Stacked: stacked, Plan: plan,
		Params: []op.Param{op.Scalar("alpha"), op.Scalar("beta"), op.Trans("transa"), op.Trans("transb"), op.Flag("diagonal")},
	}}
}

// stacked is true of a c that has the shape of a batch of vectors, as the result of a batch then has.
func stacked(args op.Args, operand string) bool {
	left, right := len(args.Operands["a"].Shape), len(args.Operands["b"].Shape)
	givesVectors := max(left, right) == 3 && (min(left, right) == 1 || args.Flag("diagonal", false))
	return operand == "c" && givesVectors && len(args.Operands["c"].Shape) == 2
}

// product is an m×k matrix times a k×n one.
type product struct {
	m, n, k        int
	alpha, beta    complex128
	transa, transb device.Trans
	audit          check.Plan
}

func plan(args op.Args) (*op.Plan, error) {
	if err := args.Axes("a", "b"); err != nil {
		return nil, err
	}
	dtype, err := args.DType("a", "b", "c", "alpha", "beta")
	if err != nil {
		return nil, err
	}
	p, shape, err := measure(args)
	if err != nil {
		return nil, err
	}

	plan := &op.Plan{DType: dtype}
	inner := p.k
	if p.vanishes() {
		inner = 0
	}
	if args.Flag("diagonal", false) {
		if len(shape) != 2 {
			return nil, problem.New(problem.ShapeMismatch, "diagonal=true needs two matrices, not %s and %s",
				args.Describe("a"), args.Describe("b"))
		}
		length := min(p.m, p.n)
		shape, p.audit = []int{length}, check.NewPlan(args, length, 1, inner, length, length, 1)
		plan.Run, plan.Flops = p.diagonal, 2*float64(length)*float64(p.k)
		plan.Scratch = array.Bytes(dtype, length) + max(op.LayoutBytes(dtype, p.m, p.k), op.LayoutBytes(dtype, p.k, p.n))
	} else {
		p.audit = check.NewPlan(args, p.m, p.n, inner, p.m, p.m)
		plan.Run, plan.Flops = p.whole, 2*float64(p.m)*float64(p.n)*float64(p.k)
		if p.beta == 0 {
			plan.Scratch = array.Bytes(dtype, p.m, p.n)
		} else if args.Operands["c"].IsFortran() {
			plan.Scratch = op.LayoutBytes(dtype, p.m, p.n)
		}
		if p.addsInPanels(dtype) {
			plan.Scratch = max(plan.Scratch, array.Bytes(dtype, p.panelRows(), p.n))
		}
	}
	if args.Has("c") && !slices.Equal(args.Operands["c"].Shape, shape) {
		return nil, args.Mismatch("c", "must have the shape of the result, %s", array.FormatShape(shape))
	}
	plan.Outputs, plan.Scratch = []array.Spec{array.NewSpec(dtype, shape...)}, plan.Scratch+p.audit.Bytes
	plan.Together = p.together(args, dtype)
	if p.m > 0 && p.n > 0 {
		plan.Streamed = p.streamed(args, dtype)
	}

	if p.vanishes() {
		plan.Flops = 0
	} else {
		plan.Reads, plan.Flops = []string{"a", "b"}, op.Flops(dtype, plan.Flops)
		// A factor is changed only to give the diagonal's dots whole columns, or to conjugate it.
		for i, trans := range []device.Trans{p.transa, p.transb} {
			if args.Flag("diagonal", false) || dtype.IsComplex() && trans&device.Conjugate != 0 {
				plan.Consumes = append(plan.Consumes, plan.Reads[i])
			}
		}
	}
	if p.beta != 0 {
		plan.Reads, plan.Consumes = append(plan.Reads, "c"), append(plan.Consumes, "c")
	}
	return plan, nil
}

// measure finds the product's dimensions, and its shape as numpy.matmul gives it: a vector is a row on the left and a
// column on the right, and that axis is dropped from the result.
func measure(args op.Args) (product, []int, error) {
	p := product{m: 1, n: 1, alpha: args.Scalar("alpha", 1), transa: args.Trans("transa"), transb: args.Trans("transb")}
	if args.Has("c") {
		p.beta = args.Scalar("beta", 1)
	} else if args.Scalar("beta", 0) != 0 {
		return p, nil, problem.New(problem.BadRequest, "beta scales the operand c, which is missing").In("c")
	}

	left, right := args.ShapeUnder("a", p.transa), args.ShapeUnder("b", p.transb)
	if p.k = left[len(left)-1]; p.k != right[0] {
		return p, nil, args.Mismatch("b", "cannot multiply %s: op(a) has %d columns and op(b) has %d rows",
			args.Describe("a"), p.k, right[0]).WithHint("Check the order of the operands, transa and transb.")
	}
	var shape []int
	if len(left) == 2 {
		p.m, shape = left[0], append(shape, left[0])
	} else {
		p.transa |= device.Transpose
	}
	if len(right) == 2 {
		p.n, shape = right[1], append(shape, right[1])
	} else {
		p.transb &^= device.Transpose
	}
	return p, shape, nil
}

// vanishes reports whether the product adds nothing to beta·c.
func (p product) vanishes() bool { return p.alpha == 0 || p.m == 0 || p.n == 0 || p.k == 0 }

// oriented is the operand c as an m×n matrix: a vector may stand for a row.
func (p product) oriented(c device.Matrix) device.Matrix {
	if rows, _ := c.Dims(); rows != p.m {
		return c.T()
	}
	return c
}

// whole computes cᵀ = op(b)ᵀ·op(a)ᵀ, which is c in C order, so that C-order operands never move.
func (p product) whole(x *op.Exec) error {
	judge := p.expectWhole(x)
	var c device.View
	if p.beta == 0 {
		c = x.New(p.n, p.m)
	} else {
		c = device.NewView(x.ColumnMajor(x.Input("c").T()).Buffer, x.DType, p.n, p.m)
	}
	if p.vanishes() {
		x.Geam(c, p.beta, c.Matrix(), 0, device.Matrix{})
		return judge(x.Return(0, c.Matrix().T()))
	}
	left, right := forBLAS(x, x.Input("b").Apply(p.transb).T()), forBLAS(x, x.Input("a").Apply(p.transa).T())
	if p.addsInPanels(x.DType) {
		panel := x.New(p.n, p.panelRows())
		for rows := range (span{0, p.m}).cut(panel.Cols) {
			terms, sum := panel.Slice(0, 0, p.n, rows.length), c.Slice(0, rows.first, p.n, rows.length)
			x.Gemm(p.alpha, left, right.Slice(0, rows.first, p.k, rows.length), 0, terms)
			x.Geam(sum, 1, terms.Matrix(), p.beta, sum.Matrix())
		}
	} else {
		x.Gemm(p.alpha, left, right, p.beta, c)
	}
	return judge(x.Return(0, c.Matrix().T()))
}

// addsInPanels reports whether beta·c must be added outside the BLAS. Some libraries multiply by a real beta as if it were
// complex, and (1 + 0i)·(Inf + 0i) is Inf + NaN·i. The product is then made a panel of rows at a time, to need little memory.
func (p product) addsInPanels(dtype array.DType) bool {
	return dtype.IsComplex() && p.beta != 0 && !p.vanishes()
}

// panelRows is the height of a panel that has enough entries to keep a card busy.
func (p product) panelRows() int {
	const entries = 1 << 24
	return min(p.m, max(1, entries/p.n))
}

// forBLAS carries out a bare conjugation, the one Trans that BLAS lacks.
func forBLAS(x *op.Exec, m device.Matrix) device.Matrix {
	if m.Trans == device.Conjugate {
		return x.ColumnMajor(m).Matrix()
	}
	return m
}

// diagonal computes only row i of op(a) times column i of op(b), for each i.
func (p product) diagonal(x *op.Exec) error {
	length, alpha, judge := min(p.m, p.n), p.alpha, p.expectDiagonal(x)
	dots := x.New(length, 1)
	if p.vanishes() {
		alpha = 0
	} else {
		rows, cols := x.ColumnMajor(x.Input("a").Apply(p.transa).T()), x.ColumnMajor(x.Input("b").Apply(p.transb))
		x.ColumnDots(dots, rows.Slice(0, 0, p.k, length), cols.Slice(0, 0, p.k, length))
	}
	x.Geam(dots, alpha, dots.Matrix(), p.beta, x.Input("c"))
	return judge(x.Return(0, dots.Matrix()))
}
