// Package lstsq is least squares at any rank: of all the x that make ‖a·x − b‖ least, the shortest.
//
// QR reduces the matrix to a square triangle T, whose singular values are a's:
//
//	tall:  a = Q·R,    T = R,    x = T⁺·Qᴴ·b
//	wide:  aᵀ = Q·R,   T = Rᵀ,   x = conj(Q)·T⁺·b
//
// If T's inverse is small enough to prove that the rank is full, T⁺ is a triangular solve. Otherwise it comes from T's SVD.
package lstsq

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/qr"
	"github.com/linalgd/linalgd/kernels/svd"
)

// Ops declares lstsq.
func Ops() op.Set {
	return op.Set{{
		Name:    "lstsq",
		Summary: "Least squares",
		Doc: "Gives the `x` that makes ‖a·x − b‖ least, and the shortest one if there are several. Like NumPy, it computes in " +
			"double precision, and rounds the outputs if the operands are single.",
		Example:   `{"a": [[1, 0], [1, 1], [1, 2]], "b": [1, 2, 4]}`,
		Signature: "(m,n),(m,k?)->(n,k?),(k?),(),(p); p=min(m,n)",
		Operands: []op.Operand{
			{Name: "a", Doc: "A matrix of any shape and rank."},
			{Name: "b", Doc: "A vector, or a matrix with one right side in each column."},
		},
		Params: op.Params{op.Number("rcond", "at least 0 and below 1", func(v float64) bool { return 0 <= v && v < 1 }).
			WithDoc("Singular values up to rcond times the largest count as zero. The default is 2.2e-16·max(m, n).")},
		Outputs: []op.Output{
			{Name: "x", Doc: "The solution."},
			{Name: "residuals", Doc: "‖a·x − b‖² for each right side, at any rank.", Real: true, OnHost: true, OnRequest: true},
			{Name: "rank", Doc: "How many singular values count.", DType: array.Int32, OnHost: true, OnRequest: true},
			{Name: "s", Doc: "The singular values of `a`, descending.", Real: true, OnRequest: true},
		},
		DType:     op.PromoteToFloat().InDouble(),
		Flops:     flops,
		Launches:  func(args op.Args) int { return 16 + args.Dims["p"] },
		Workspace: workspace,
		Run:       run,
		Batched:   &op.Batched{Applies: qr.FitsBatch, Workspace: batchedWorkspace, Run: run},
	}}
}

func dims(args op.Args) (m, n, p, k int) {
	return args.Dims["m"], args.Dims["n"], args.Dims["p"], args.Dims["k"]
}

// flops counts the SVD, which only a matrix of low rank needs, so that such a job is not taken for hung.
func flops(args op.Args) float64 {
	m, n, p, k := dims(args)
	return qr.Flops(max(m, n), p, 2*k) + svd.SquareFlops(p, true)/4
}

// finishWorkspace is for the copies of x and of s, the residual and the check.
func finishWorkspace(args op.Args) int64 {
	m, n, p, k := dims(args)
	return args.Bytes(3, n, k) + args.Bytes(2, m, k) + args.Bytes(2, p) + check.NormwiseWorkspace(args, k, k, m, m, m, n, n, p)
}

func workspace(args op.Args) int64 {
	m, n, p, k := dims(args)
	square := max(svd.SquareWorkspace(args, p, true), svd.SquareWorkspace(args, p, false))
	return qr.Workspace(args, max(m, n), p, k) + square + args.Bytes(p, p) + args.Bytes(4, p, k) + finishWorkspace(args)
}

func batchedWorkspace(args op.Args) int64 {
	m, n, p, k := dims(args)
	return args.Bytes(m+n+p+2, p) + args.Bytes(2, p, k) + max(svd.BatchWorkspace(args, max(m, n), p, p), finishWorkspace(args))
}

// solution is x, and what is known of the matrix that gave it.
type solution struct {
	x device.Matrix
	// s is empty if the singular values were neither wanted nor needed.
	s       device.View
	members []spectrum
}

// spectrum is how one matrix's singular values lie about the cutoff.
type spectrum struct {
	rank int
	// inverseNorm bounds the norm of the pseudoinverse, and dropped is the largest singular value that counts as zero.
	inverseNorm, dropped float64
}

// problem is the operands, scaled.
type problem struct {
	*op.Exec
	a, b  scaled.Matrix
	rcond float64
}

func run(x *op.Exec) (err error) {
	m, n, p, _ := dims(x.Args)
	l := problem{Exec: x, rcond: x.DType.Eps() * float64(max(m, n))}
	if x.Args.Has("rcond") {
		l.rcond = x.Args.Number("rcond")
	}
	if l.a, err = scaled.Operand(x, "a", device.Full); err != nil {
		return err
	}
	if l.b, err = scaled.Operand(x, "b", device.Full); err != nil {
		return err
	}
	switch {
	case x.Batch != nil:
		c, f := check.NewNormwise(x), svd.Factors{U: x.New(m, p).Matrix(), S: x.NewOf(x.DType.Real(), p, 1), VH: x.New(p, n).Matrix()}
		svd.Batch(x, c, l.a, f)
		found, err := l.solveBySVD(f, l.b.Source)
		if err != nil {
			return err
		}
		return l.finish(c, found)
	case p == 0:
		zeros := x.New(n, x.Args.Dims["k"])
		x.Fill(zeros, device.Full, 0)
		return l.finish(check.NewNormwise(x), solution{zeros.Matrix(), x.NewOf(x.DType.Real(), 0, 1), []spectrum{{}}})
	case m >= n:
		return qr.Factor(x, l.a, func(q qr.Factors) error {
			return l.solveTriangle(solve.Triangle{Matrix: q.R().Matrix(), Part: device.Upper}, q.Project(l.b), l.finish)
		})
	default:
		return qr.Factor(x, l.a.Apply(device.Transpose), func(q qr.Factors) error {
			return l.solveTriangle(solve.Triangle{Matrix: q.R().Matrix().T(), Part: device.Lower}, l.b.Copy(x),
				func(c *check.Normwise, found solution) error {
					found.x = q.Multiply(found.x.Apply(device.Conjugate)).Apply(device.Conjugate)
					return l.finish(c, found)
				})
		})
	}
}

// solveTriangle finds t⁺·rhs, and calls use with it and with the tests so far.
func (l problem) solveTriangle(t solve.Triangle, rhs device.View, use func(*check.Normwise, solution) error) error {
	x, square := l.Exec, l.a.WithSameNorm(t.Matrix)
	inverse := x.Identity(rhs.Rows)
	t.Solve(x, inverse)
	inverseNorm := x.Norms(inverse)
	x.Release(inverse)
	if err := x.Sync(); err != nil {
		return err
	}
	// Frobenius norms bound the largest singular value, and the reciprocal of the smallest. An inverse has no correct digit unless
	// their product is well under 1/eps.
	isFullRank := inverseNorm[0]*l.a.Norm()*max(l.rcond, x.DType.Eps()) < 0.5
	finish := func(f svd.Factors) (err error) {
		c, found := check.NewNormwise(x), solution{s: f.S, members: []spectrum{{rank: rhs.Rows, inverseNorm: inverseNorm[0]}}}
		c.SameNorm("‖R‖ = ‖a‖", t.Matrix.View, l.a.Norms())
		if !f.S.Empty() {
			svd.Check(x, c, square, f)
		}
		if isFullRank {
			found.x = x.Duplicate(rhs.Matrix()).Matrix()
			t.Solve(x, found.x.View)
		} else if found, err = l.solveBySVD(f, rhs.Matrix()); err != nil {
			return err
		}
		return use(c, found)
	}
	if isFullRank && !x.Args.Wants("s") {
		return finish(svd.Factors{})
	}
	return svd.Square(x, square, !isFullRank, finish)
}

// solveBySVD is V·diag(s)⁺·Uᴴ·rhs, for one matrix or each of a batch.
func (l problem) solveBySVD(f svd.Factors, rhs device.Matrix) (solution, error) {
	x, p := l.Exec, f.S.Rows
	values := x.DownloadValues(f.S)
	if err := x.Sync(); err != nil {
		return solution{}, err
	}
	found, reciprocals := solution{s: f.S, members: make([]spectrum, x.Count())}, make([]float64, values.Len())
	for i := range reciprocals {
		// The reciprocal of a smaller value could overflow in the products that follow.
		const negligible = 0x1p-700
		member, s := &found.members[i/p], real(values.At(i))
		if s > max(l.rcond, negligible)*real(values.At(i/p*p)) {
			reciprocals[i] = 1 / s
			member.rank, member.inverseNorm = member.rank+1, 1/s
		} else {
			member.dropped = math.Max(member.dropped, s)
		}
	}
	freeAllExcept := x.Scope()
	inverted := x.DiagonalMatrix(x.UploadValues(x.DType, reciprocals)).Matrix()
	found.x = x.Product(f.VH.H(), x.Product(inverted, x.Product(f.U.H(), rhs)))
	freeAllExcept(found.x.View)
	return found, nil
}
