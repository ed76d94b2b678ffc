package svd

// The SVD by way of the polar decomposition, after Nakatsukasa and Higham (2013):
//
//	a = P·H,   H = V·diag(s)·Vᴴ,   U = P·V,
//
// where P is unitary and H Hermitian. The QDWH iteration finds P in six steps at most, each made of products and a QR or Cholesky
// factorization. A step keeps the singular vectors of X, and moves each singular value that is in [l, 1] closer to 1:
//
//	X ← X·(linear·I + cubic·Xᴴ·X)·(I + c·Xᴴ·X)⁻¹.

import (
	"cmp"
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/hermitian"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/solve"
	"github.com/linalgd/linalgd/kernels/qr"
)

// maxCholeskyWeight is the largest c at which I + c·X·Xᴴ is well enough conditioned to be formed.
const maxCholeskyWeight = 100

// polarWorkspace allows for a rotation, the rotated matrix and P, beside a step by QR or beside H and its eigenvectors.
func polarWorkspace(args op.Args, n int) int64 {
	return args.Bytes(3, n, n) + max(qr.Workspace(args, 2*n, n, n), args.Bytes(n, n)+hermitian.Workspace(args, n))
}

// byRotatedPolar factors a·W for a random unitary W. QDWH's QR has no pivoting, so it is accurate only if the leading columns of its
// matrix are about as independent as any. In a kernel matrix they are not, and after a random rotation they almost surely are.
func byRotatedPolar(x *op.Exec, a scaled.Matrix, vectors bool) (Factors, error) {
	n, _ := a.Dims()
	rotation := qr.RandomUnitary(x, n)
	// The rotation adds rounding errors of its own, and what is left to try is far slower.
	f, err := polarSVD(x, a.WithSameNorm(a.Times(x, rotation)), vectors, 3*polarTolerance(n))
	if err == nil && vectors {
		f.VH = x.Product(f.VH, rotation.H())
	}
	return f, err
}

func byPolar(x *op.Exec, a scaled.Matrix, vectors bool) (Factors, error) {
	n, _ := a.Dims()
	return polarSVD(x, a, vectors, polarTolerance(n))
}

// polarTolerance is the most eps·‖a‖ by which P·H may differ from a. That is two or three times what LAPACK's SVD usually leaves.
func polarTolerance(n int) float64 { return 12 + 1.5*math.Sqrt(float64(n)) }

func polarSVD(x *op.Exec, a scaled.Matrix, vectors bool, tolerance float64) (Factors, error) {
	freeAllExcept := x.Scope()
	p, err := unitaryFactor(x, a)
	if err != nil {
		return Factors{}, err
	}
	// The eigenvalues of −H ascend as the singular values descend.
	negated, err := negatedHermitianFactor(x, a, p, tolerance)
	if err != nil {
		return Factors{}, err
	}
	found, err := hermitian.Solve(x, negated, vectors)
	if err != nil {
		return Factors{}, err
	}
	s := found.Values
	for i := range s {
		s[i] = max(0, -s[i])
	}
	f := Factors{S: x.UploadValues(x.DType.Real(), s)}
	if !vectors {
		return f, nil
	}
	u, v := x.New(p.Rows, p.Rows), x.ColumnMajor(found.V)
	x.Gemm(1, p.Matrix(), v.Matrix(), 0, u)
	freeAllExcept(u, v, f.S)
	f.U, f.VH = u.Matrix(), v.Matrix().H()
	// Singular values under eps·‖a‖ have not reached 1, so their columns of U are too short.
	if s[len(s)-1] <= 100*x.DType.Eps()*a.Norm() {
		f.U, err = orthonormalized(x, u)
	}
	freeAllExcept(f.U.View, v, f.S)
	return f, err
}

// unitaryFactor runs QDWH from l = eps, so it needs no estimate of the smallest singular value.
func unitaryFactor(x *op.Exec, a scaled.Matrix) (device.View, error) {
	p, eps := a.Copy(x), x.DType.Eps()
	scaled.Multiply(x, p, 1/cmp.Or(a.Norm(), 1))
	for l := eps; 1-l > 4*eps; {
		d := math.Cbrt(4 * (1 - l*l) / (l * l * l * l))
		linear := math.Sqrt(1+d) + math.Sqrt(8-4*d+8*(2-l*l)/(l*l*math.Sqrt(1+d)))/2
		cubic := (linear - 1) * (linear - 1) / 4
		c := linear + cubic - 1
		l *= (linear + cubic*l*l) / (1 + c*l*l)
		if err := step(x, p, cubic/c, linear-cubic/c, c); err != nil {
			return p, err
		}
	}
	return p, nil
}

// step sets p = keep·p + add·(I + c·p·pᴴ)⁻¹·p.
func step(x *op.Exec, p device.View, keep, add, c float64) error {
	defer x.Scope()()
	n := p.Rows
	if c > maxCholeskyWeight {
		// With [√c·p; I] = [Q₁; Q₂]·R, the second term is Q₁·Q₂ᴴ/√c.
		stacked := x.New(2*n, n)
		x.Geam(stacked.Slice(0, 0, n, n), complex(math.Sqrt(c), 0), p.Matrix(), 0, device.Matrix{})
		x.Fill(stacked.Slice(n, 0, n, n), device.Full, 0)
		x.AddDiagonal(stacked.Slice(n, 0, n, n), 1, false)
		q := qr.NewHouseholder(x, stacked).Q(n)
		x.Release(stacked)
		x.Gemm(complex(add/math.Sqrt(c), 0), q.Slice(0, 0, n, n), x.Duplicate(q.Slice(n, 0, n, n).H()).Matrix(), complex(keep, 0), p)
		return nil
	}
	factor, solved := x.Identity(n), x.Duplicate(p.Matrix())
	x.Gemm(complex(c, 0), p.Matrix(), p.Matrix().H(), 1, factor)
	if info, err := solve.Cholesky(x, factor); err != nil || info != 0 {
		return cmp.Or(err, op.ErrUnsuited)
	}
	x.Trsm(factor.Matrix(), device.Lower, solved)
	x.Trsm(factor.Matrix().H(), device.Upper, solved)
	x.Geam(p, complex(keep, 0), p.Matrix(), complex(add, 0), solved.Matrix())
	return nil
}

// negatedHermitianFactor is −H, from H = pᴴ·a. It refuses a p for which a − p·H is over the tolerance.
func negatedHermitianFactor(x *op.Exec, a scaled.Matrix, p device.View, tolerance float64) (device.View, error) {
	n := p.Rows
	negated, product, residual := x.New(n, n), x.New(n, n), a.Copy(x)
	defer x.Release(product, residual)
	x.Gemm(1, p.Matrix().H(), residual.Matrix(), 0, product)
	x.Geam(negated, -0.5, product.Matrix(), -0.5, product.Matrix().H())
	x.Gemm(1, p.Matrix(), negated.Matrix(), 1, residual)
	norm := x.Norms(residual)
	if err := x.Sync(); err != nil || !(norm[0] <= tolerance*x.DType.Eps()*a.Norm()) {
		return negated, cmp.Or(err, op.ErrUnsuited)
	}
	return negated, nil
}

// orthonormalized is the Q of u = Q·R with a positive diagonal in R, which leaves u's leading orthonormal columns as they are.
func orthonormalized(x *op.Exec, u device.View) (device.Matrix, error) {
	f := qr.NewHouseholder(x, u)
	diagonal := x.DownloadDiagonal(f.R())
	if err := x.Sync(); err != nil {
		return device.Matrix{}, err
	}
	signs := make([]float64, u.Cols)
	for i := range signs {
		signs[i] = math.Copysign(1, real(diagonal.At(i)))
	}
	return f.Multiply(x.DiagonalMatrix(x.UploadValues(x.DType, signs)).Matrix()), nil
}
