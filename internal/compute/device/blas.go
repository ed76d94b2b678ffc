package device

import "github.com/linalgd/linalgd/internal/array"

// BLAS is sums, products and triangular solves.
type BLAS interface {
	BatchableBLAS

	// TrsmRight is Trsm for x·a = b.
	TrsmRight(a Matrix, part Part, b View)
	// GemmBF16x3 sets c = c − a·b in single precision, on tensor cores if there are any. It splits each factor into three
	// bfloat16 parts, so it may be a few roundings less exact than Gemm, and may turn Inf into NaN. workspace holds
	// GemmBF16x3Workspace bytes.
	GemmBF16x3(c, a, b View, workspace Buffer)
}

// BatchableBLAS is the part of BLAS that can also run on a whole batch of matrices in one call.
type BatchableBLAS interface {
	// Geam sets dst = alpha·a + beta·b. A term whose scalar is 0 is not read, and a scalar of 1 changes no bit.
	// A term that is not transposed may be dst itself.
	Geam(dst View, alpha complex128, a Matrix, beta complex128, b Matrix)
	// Gemm sets c = alpha·a·b + beta·c, and does not read c if beta is 0. Neither alpha nor the inner dimension may be 0.
	// Neither factor may be conjugated without also being transposed, since BLAS has no such option.
	Gemm(alpha complex128, a, b Matrix, beta complex128, c View)
	// Trsm overwrites b with the x that solves a·x = b. It reads only the given part of a, and a part without Diagonal means
	// ones on the diagonal. As in Gemm, a may not be conjugated without also being transposed.
	Trsm(a Matrix, part Part, b View)
	// ColumnDots sets entry j of the contiguous vector dst to the sum over i of a[i,j]·b[i,j].
	ColumnDots(dst, a, b View)
}

// GemmBF16x3Workspace is the bytes that GemmBF16x3 needs for an m×k matrix times a k×n one: six bfloat16 copies of
// each factor, one for each product of parts. Complex factors count as real ones, and columns are padded to 16 bytes.
func GemmBF16x3Workspace(dtype array.DType, m, n, k int) int64 {
	if dtype.IsComplex() {
		m, k = 2*m, 2*k
	}
	return 2 * (int64(m+8)*int64(6*k) + int64(6*k+8)*int64(n))
}
