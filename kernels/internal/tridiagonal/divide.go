package tridiagonal

// Cuppen's divide and conquer, as in LAPACK's stedc. Cutting the matrix at a subdiagonal entry β leaves two halves and a term of rank 1:
//
//	T = diag(T₁, T₂) + u·uᵀ,   u = √|β|·(0, …, 0, 1, sign β, 0, …, 0).
//
// Once Tᵢ = Qᵢ·Dᵢ·Qᵢᵀ is known, the halves are merged by solving a secular equation:
//
//	diag(D₁, D₂) + z·zᵀ = M·D·Mᵀ,   z = diag(Q₁, Q₂)ᵀ·u,   Q = diag(Q₁, Q₂)·M.
//
// The matrix is padded so that all blocks of a level have one size. Each primitive then serves a whole level.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

const (
	// maxLeafOrder is the largest block that is solved directly.
	maxLeafOrder = 32
	// padding fills the diagonal beyond the matrix. The scaled matrix's eigenvalues are under 3, so the extra ones come last.
	padding = 4
)

// leaves gives the order and the number of the smallest blocks. There are at least two.
func leaves(n int) (order, count int) {
	for count = 2; n > count*maxLeafOrder; {
		count *= 2
	}
	return (n + count - 1) / count, count
}

// Workspace is the most memory that DivideAndConquer holds at order n, with eigenvectors of a dtype.
func Workspace(dtype array.DType, n int) int64 {
	order, count := leaves(n)
	padded := order * count
	solving := array.Bytes(array.Float64, count, 2*order*order+device.BatchedWorkLength(array.Float64, order, order, order, false))
	merging := array.Bytes(dtype.Real(), padded, padded/2+2*n)
	converting := array.Bytes(dtype.Real(), padded, n) + array.Bytes(dtype, n, n)
	return max(solving+array.Bytes(dtype.Real(), padded, order), merging, converting) + array.Bytes(array.Float64, 12, padded)
}

// level is the eigenpairs of equal blocks on the diagonal.
type level struct {
	order, count int
	// values has each block's eigenvalues in turn, ascending.
	values []float64
	// vectors is each block's Qᵀ, side by side. So a row of Q is contiguous.
	vectors device.View
}

// DivideAndConquer finds count eigenpairs in ascending order, starting with number first, from 0. The vectors are in C order, and have
// x's dtype.
func (t Matrix) DivideAndConquer(x *op.Exec, first, count int) ([]float64, device.Matrix, error) {
	freeAllExcept := x.Scope()
	blocks, err := t.solveLeaves(x)
	for err == nil && blocks.count > 1 {
		freeAllExcept(blocks.vectors)
		if blocks.count > 2 {
			blocks, err = t.merge(x, blocks, 0, 2*blocks.order)
		} else {
			blocks, err = t.merge(x, blocks, first, count)
		}
	}
	if err != nil {
		return nil, device.Matrix{}, err
	}
	freeAllExcept(blocks.vectors)
	vectors := x.Converted(blocks.vectors.Slice(0, 0, count, len(t.d)), x.DType)
	freeAllExcept(vectors)
	scale(blocks.values, t.exponent)
	return blocks.values, vectors.Matrix().T(), nil
}

// coupling is the subdiagonal's entry between a row and the one before it.
func (t Matrix) coupling(row int) float64 {
	if row > len(t.e) {
		return 0
	}
	return t.e[row-1]
}

// solveLeaves cuts the matrix into its smallest blocks, and solves them as a batch of dense matrices.
func (t Matrix) solveLeaves(x *op.Exec) (level, error) {
	order, count := leaves(len(t.d))
	d, e := slices.Repeat([]float64{padding}, count*order), make([]float64, count*order)
	copy(d, t.d)
	copy(e, t.e)
	for cut := order; cut < len(d); cut += order {
		d[cut-1] -= math.Abs(t.coupling(cut))
		d[cut] -= math.Abs(t.coupling(cut))
	}
	a := asBatch(x.NewOf(array.Float64, order, count*order), count)
	x.Batched(count).Fill(a, device.Full, 0)
	for below, entries := range [][]float64{d, e} {
		diagonal, row := a.Slice(below, 0, order-below, order).Diagonal(), asBatch(upload(x, entries, 1), count)
		x.Batched(count).Geam(diagonal, 1, row.Slice(0, 0, 1, diagonal.Cols).Matrix(), 0, device.Matrix{})
	}
	workLength := device.BatchedWorkLength(array.Float64, order, order, order, false)
	w, v := x.NewOf(array.Float64, order, count), x.NewOf(array.Float64, order, count*order)
	work := x.NewOf(array.Float64, workLength, count)
	x.Batched(count).Eigh(asBatch(w, count), asBatch(v, count).Matrix().T(), a.Matrix(), asBatch(work, count))
	blocks := level{order, count, download(x, w), x.Converted(v, x.DType.Real())}
	return blocks, x.Sync()
}

// merge joins the blocks in pairs. Of each pair's eigenpairs it keeps count, starting with number first.
func (t Matrix) merge(x *op.Exec, halves level, first, count int) (level, error) {
	merged := level{order: 2 * halves.order, count: halves.count / 2}
	z, err := t.rankOneVectors(x, halves)
	if err != nil {
		return merged, err
	}
	problems := make([]deflated, merged.count)
	for q := range problems {
		problems[q] = deflate(halves.values[q*merged.order:][:merged.order], z[q*merged.order:][:merged.order])
	}
	equations := uploadEquations(x, problems)
	x.Laed4(equations)
	origins, offsets := download(x, equations.Origins), download(x, equations.Offsets)
	if err := x.Sync(); err != nil {
		return merged, err
	}

	wanted, rows := make([]int, 0, count*merged.count), make([]int, 0, len(z))
	merged.values = make([]float64, 0, cap(wanted))
	for q, p := range problems {
		for j := range p.size {
			p.values[j] = origins[q*merged.order+j] + offsets[q*merged.order+j]
		}
		for _, j := range ascending(p.values, p.size)[first:][:count] {
			wanted, merged.values = append(wanted, j), append(merged.values, p.values[j])
		}
		rows = append(rows, p.rows...)
	}
	m := x.NewOf(x.DType.Real(), count, len(rows))
	x.Laed3(equations, m.Matrix().T(), uploadIndices(x, rows, merged.order), uploadIndices(x, wanted, count))
	x.Rot(m.Matrix().T(), uploadRotations(x, problems))
	merged.vectors = x.NewOf(m.DType, m.Rows, m.Cols)
	x.Batched(halves.count).Gemm(1, asBatch(m, halves.count).Matrix(), asBatch(halves.vectors, halves.count).Matrix(),
		0, asBatch(merged.vectors, halves.count))
	return merged, nil
}

// rankOneVectors gives the z of each pair in turn, which is made of the last row of Q₁ and the first row of Q₂.
func (t Matrix) rankOneVectors(x *op.Exec, halves level) ([]float64, error) {
	order, pairs := halves.order, halves.count/2
	// Those two rows lie next to each other, so they are one column of this view.
	rows := halves.vectors.Slice(0, order-1, 2*order, pairs)
	rows.Stride = 2 * order * order
	z := download(x, x.Converted(rows, array.Float64))
	if err := x.Sync(); err != nil {
		return nil, err
	}
	for cut := order; cut < len(z); cut += 2 * order {
		root := math.Sqrt(math.Abs(t.coupling(cut)))
		floats.Scale(root, z[cut-order:cut])
		floats.Scale(math.Copysign(root, t.coupling(cut)), z[cut:cut+order])
	}
	if !allFinite(z) || !allFinite(halves.values) {
		return nil, notFinite("eigensystem")
	}
	return z, nil
}

func uploadEquations(x *op.Exec, problems []deflated) device.Secular {
	order := len(problems[0].values)
	sizes, poles, weights := make([]int, len(problems)), make([]float64, order*len(problems)), make([]float64, order*len(problems))
	for q, p := range problems {
		sizes[q] = p.size
		copy(poles[q*order:], p.values)
		copy(weights[q*order:], p.weights)
	}
	zeros := func() device.View {
		v := x.NewOf(array.Float64, order, len(problems))
		x.Fill(v, device.Full, 0)
		return v
	}
	return device.Secular{
		Sizes: x.UploadIndices(sizes), Poles: upload(x, poles, order), Weights: upload(x, weights, order),
		Origins: zeros(), Offsets: zeros(),
	}
}

func uploadRotations(x *op.Exec, problems []deflated) device.Rotations {
	counts := make([]int, len(problems))
	for q, p := range problems {
		counts[q] = len(p.rotations)
	}
	length := 2 * max(1, slices.Max(counts))
	pairs, coefficients := make([]int, length*len(problems)), make([]float64, length*len(problems))
	for q, p := range problems {
		for k, g := range p.rotations {
			at := q*length + 2*k
			pairs[at], pairs[at+1], coefficients[at], coefficients[at+1] = g.i, g.j, g.c, g.s
		}
	}
	return device.Rotations{
		Counts: x.UploadIndices(counts), Pairs: uploadIndices(x, pairs, length), Coefficients: upload(x, coefficients, length),
	}
}

// uploadIndices is upload for int32.
func uploadIndices(x *op.Exec, values []int, rows int) device.View {
	return device.NewView(x.UploadIndices(values).Buffer, array.Int32, rows, len(values)/rows)
}

// asBatch cuts a view's columns into a batch of count matrices.
func asBatch(v device.View, count int) device.View {
	v.Cols /= count
	v.BatchStride = v.Cols * v.Stride
	return v
}
