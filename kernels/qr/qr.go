// Package qr is the factorization a = Q·R, where Q has orthonormal columns and R is upper triangular. The SVD and least squares use
// it too, to reduce a matrix to a square.
//
// A tall matrix is tried by CholeskyQR, which is all products. Householder's method serves any matrix.
package qr

import (
	"cmp"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
)

// Ops declares qr.
func Ops() op.Set {
	return op.Set{{
		Name:    "qr",
		Summary: "QR factorization",
		Doc: "Factors a as Q·R, at any rank. The signs are LAPACK's: R's diagonal is real, and may be negative. " +
			"With `outputs=r`, Q is not formed.",
		Example:       `{"a": [[3, 1], [4, 2], [0, 2]]}`,
		Signature:     "(m,n)->(m,p),(p,n); p=min(m,n)",
		SignatureWhen: map[string]string{"mode=complete": "(m,n)->(m,m),(m,n)"},
		Operands:      []op.Operand{{Name: "a", Doc: "A matrix of any shape."}},
		Params: op.Params{op.Choice("mode", "reduced", "complete").WithDefault("reduced").
			WithDoc("`complete` makes Q square, and adds rows of zeros to R.")},
		Outputs:   []op.Output{{Name: "q", Doc: "Q, whose columns are orthonormal."}, {Name: "r", Doc: "R, which is upper triangular."}},
		DType:     op.PromoteToFloat(),
		Flops:     flops,
		Launches:  func(args op.Args) int { return 4 + min(args.Dims["m"], args.Dims["n"])/16 },
		Workspace: workspace,
		Run:       run,
		Batched:   &op.Batched{Applies: FitsBatch, Workspace: batchedWorkspace, Run: runBatched},
	}}
}

// FitsBatch reports whether an m×n operand is small enough for device.BatchedDecompositions.
func FitsBatch(args op.Args) bool {
	m, n := args.Operands["a"].Dims()
	return 0 < min(m, n) && min(m, n) <= device.MaxBatchedDecompositionOrder
}

// shape gives a's rows and columns, the rows of R, and the columns of Q that are to be formed.
func shape(args op.Args) (m, n, rRows, qCols int) {
	m, n = args.Dims["m"], args.Dims["n"]
	if rRows = min(m, n); args.Text("mode") == "complete" {
		rRows = m
	}
	if args.Wants("q") {
		qCols = rRows
	}
	return m, n, rRows, qCols
}

// Flops counts the operations that factor an m×n matrix, and multiply Q by this many columns.
func Flops(m, n, cols int) float64 {
	long, short := float64(max(m, n)), float64(min(m, n))
	return 2*short*short*(long-short/3) + 2*float64(m)*short*float64(cols)
}

func flops(args op.Args) float64 {
	m, n, _, qCols := shape(args)
	return Flops(m, n, qCols)
}

// Workspace is the most memory that Factor holds for an m×n matrix, up to the end of a Multiply with this many columns. Project
// also needs room for its result.
func Workspace(args op.Args, m, n, cols int) int64 {
	return max(householderWorkspace(args, m, n, cols), choleskyWorkspace(args, m, n, cols))
}

func workspace(args op.Args) int64 {
	m, n, rRows, qCols := shape(args)
	return Workspace(args, m, n, qCols) + args.Bytes(rRows, n) + check.NormwiseWorkspace(args, n, n, n, m, m, m)
}

// Factors is Q and R, where Q is kept in whatever form its method leaves it.
type Factors interface {
	// R has min(m, n) rows, and its zeros.
	R() device.View
	// Multiply is Q·y.
	Multiply(y device.Matrix) device.Matrix
	// Project is Qᴴ·b, with min(m, n) rows.
	Project(b scaled.Matrix) device.View
}

// Factor factors a, which is not conjugated, and calls use. If the factors fail use's check, it gets another method's.
func Factor(x *op.Exec, a scaled.Matrix, use func(Factors) error) error {
	return tryMethods(x, a, func(f *cholesky) error { return use(f) }, func(f Householder) error { return use(f) })
}

// FactorByHouseholder is Factor for a caller that needs all of the square Q.
func FactorByHouseholder(x *op.Exec, a scaled.Matrix, use func(Householder) error) error {
	return tryMethods(x, a, nil, use)
}

func tryMethods(x *op.Exec, a scaled.Matrix, useCholesky func(*cholesky) error, useHouseholder func(Householder) error) error {
	methods := []op.Method{
		{Name: "cholesky_qr", Run: func() error {
			f, err := newCholesky(x, a)
			if err != nil {
				return err
			}
			return useCholesky(f)
		}},
		{Name: "householder", Run: func() error { return useHouseholder(NewHouseholder(x, a.Copy(x))) }},
		{Name: "perturbed_householder", Run: func() error { return useHouseholder(NewHouseholder(x, perturbedCopy(x, a))) }},
	}
	if useCholesky == nil || !triesCholesky(x, a) {
		methods = methods[1:]
	}
	return x.Try(methods...)
}

func run(x *op.Exec) error {
	a, err := scaled.Operand(x, "a", device.Full)
	if err != nil {
		return err
	}
	m, n, rRows, qCols := shape(x.Args)
	finish := func(r device.View, q device.Matrix) error {
		padded := x.NewOutput("r", rRows, n)
		x.Fill(padded.Slice(r.Rows, 0, rRows-r.Rows, n).View, device.Full, 0)
		x.Assign(padded.Slice(0, 0, r.Rows, n).View, r.Matrix().T())
		if err := verify(x, a, x.Return("q", q), padded); err != nil {
			return err
		}
		return a.Restore(x, "r", padded)
	}
	useCholesky := func(f *cholesky) error {
		if err := f.takeHouseholderSigns(); err != nil {
			return err
		}
		if qCols == 0 {
			return finish(f.R(), device.Matrix{})
		}
		return finish(f.R(), f.Multiply(x.Identity(n).Matrix()))
	}
	if rRows > min(m, n) {
		useCholesky = nil
	}
	return tryMethods(x, a, useCholesky, func(f Householder) error { return finish(f.R(), f.Q(qCols)) })
}

// verify checks q·r = a and qᴴ·q = I, or without q, rᴴ·r = aᴴ·a.
func verify(x *op.Exec, a scaled.Matrix, q, r device.Matrix) error {
	c := check.NewNormwise(x)
	if !x.Args.Wants("q") {
		CheckGram(c, a, r)
	} else {
		c.Equal("Q·R = a", a.AsProduct(), check.Of(q, r), a.ErrorScale(x))
		c.Orthonormal("Qᴴ·Q = I", q)
	}
	return c.Verify()
}

// CheckGram tests rᴴ·r = aᴴ·a, which is all that can be known of r without Q.
func CheckGram(c *check.Normwise, a scaled.Matrix, r device.Matrix) {
	norms := a.Norms()
	difference := c.Measure(a.Apply(device.ConjTrans).AsProduct().Times(a.AsProduct()), check.Of(r.H(), r).Scaled(-1))
	c.Small("Rᴴ·R = aᴴ·a", func(i int) (float64, float64) { return difference[i] / cmp.Or(norms[i], 1), norms[i] })
}

func batchedWorkspace(args op.Args) int64 {
	m, n, _, qCols := shape(args)
	work := array.Bytes(array.Float64, device.BatchedWorkLength(args.DType, m, n, qCols, false))
	return max(work, check.NormwiseWorkspace(args, max(m, n), max(m, n), m, m))
}

func runBatched(x *op.Exec) error {
	a, err := scaled.Operand(x, "a", device.Full)
	if err != nil {
		return err
	}
	m, n, rRows, qCols := shape(x.Args)
	q, r := device.Matrix{}, x.NewOutput("r", rRows, n)
	if qCols > 0 {
		q = x.NewOutput("q", m, qCols)
	}
	work := x.NewOf(array.Float64, device.BatchedWorkLength(x.DType, m, n, qCols, false), 1)
	x.Batch.QR(q, r, a.Source, work)
	x.Release(work)
	return verify(x, a, q, r)
}
