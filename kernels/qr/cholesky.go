package qr

// A pass of CholeskyQR leaves Q orthonormal to eps·κ², where κ is the condition of a with its columns scaled. So it usually takes two:
//
//	aᴴ·a = Rᴴ·R,   Q = a·R⁻¹.
//
// It is as accurate as Householder's method while κ is well under 1/√eps. Beyond that it reports that it is unsuited.

import (
	"cmp"
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/solve"
)

// isTall reports whether the work on n×n matrices is small beside that on a.
func isTall(m, n int) bool { return n > 0 && m >= 1024 && m/16 >= n }

// triesCholesky leaves wide panels to the CPU's own QR, which is near the speed of a product there, with half of the arithmetic.
func triesCholesky(x *op.Exec, a scaled.Matrix) bool {
	m, n := a.Dims()
	return isTall(m, n) && a.Scale == 1 && (n <= 256 || x.FavorsProducts())
}

func choleskyWorkspace(args op.Args, m, n, cols int) int64 {
	if !isTall(m, n) {
		return 0
	}
	libraries := max(device.GeqrfWorkspace(args.DType, 2*n, n), device.PotrfWorkspace(args.DType, n))
	return args.Bytes(m, n) + max(args.Bytes(m, max(n, cols)), libraries) + args.Bytes(12, n, n) + args.Bytes(3, n, cols)
}

// cholesky has Q as q1·r2Inverse. The last pass's product is left for whoever needs it, to fold into their own.
type cholesky struct {
	x *op.Exec
	// q1 is a·R⁻¹ from the first pass, or a itself if one pass is enough.
	q1           device.Matrix
	r2Inverse, r device.View
}

func newCholesky(x *op.Exec, a scaled.Matrix) (*cholesky, error) {
	_, n := a.Dims()
	freeAllExcept := x.Scope()
	r1, inverse, growth, err := factorGram(x, a.Source)
	if err != nil {
		return nil, err
	}
	if !(growth <= 0.1/math.Sqrt(x.DType.Eps())) {
		return nil, op.ErrUnsuited
	}
	if growth <= maxFinalGrowth {
		return &cholesky{x, a.Source, inverse, r1}, nil
	}
	f := &cholesky{x: x, q1: x.Product(a.Source, inverse.Matrix())}
	// On a GPU, multiplying by an inverse is ten times as fast as solving, but leaves a residual of up to eps·growth. One step of
	// refinement, q1 += (a − q1·R)·R⁻¹, removes that.
	if growth > maxUnrefinedGrowth {
		residual := x.Duplicate(a.Source.T()).Matrix().T()
		addProduct(x, residual, -1, f.q1, r1.Matrix())
		addProduct(x, f.q1, 1, residual, inverse.Matrix())
		x.Release(residual.View)
	}
	r2, r2Inverse, growth, err := factorGram(x, f.q1)
	if err != nil {
		return nil, err
	}
	if !(growth <= maxFinalGrowth) {
		return nil, op.ErrUnsuited
	}
	f.r2Inverse, f.r = r2Inverse, x.New(n, n)
	x.Gemm(1, r2.Matrix(), r1.Matrix(), 0, f.r)
	freeAllExcept(f.q1.View, f.r2Inverse, f.r)
	return f, nil
}

const (
	// maxUnrefinedGrowth bounds the residual of the product with an inverse, in eps.
	maxUnrefinedGrowth = 3
	// maxFinalGrowth keeps the scaled singular values between 0.7 and 1.4, so that one more pass would gain nothing.
	maxFinalGrowth = 1.2
)

// factorGram finds the R of aᴴ·a = Rᴴ·R, and its inverse. growth bounds the norm of each column of D·R⁻¹, where D has the norms
// of a's columns. It is 1 if those are orthogonal, and about κ if κ is large.
func factorGram(x *op.Exec, a device.Matrix) (r, inverse device.View, growth float64, err error) {
	// In C order the view is aᵀ, whose Gram matrix by rows is the transpose of a's.
	rows, lowerToR := a.H(), device.ConjTrans
	if a.Transposed() {
		rows, lowerToR = a.T(), device.Transpose
	}
	freeAllExcept := x.Scope()
	lower := innerProducts(x, rows, rows.H())
	squares := x.DownloadDiagonal(lower)
	if info, err := solve.Cholesky(x, lower); err != nil || info != 0 {
		return r, inverse, 0, cmp.Or(err, op.ErrUnsuited)
	}
	lengths := make([]float64, lower.Rows)
	for i := range lengths {
		lengths[i] = math.Sqrt(real(squares.At(i)))
	}
	solved := x.Identity(lower.Rows)
	x.Trsm(lower.Matrix(), device.Lower, solved)
	norm := x.Norms(x.Product(solved.Matrix(), x.DiagonalMatrix(x.UploadValues(x.DType, lengths)).Matrix()).View)
	r, inverse = x.Duplicate(lower.Matrix().Apply(lowerToR)), x.Duplicate(solved.Matrix().Apply(lowerToR))
	freeAllExcept(r, inverse)
	err = x.Sync()
	// Each of the n columns has a norm of at least 1.
	return r, inverse, math.Sqrt(max(1, norm[0]*norm[0]-float64(lower.Rows-1))), err
}

// takeHouseholderSigns gives R's diagonal, which is positive, the signs that Householder's method would. Those depend only on Q's top
// square, so it is enough to factor that square above any C that makes the columns orthonormal: Cᴴ·C = I − topᴴ·top.
func (f *cholesky) takeHouseholderSigns() error {
	x, n := f.x, f.r.Rows
	freeAllExcept := x.Scope()
	stacked, complement, tau := x.New(2*n, n), x.Identity(n), x.New(n, 1)
	top := stacked.Slice(0, 0, n, n)
	x.Gemm(1, f.q1.Slice(0, 0, n, n), f.r2Inverse.Matrix(), 0, top)
	x.Gemm(-1, top.Matrix().H(), top.Matrix(), 1, complement)
	if info, err := solve.Cholesky(x, complement); err != nil || info != 0 {
		return cmp.Or(err, op.ErrUnsuited)
	}
	x.Assign(stacked.Slice(n, 0, n, n), complement.Matrix().H())
	x.Geqrf(stacked, tau)
	pivots, diagonal, taus := x.DownloadDiagonal(complement), x.DownloadDiagonal(top), x.DownloadValues(tau)
	if err := x.Sync(); err != nil {
		return err
	}
	signs := make([]float64, n)
	for i := range signs {
		// LAPACK has rules of its own for a column that is zero on the diagonal, or below it. Rounding would hide either here.
		isTie := real(taus.At(i)) <= 1+x.DType.Eps()/2 || real(pivots.At(i)) < math.Pow(x.DType.Eps(), 0.25)
		if signs[i] = real(diagonal.At(i)); isTie || !(math.Abs(math.Abs(signs[i])-1) < 0.01) {
			return op.ErrUnsuited
		}
		signs[i] = math.Round(signs[i])
	}
	flips := x.DiagonalMatrix(x.UploadValues(x.DType, signs)).Matrix()
	f.r2Inverse = x.Product(flips, f.r2Inverse.Matrix().T()).View
	f.r = x.Product(f.r.Matrix().T(), flips).View
	// Multiplying by −1 has left negative zeros.
	x.Fill(f.r, device.StrictLower, 0)
	freeAllExcept(f.r2Inverse, f.r)
	return nil
}

func (f *cholesky) R() device.View { return f.r }

func (f *cholesky) Multiply(y device.Matrix) device.Matrix {
	small := f.x.Product(f.r2Inverse.Matrix(), y)
	defer f.x.Release(small.View)
	return f.x.Product(f.q1, small)
}

func (f *cholesky) Project(b scaled.Matrix) device.View {
	freeAllExcept := f.x.Scope()
	c := f.x.Duplicate(f.x.Product(f.r2Inverse.Matrix().H(), f.x.Product(f.q1.H(), b.Copy(f.x).Matrix())))
	freeAllExcept(c)
	return c
}
