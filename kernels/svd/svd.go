// Package svd is the singular value decomposition a = U·diag(s)·Vᴴ.
//
// A wide matrix is transposed, and a tall one reduced by QR: a = Q·R and R = U′·diag(s)·Vᴴ give U = Q·U′. square.go has the rest.
package svd

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/validate"
	"github.com/linalgd/linalgd/kernels/qr"
)

// Ops declares svd.
func Ops() op.Set {
	return op.Set{{
		Name:    "svd",
		Summary: "Singular value decomposition",
		Doc: "Factors a as u·diag(s)·vh. As in LAPACK, the error in each singular value is small beside the largest. " +
			"`outputs=s` computes no vectors, and for a tall matrix, `outputs=s,vh` does not form `u`.",
		Example:       `{"a": [[3, 0], [4, 5]]}`,
		Signature:     "(m,n)->(m,p),(p),(p,n); p=min(m,n)",
		SignatureWhen: map[string]string{"full_matrices=true": "(m,n)->(m,m),(p),(n,n); p=min(m,n)"},
		Operands:      []op.Operand{{Name: "a", Doc: "A matrix of any shape."}},
		Params:        op.Params{op.Bool("full_matrices").WithDoc("Makes `u` and `vh` square.")},
		Outputs: []op.Output{
			{Name: "u", Doc: "The left singular vectors, as columns."},
			{Name: "s", Doc: "The singular values, descending.", Real: true},
			{Name: "vh", Doc: "Vᴴ, where the columns of V are the right singular vectors."},
		},
		DType:     op.PromoteToFloat(),
		Flops:     func(args op.Args) float64 { return newTask(args).flops() },
		Launches:  func(args op.Args) int { return 8 + args.Dims["p"] },
		Workspace: func(args op.Args) int64 { return newTask(args).workspace(args) },
		Run:       run,
		Batched:   &op.Batched{Applies: qr.FitsBatch, Workspace: batchedWorkspace, Run: runBatched},
	}}
}

// Factors is U·diag(S)·VH. Without vectors, it has only S.
type Factors struct {
	U, VH device.Matrix
	S     device.View
	// fromBidiagonal is set by the methods that iterate on a bidiagonal matrix.
	fromBidiagonal bool
}

// T is the factors of the transpose.
func (f Factors) T() Factors {
	f.U, f.VH = f.VH.T(), f.U.T()
	return f
}

// task is a call, with a wide matrix transposed, so that m ≥ n.
type task struct {
	m, n       int
	transposed bool
	// vectors is set if any are wanted. uCols is 0 if U is not among them.
	vectors bool
	uCols   int
}

func newTask(args op.Args) task {
	m, n := args.Dims["m"], args.Dims["n"]
	t := task{m: max(m, n), n: min(m, n), transposed: m < n, vectors: args.Wants("u") || args.Wants("vh")}
	// A square matrix gets both sets of vectors, since the check needs them.
	if t.vectors && m == n || args.Wants(t.oriented("u", "vh")) {
		if t.uCols = t.n; args.Bool("full_matrices") {
			t.uCols = t.m
		}
	}
	return t
}

// oriented names the output that holds a factor of the task's matrix.
func (t task) oriented(name, ifTransposed string) string {
	if t.transposed {
		return ifTransposed
	}
	return name
}

func (t task) flops() float64 {
	if t.m == t.n {
		return SquareFlops(t.n, t.vectors)
	}
	return qr.Flops(t.m, t.n, t.uCols) + SquareFlops(t.n, t.vectors)
}

func (t task) workspace(args op.Args) int64 {
	bytes := SquareWorkspace(args, t.n, t.vectors) + check.NormwiseWorkspace(args, t.m, t.m, t.m, t.n, t.n, t.n)
	if t.m > t.n {
		bytes += qr.Workspace(args, t.m, t.n, t.uCols)
	}
	if t.transposed {
		bytes += args.TransposeBytes(t.m, t.uCols)
	}
	return bytes
}

func run(x *op.Exec) error {
	a, err := scaled.Operand(x, "a", device.Full)
	if err != nil {
		return err
	}
	t := newTask(x.Args)
	if t.transposed {
		a = a.Apply(device.Transpose)
	}
	// finish returns the factors of a matrix, which is a or its R, and checks them as they are returned.
	finish := func(c *check.Normwise, of scaled.Matrix, f Factors) error {
		if t.transposed {
			f = f.T()
		}
		s := x.Return("s", f.S.Matrix())
		if f.U, f.VH = x.Return("u", f.U), x.Return("vh", f.VH); t.transposed {
			f = f.T()
		}
		Check(x, c, of, f)
		if err := c.Verify(); err != nil {
			return err
		}
		return a.Restore(x, "s", s)
	}
	if t.n == 0 {
		identity := qr.NewHouseholder(x, x.New(t.m, 0)).Q(t.uCols)
		return finish(check.NewNormwise(x), a, Factors{U: identity, S: x.NewOf(x.DType.Real(), 0, 1), VH: x.New(0, 0).Matrix()})
	}
	if t.m == t.n {
		return Square(x, a, t.vectors, func(f Factors) error { return finish(check.NewNormwise(x), a, f) })
	}
	reduced := func(q qr.Factors, formU func(device.Matrix) device.Matrix) error {
		r := a.WithSameNorm(q.R().Matrix())
		return Square(x, r, t.vectors, func(f Factors) error {
			c := check.NewNormwise(x)
			if t.uCols == 0 {
				qr.CheckGram(c, a, r.Source)
				return finish(c, r, f)
			}
			f.U = formU(f.U)
			return finish(c, a, f)
		})
	}
	if t.uCols > t.n {
		return qr.FactorByHouseholder(x, a, func(q qr.Householder) error {
			return reduced(q, func(u device.Matrix) device.Matrix { return q.MultiplyPadded(u, t.uCols) })
		})
	}
	return qr.Factor(x, a, func(q qr.Factors) error { return reduced(q, q.Multiply) })
}

// Check tests the factors of a matrix that is not wide. Without vectors, it can test only that s has the matrix's norm.
func Check(x *op.Exec, c *check.Normwise, a scaled.Matrix, f Factors) {
	m, n := a.Dims()
	if f.U.View.Empty() {
		c.SameNorm("‖s‖ = ‖a‖", f.S, a.Norms())
		return
	}
	product := check.Of(f.U.Slice(0, 0, m, n)).Times(check.Diagonal(f.S), check.Of(f.VH))
	equal := c.Equal
	if f.fromBidiagonal {
		equal = c.EqualAfterDeflation
	}
	equal("u·diag(s)·vh = a", a.AsProduct(), product, a.ErrorScale(x))
	c.Orthonormal("the orthogonality of the left vectors", f.U)
	c.Orthonormal("the orthogonality of the right vectors", f.VH.H())
}

// BatchWorkspace is what Batch takes for a moment, for each member.
func BatchWorkspace(args op.Args, m, n, uCols int) int64 {
	work := array.Bytes(array.Float64, device.BatchedWorkLength(args.DType, m, n, uCols, uCols > 0))
	return max(work, check.NormwiseWorkspace(args, m, m, m, n))
}

// Batch fills in the factors of each member of a, which may be wide, and adds their tests to c.
func Batch(x *op.Exec, c *check.Normwise, a scaled.Matrix, f Factors) {
	if m, n := a.Dims(); m < n {
		a, f = a.Apply(device.Transpose), f.T()
	}
	m, n := a.Dims()
	_, uCols := f.U.Dims()
	work := x.NewOf(array.Float64, device.BatchedWorkLength(x.DType, m, n, uCols, uCols > 0), 1)
	x.Batch.SVD(f.U, f.S, f.VH, a.Source, work)
	x.Release(work)
	validate.BatchConverged(x, f.S)
	f.fromBidiagonal = true
	Check(x, c, a, f)
}

func batchedWorkspace(args op.Args) int64 {
	t := newTask(args)
	if t.vectors && t.uCols == 0 {
		if t.uCols = t.n; args.Bool("full_matrices") {
			t.uCols = t.m
		}
	}
	return BatchWorkspace(args, t.m, t.n, t.uCols)
}

func runBatched(x *op.Exec) error {
	a, err := scaled.Operand(x, "a", device.Full)
	if err != nil {
		return err
	}
	m, n := a.Dims()
	f := Factors{S: x.NewOutputVector("s", min(m, n))}
	if uCols, vhRows := min(m, n), min(m, n); newTask(x.Args).vectors {
		if x.Args.Bool("full_matrices") {
			uCols, vhRows = m, n
		}
		f.U, f.VH = x.NewOutput("u", m, uCols), x.NewOutput("vh", vhRows, n)
	}
	c := check.NewNormwise(x)
	Batch(x, c, a, f)
	return c.Verify()
}
