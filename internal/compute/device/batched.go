package device

// MaxBatchedOrder is the most rows that a matrix may have in a batched factorization, since a GPU gives each row a thread.
const MaxBatchedOrder = 512

// Batchable is the primitives that have the same form for one matrix, in a Stream, and for many, in Batched.
type Batchable interface {
	BatchableBLAS
	BatchableArrays
	BatchableProbes
}

// Batched is primitives that work on every matrix of a batch in one call, in the order of the stream that they come
// from. The matrices are the batch's members. Each view is that of the first member, and its BatchStride leads to the next.
type Batched interface {
	Batchable
	BatchedDecompositions

	// Potrf sets dst to the Cholesky factor of src + shift·I. It reads the lower triangle, and the diagonal's real part.
	// A member that is not positive definite gets NaN in its lower triangle. work has the shape of src, which is not conjugated.
	Potrf(dst, src Matrix, shift float64, work View)
	// Getrf sets dst and the int32 vector pivots to the LU factors of src + shift·I. work has the shape of src.
	// growth gets the largest entry of U over the largest of src + shift·I, to within a factor of 2. It is not finite
	// if an entry of src or dst is not, or if a pivot is zero.
	Getrf(dst, src Matrix, shift complex128, pivots, work View, growth []float64)
	// Laswp swaps row i with row pivots[i], for each i in order, or backwards.
	Laswp(a, pivots View, backwards bool)

	// Reduce finds one number for each member. It is not finite if an entry that it reads is not.
	Reduce(a Matrix, what Reduction, out []float64)
	// RelativeNorm sets entry i of the float64 vector dst to member i's norm of a probe's first column, over its NormF of a part of
	// a. That counts as 1 if a is empty, and 0/0 is 0.
	RelativeNorm(dst, probe, a View, part Part)
	// FindAsymmetry gives 1 for each member in which Arrays.FindAsymmetry would find an entry, and 0 for the others.
	FindAsymmetry(a View, shift, tolerance float64, out []float64)
	// CompareProbes finds Residual.Max for each member's probes, or NaN if a row is not finite.
	CompareProbes(first, second View, out []float64)
}

// BatchSplitter is a Stream that runs a batch faster in parts, each on a thread of its own from the first primitive to the
// last. The CPU's is one: for tiny matrices, waking its threads for each primitive would take as long as the work.
type BatchSplitter interface {
	// SplitBatch calls work for ranges of members that together cover count, each with a stream of its own, and waits for
	// them. At most limit members are in progress at once. entries is the size of a member's largest matrix.
	SplitBatch(count, limit, entries int, work func(s Stream, from, to int))
}

// Reduction says which number Reduce finds. Reduction(part) is the largest magnitude in a Part.
type Reduction uint8

// The other reductions.
const (
	// MinAbsDiagonal is the smallest magnitude on the diagonal, or NaN.
	MinAbsDiagonal = Reduction(Full) + 1 + iota
	// OneNorm is the largest sum of magnitudes in a column.
	OneNorm
)

// Member is the view of member i.
func (v View) Member(i int) View {
	v.Offset += i * v.BatchStride
	return v
}

// Member is the matrix of member i.
func (m Matrix) Member(i int) Matrix {
	m.View = m.View.Member(i)
	return m
}
