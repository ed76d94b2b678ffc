package getrf

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/ozaki"
	"github.com/linalgd/linalgd/kernels/internal/solve"
)

// factors is P·a = L·U, with L and U packed in one matrix and P as successive row swaps.
type factors struct {
	lu     device.Matrix
	pivots []int
	// batchPivots takes the place of pivots in a batch. It is on the device.
	batchPivots device.View
}

// options is how queueLU is to factor a matrix.
type options struct {
	// shift is added to the diagonal.
	shift complex128
	// norm, if not nil, receives the 1-norm of a + shift·I.
	norm *float64
	// useBF16x3 allows faster and less exact products, for factors whose solutions will be refined.
	useBF16x3 bool
}

// queueLU queues the factorization of a + shift·I, by whichever algorithm the device does faster. It consumes a. Before
// using the pivots, the caller must Sync and then call finishPivots.
func queueLU(x *op.Exec, a device.Matrix, o options) (f factors, finishPivots func() error) {
	rows, cols := a.Dims()
	width := x.PanelWidth(rows, cols)
	// Getrf and Norm1 need contiguous columns.
	if width == 0 || o.norm != nil {
		a = x.ColumnMajor(a).Matrix()
	}
	if o.shift != 0 {
		x.AddDiagonal(a.View, o.shift, false)
	}
	if o.norm != nil {
		x.Norm1(a.View, o.norm)
	}

	f = factors{lu: a, pivots: make([]int, min(rows, cols))}
	if width > 0 {
		// The blocked algorithm needs contiguous rows.
		f.lu = x.ColumnMajor(a.T()).Matrix().T()
	}
	budget := x.Emulation.Bytes
	if o.useBF16x3 {
		budget = 0
	}
	return f, recursive{x, ozaki.New(x, budget), o.useBF16x3}.factor(f.lu, f.pivots)
}

// checkPivots refuses pivots that no LU can give. Using one could be an illegal address.
func checkPivots(x *op.Exec, pivots []int, rows int) error {
	for i, row := range pivots {
		if row < i || row >= rows {
			return problem.New(problem.DeviceError, "the device's getrf swapped row %d with row %d of %s", i, row, x.Args.Describe("a"))
		}
	}
	return nil
}

// triangles is L and U.
func (f factors) triangles() solve.Factors {
	m, n := f.lu.Dims()
	return solve.Factors{
		Left:  solve.Triangle{Matrix: f.lu.Slice(0, 0, m, min(m, n)), Part: device.StrictLower},
		Right: solve.Triangle{Matrix: f.lu.Slice(0, 0, min(m, n), n), Part: device.Upper},
	}
}

// solve consumes b and returns op(a)⁻¹·b. That is U⁻¹·L⁻¹·P·b, or for a transpose Pᵀ·op(L·U)⁻¹·b.
func (f factors) solve(x *op.Exec, trans device.Trans, b device.View) device.View {
	if trans == device.NoTrans {
		b = f.permute(x, b, false)
		f.triangles().Solve(x, b)
		return b
	}
	f.triangles().Apply(trans).Solve(x, b)
	return f.permute(x, b, true)
}

// sides is how to check a solution of op(a)·x = b. The function takes b and the solution, each times one random vector, and
// returns the two sides of the equation times that vector.
func (f factors) sides(x *op.Exec, trans device.Trans) solve.Sides {
	return func(c *check.Check, b, solution device.View) (expected, actual device.View) {
		permuted := c.NewProbe(b.Rows)
		if trans == device.NoTrans {
			f.permuteInto(x, permuted, b, false)
			return permuted, f.triangles().Multiply(c, solution)
		}
		f.permuteInto(x, permuted, solution, false)
		return b, f.triangles().Apply(trans).Multiply(c, permuted)
	}
}

// permute consumes b and returns P·b, or with inverse Pᵀ·b.
func (f factors) permute(x *op.Exec, b device.View, inverse bool) device.View {
	if x.Batch != nil {
		x.Batch.Laswp(b, f.batchPivots, inverse)
		return b
	}
	defer x.Release(b)
	permuted := x.New(b.Rows, b.Cols)
	f.permuteInto(x, permuted, b, inverse)
	return permuted
}

// permuteInto sets dst to P·src, or with inverse Pᵀ·src.
func (f factors) permuteInto(x *op.Exec, dst, src device.View, inverse bool) {
	if x.Batch != nil {
		x.Assign(dst, src.Matrix())
		f.permute(x, dst, inverse)
		return
	}
	// The swaps are composed into one permutation on the host, so that each row moves once, and all in parallel.
	order := make([]int, src.Rows)
	for i := range order {
		order[i] = i
	}
	for i := range f.pivots {
		if inverse {
			i = len(f.pivots) - 1 - i
		}
		order[i], order[f.pivots[i]] = order[f.pivots[i]], order[i]
	}
	rows := x.UploadIndices(order)
	x.GatherRows(dst, src, rows)
	x.Release(rows)
}
