package qr

import (
	"cmp"
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
)

// Householder has Q as reflectors, H₁·H₂·… with Hⱼ = I − τⱼ·vⱼ·vⱼᴴ. A block of them is applied in three products:
//
//	H₁·…·Hₖ = I − V·T·Vᴴ,   T = (I + D·striu(Vᴴ·V))⁻¹·D,   D = diag(τ).
type Householder struct {
	x *op.Exec
	// vectors has each vⱼ in full: zeros, a 1, and the rest.
	vectors, tau, r device.View
	// gramStretch, if set, is the number of terms in each partial sum of Vᴴ·V, in place of stretchLength.
	gramStretch int
}

// blockWidth is how many of k reflectors are applied at once. Forming T costs about 4·width/k of applying them.
func blockWidth(k int) int { return max(1, min(k, max(128, min(k/8, 512)))) }

// unmqrGramStretch is Unmqr's gramStretch. The reflectors of a matrix of ones have equal entries, and with one long sum of those, Q
// would be off by m/3 eps.
func unmqrGramStretch(m int) int { return max(256, m/16) }

// UnmqrWorkspace is the memory that Unmqr takes to apply k reflectors to an m×cols matrix.
func UnmqrWorkspace(args op.Args, m, k, cols int) int64 {
	return applyingWorkspace(args, m, k, cols) + args.Bytes(m/unmqrGramStretch(m), blockWidth(k), blockWidth(k))
}

func applyingWorkspace(args op.Args, m, k, cols int) int64 {
	width := blockWidth(k)
	return args.Bytes(2*width, cols) + args.Bytes(3, width, width) + innerProductsWorkspace(args, width, max(width, cols), m)
}

func householderWorkspace(args op.Args, m, n, cols int) int64 {
	k := min(m, n)
	applying := args.Bytes(k, n) + args.Bytes(m, cols) + applyingWorkspace(args, m, k, cols)
	return args.Bytes(m, n) + args.Bytes(k) + max(device.GeqrfWorkspace(args.DType, m, n), applying)
}

// NewHouseholder factors a contiguous matrix in place.
func NewHouseholder(x *op.Exec, a device.View) Householder {
	k := min(a.Rows, a.Cols)
	tau := x.New(k, 1)
	x.Geqrf(a, tau)
	r := x.Duplicate(a.Slice(0, 0, k, a.Cols).Matrix())
	x.Fill(r, device.StrictLower, 0)
	f := reflectors(x, a, tau)
	f.r = r
	return f
}

// reflectors takes the Q of a matrix as Geqrf leaves it, and overwrites R.
func reflectors(x *op.Exec, a, tau device.View) Householder {
	k := tau.Rows
	x.Fill(a.Slice(0, 0, k, k), device.StrictUpper, 0)
	x.Fill(a.Slice(0, 0, k, k), device.Diagonal, 1)
	return Householder{x: x, vectors: a.Slice(0, 0, a.Rows, k), tau: tau}
}

// Unmqr sets c = Q·c, for a matrix as Geqrf leaves it. It overwrites R, and takes UnmqrWorkspace.
func Unmqr(x *op.Exec, a, tau device.View, c device.Matrix) {
	f := reflectors(x, a, tau)
	f.gramStretch = unmqrGramStretch(a.Rows)
	_, cols := c.Dims()
	f.forEachBlock(cols > 0, device.NoTrans, func(first int, v, t device.Matrix) { f.reflect(v, t, c.Slice(first, 0, v.View.Rows, cols)) })
}

// perturbedCopy is a with random errors of about eps in each entry. That is no more than rounding adds, but it keeps a matrix with equal
// rows from cancelling down to subnormal numbers, for which cuSOLVER's reflectors are not orthogonal.
func perturbedCopy(x *op.Exec, a scaled.Matrix) device.View {
	copied := x.New(a.Dims())
	parts := copied.Rows * copied.Cols * x.DType.Size() / x.DType.Real().Size()
	x.Random(device.NewView(copied.Buffer, x.DType.Real(), parts, 1), gaussians())
	size := x.DType.Eps() * a.Norm() / math.Sqrt(float64(max(1, parts)))
	x.Geam(copied, complex(size, 0), copied.Matrix(), complex(a.Scale, 0), a.Source)
	return copied
}

// R implements Factors.
func (f Householder) R() device.View { return f.r }

// identity is a new m×cols matrix in C order, with ones on its diagonal.
func (f Householder) identity(cols int) device.Matrix {
	c := f.x.New(cols, f.vectors.Rows)
	f.x.Fill(c, device.Full, 0)
	f.x.AddDiagonal(c, 1, false)
	return c.Matrix().T()
}

// Q is the first cols columns of the square Q, in C order.
func (f Householder) Q(cols int) device.Matrix {
	c := f.identity(cols)
	f.forEachBlock(cols > 0, device.NoTrans, func(first int, v, t device.Matrix) {
		// The columns to the left are still those of I, and are zero in these rows.
		f.reflect(v, t, c.Slice(first, first, v.View.Rows, cols-first))
	})
	return c
}

// Multiply implements Factors.
func (f Householder) Multiply(y device.Matrix) device.Matrix {
	_, cols := y.Dims()
	return f.MultiplyPadded(y, cols)
}

// MultiplyPadded is the square Q times an m×cols matrix: the identity, with y in its top left corner.
func (f Householder) MultiplyPadded(y device.Matrix, cols int) device.Matrix {
	rows, yCols := y.Dims()
	c := f.identity(cols)
	f.x.Fill(c.Slice(0, 0, f.vectors.Rows, yCols).View, device.Diagonal, 0)
	f.x.Assign(c.Slice(0, 0, rows, yCols).View, y.T())
	f.forEachBlock(cols > 0, device.NoTrans, func(first int, v, t device.Matrix) { f.reflect(v, t, c.Slice(first, 0, v.View.Rows, cols)) })
	return c
}

// Project implements Factors.
func (f Householder) Project(b scaled.Matrix) device.View {
	c := b.Copy(f.x)
	defer f.x.Release(c)
	f.forEachBlock(c.Cols > 0, device.ConjTrans, func(first int, v, t device.Matrix) {
		f.reflect(v, t, c.Slice(first, 0, v.View.Rows, c.Cols).Matrix())
	})
	return f.x.Duplicate(c.Slice(0, 0, f.tau.Rows, c.Cols).Matrix())
}

// forEachBlock visits V and T of each block, in the order in which Q or Qᴴ applies them, unless there is nothing to apply them to.
func (f Householder) forEachBlock(needed bool, trans device.Trans, visit func(first int, v, t device.Matrix)) {
	if needed {
		f.visitBlocks(0, f.tau.Rows, blockWidth(f.tau.Rows), trans, visit)
	}
}

// narrowWidth is that of the blocks for reflectors that are nearly parallel, as those of a matrix of ones are. The rounding errors in
// a block of those add up.
const narrowWidth = 16

func (f Householder) visitBlocks(start, count, width int, trans device.Trans, visit func(first int, v, t device.Matrix)) {
	x, blocks := f.x, (count+width-1)/width
	for i := range blocks {
		if trans == device.NoTrans {
			i = blocks - 1 - i
		}
		first, size := start+i*width, min(width, count-i*width)
		v := f.vectors.Slice(first, first, f.vectors.Rows-first, size).Matrix()
		gram := productByStretches(x, v.H(), v, cmp.Or(f.gramStretch, stretchLength(size)))
		// T is queued before the Sync below, so that its launches overlap the previous block's products.
		t, system := x.DiagonalMatrix(f.tau.Slice(first, 0, size, 1)), x.New(size, size)
		x.Gemm(1, t.Matrix(), gram.Matrix(), 0, system)
		x.Trsm(system.Matrix(), device.StrictUpper, t)
		if size > narrowWidth {
			// The squared norm is about 4·size if the vectors are orthogonal, and size² if they are parallel.
			if norm := x.Norms(gram); x.Sync() == nil && norm[0]*norm[0] > narrowWidth*float64(size) {
				x.Release(t, gram, system)
				f.visitBlocks(first, size, narrowWidth, trans, visit)
				continue
			}
		}
		visit(first, v, t.Matrix().Apply(trans))
		x.Release(t, gram, system)
	}
}

// reflect sets c = c − v·t·vᴴ·c.
func (f Householder) reflect(v, t, c device.Matrix) {
	x := f.x
	projected := innerProducts(x, v.H(), c)
	weights := x.New(projected.Rows, projected.Cols)
	x.Gemm(1, t, projected.Matrix(), 0, weights)
	addProduct(x, c, -1, v, weights.Matrix())
	x.Release(projected, weights)
}

// addProduct adds alpha·a·b to c. None of the three is conjugated.
func addProduct(x *op.Exec, c device.Matrix, alpha complex128, a, b device.Matrix) {
	if c.Transposed() {
		a, b = b.T(), a.T()
	}
	x.Gemm(alpha, a, b, 1, c.View)
}

// gaussians is the same draw on every call, so that a job gives the same bits each time.
func gaussians() device.Draw { return device.Draw{Distribution: device.Normal, Seed: 1} }

// RandomUnitary is a random n×n matrix with orthonormal columns, which is the same on every call. Multiplying by it removes whatever
// structure has defeated an algorithm, and changes no norm.
func RandomUnitary(x *op.Exec, n int) device.Matrix {
	freeAllExcept := x.Scope()
	gaussian := x.NewOf(x.DType.Real(), n, n)
	x.Random(device.NewView(gaussian.Buffer, gaussian.DType, n*n, 1), gaussians())
	converted := x.Converted(gaussian, x.DType)
	x.Release(gaussian)
	q := NewHouseholder(x, converted).Q(n)
	freeAllExcept(q.View)
	return q
}
