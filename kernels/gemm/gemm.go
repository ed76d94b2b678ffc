// Package gemm computes c = alpha·op(a)·op(b) + beta·c, or only the diagonal of it.
//
// batched.go is the fast path for many small products. The files named tiled are the path for a product that the
// device cannot hold, or whose copies are worth overlapping with its arithmetic. matmul.go is NumPy's product, which
// is the same code for floating dtypes. For the others it is the files named integer.
package gemm

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// Ops declares gemm and matmul.
func Ops() op.Set {
	gemm := op.Op{
		Name:    "gemm",
		Summary: "Multiply matrices",
		Doc: "Gives `c` = alpha·op(a)·op(b) + beta·c, shaped as `numpy.matmul` shapes it. As in the reference BLAS, NaN spreads, " +
			"an operand whose scalar is 0 is never read, and an inner dimension of 0 gives beta·c. " +
			"`alpha` and `beta` are first rounded to the result's precision.",
		Example:       `{"a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]]}`,
		Signature:     "(m?,k),(k,n?),(m?,n?)->(m?,n?)",
		SignatureWhen: map[string]string{"diagonal=true": "(m,k),(k,n),(p)->(p); p=min(m,n)"},
		Operands: []op.Operand{
			{Name: "a", Doc: "A matrix, or a vector that counts as a row.", TransposedBy: "transa"},
			{Name: "b", Doc: "A matrix, or a vector that counts as a column.", TransposedBy: "transb"},
			{Name: "c", Doc: "What the product is added to.", Optional: true},
		},
		Params: op.Params{
			op.Complex("alpha").WithDefault(1 + 0i).WithDoc("Scales the product."),
			op.Complex("beta").WithDoc("Scales the operand `c`. It is 1 by default, and without `c` it can only be 0."),
			op.Trans("transa", "a"), op.Trans("transb", "b"),
			op.Bool("diagonal").WithDoc("Gives only the product's diagonal, as a vector."),
			op.ProductMethod(),
		},
		Outputs:  []op.Output{{Name: "c", Doc: "The result."}},
		DType:    op.PromoteToFloat(),
		Validate: requireCForBeta,
	}
	return op.Set{asProduct(gemm, newProduct), matmulOp()}
}

// asProduct completes a declaration with the functions that multiply. read gives the product that a call's arguments ask for.
func asProduct(o op.Op, read func(op.Args) product) op.Op {
	o.Use = func(args op.Args, operand string) op.Use { return read(args).use(operand) }
	o.Flops = func(args op.Args) float64 { return read(args).flops() }
	o.Workspace = func(args op.Args) int64 { return read(args).workspace() }
	o.EmulationBytes = func(args op.Args, rates device.Rates) int64 { return read(args).emulationBytes(rates) }
	o.Run = func(x *op.Exec) error { return read(x.Args).run(x) }
	o.Batched = &op.Batched{
		Workspace: func(args op.Args) int64 { return read(args).batchedWorkspace() },
		Run:       func(x *op.Exec) error { return read(x.Args).runBatched(x) },
	}
	o.Tiled = func(args op.Args) *op.Tiled { return read(args).tiled() }
	return o
}

func requireCForBeta(args op.Args) error {
	if args.Complex("beta") != 0 && !args.HasOperand("c") {
		return problem.New(problem.BadRequest, "beta scales the operand c, which is missing").In("c")
	}
	return nil
}

// product is the arguments of a call: op(a) is m×k, and op(b) is k×n.
type product struct {
	args           op.Args
	dtype          array.DType
	m, n, k        int
	alpha, beta    complex128
	transa, transb device.Trans
	// diagonal is set if only the result's diagonal is wanted, whose length is min(m, n).
	diagonal bool
}

func newProduct(args op.Args) product {
	p := product{
		args: args, dtype: args.DType, m: args.Dims["m"], n: args.Dims["n"], k: args.Dims["k"], diagonal: args.Bool("diagonal"),
		transa: args.Trans("transa"), transb: args.Trans("transb"),
	}
	// BLAS takes its scalars in the product's precision. The other primitives, and the check, must work with the same numbers.
	p.alpha, p.beta = p.dtype.Round(args.Complex("alpha")), p.dtype.Round(args.Complex("beta"))
	if args.HasOperand("c") && !args.Has("beta") {
		p.beta = 1
	}
	// A vector arrives as one column, but on the left it counts as a row.
	if len(args.Operands["a"].Shape) == 1 {
		p.transa |= device.Transpose
	}
	if len(args.Operands["b"].Shape) == 1 {
		p.transb &^= device.Transpose
	}
	return p
}

// isZero reports whether alpha·op(a)·op(b) adds nothing to beta·c.
func (p product) isZero() bool { return p.alpha == 0 || p.m == 0 || p.n == 0 || p.k == 0 }

func (p product) use(operand string) op.Use {
	switch trans := p.args.Trans("trans" + operand); {
	case operand == "c" && p.beta == 0, operand != "c" && p.isZero():
		return op.Unused
	case operand == "c", p.diagonal, p.dtype.IsComplex() && trans&device.Conjugate != 0:
		// A factor is changed only to give the diagonal's dot products contiguous columns, or to conjugate it.
		return op.Overwritten
	default:
		return op.ReadOnly
	}
}

func (p product) flops() float64 {
	switch {
	case p.isZero():
		return 0
	case p.diagonal:
		return 2 * float64(min(p.m, p.n)) * float64(p.k)
	default:
		return 2 * float64(p.m) * float64(p.n) * float64(p.k)
	}
}

func (p product) workspace() (bytes int64) {
	switch {
	case p.diagonal:
		bytes = p.args.Bytes(min(p.m, p.n)) + max(p.args.TransposeBytes(p.m, p.k), p.args.TransposeBytes(p.k, p.n))
	case p.beta == 0:
		bytes = p.args.Bytes(p.m, p.n)
	case !p.args.HostLayout("c").Transposed():
		bytes = p.args.TransposeBytes(p.m, p.n)
	}
	if !p.diagonal && p.addsInPanels() {
		bytes = max(bytes, p.args.Bytes(p.panelRows(), p.n))
	}
	if !p.isCheckedAsVector() {
		bytes += p.checkPlan().Bytes
	}
	return bytes
}

func (p product) emulationBytes(rates device.Rates) int64 {
	if p.diagonal || p.isZero() {
		return 0
	}
	// Operands that turn out to be unsuited may take at most a tenth longer than they would natively. A failed proof has taken up
	// to 0.2 ms longer than its estimate.
	risksLittle := func(e ozaki.Estimate) bool { return e.Proof+0.2e-3 <= e.Native/10 }
	return ozaki.ScratchBytes(p.args, rates, p.shape(), risksLittle)
}

// shape is that of the transposed product, which run computes.
func (p product) shape() ozaki.Shape {
	return ozaki.Shape{M: p.n, N: p.m, K: p.k, Part: device.Full}
}

func (p product) opA(x *op.Exec) device.Matrix { return x.Input("a").Apply(p.transa) }
func (p product) opB(x *op.Exec) device.Matrix { return x.Input("b").Apply(p.transb) }

// asResult is the operand c as an m×n matrix. A vector arrives as one column, but may stand for a row.
func (p product) asResult(c device.Matrix) device.Matrix {
	if rows, _ := c.Dims(); rows != p.m {
		return c.T()
	}
	return c
}

// run computes cᵀ = op(b)ᵀ·op(a)ᵀ. A column-major cᵀ is c in C order, so operands and outputs in C order never move.
func (p product) run(x *op.Exec) error {
	if p.diagonal {
		return p.runDiagonal(x)
	}
	verify := p.beginCheck(x)
	var c device.View
	if p.beta == 0 {
		c = x.New(p.n, p.m)
	} else {
		c = device.NewView(x.ColumnMajor(x.Input("c").T()).Buffer, x.DType, p.n, p.m)
	}
	switch {
	case p.isZero():
		x.Geam(c, p.beta, c.Matrix(), 0, device.Matrix{})
	case ozaki.New(x, x.Emulation.Bytes).Try(p.shape(), p.alpha, p.opB(x).T(), p.opA(x).T(), p.beta, c, device.View{}):
	case p.addsInPanels():
		left, right := forBLAS(x, p.opB(x).T()), forBLAS(x, p.opA(x).T())
		panel := x.New(p.n, p.panelRows())
		for rows := range span.Of(0, p.m).Split(panel.Cols) {
			terms, sum := panel.Slice(0, 0, p.n, rows.Len()), c.Slice(0, rows.Start, p.n, rows.Len())
			x.Gemm(p.alpha, left, right.Slice(0, rows.Start, p.k, rows.Len()), 0, terms)
			x.Geam(sum, 1, terms.Matrix(), p.beta, sum.Matrix())
		}
	default:
		x.Gemm(p.alpha, forBLAS(x, p.opB(x).T()), forBLAS(x, p.opA(x).T()), p.beta, c)
	}
	return verify(x.Return("c", c.Matrix().T()))
}

// addsInPanels reports whether beta·c must be added outside the BLAS. Some libraries multiply by a real beta as if it were
// complex, and (1 + 0i)·(Inf + 0i) is Inf + NaN·i. The product is then made a panel of rows at a time, to need little memory.
func (p product) addsInPanels() bool { return p.dtype.IsComplex() && p.beta != 0 && !p.isZero() }

// panelRows is the height of a panel that has enough entries to keep a GPU busy.
func (p product) panelRows() int {
	const entries = 1 << 24
	return min(p.m, max(1, entries/p.n))
}

// forBLAS conjugates m's entries if m is conjugated but not transposed, since BLAS has no such option.
func forBLAS(x *op.Exec, m device.Matrix) device.Matrix {
	if m.Trans == device.Conjugate {
		return x.ColumnMajor(m).Matrix()
	}
	return m
}

// runDiagonal computes only row i of op(a) times column i of op(b), for each i. It serves a batch too.
func (p product) runDiagonal(x *op.Exec) error {
	length, alpha, verify := min(p.m, p.n), p.alpha, p.beginDiagonalCheck(x)
	dots := x.NewOutput("c", 1, length).View
	if p.isZero() {
		alpha = 0
	} else {
		rows, cols := x.ColumnMajor(p.opA(x).T()), x.ColumnMajor(p.opB(x))
		x.ColumnDots(dots, rows.Slice(0, 0, p.k, length), cols.Slice(0, 0, p.k, length))
	}
	x.Geam(dots, alpha, dots.Matrix(), p.beta, x.Input("c"))
	return verify(dots.Matrix())
}
