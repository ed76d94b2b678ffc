// Package device is the small set of primitives that kernels are written in. Back ends live beneath it.
package device

import "context"

// Device is one card, or the CPU.
type Device interface {
	Info() Info
	// NewStream makes a warmed stream. The calling goroutine must stay locked to its thread and be the only user.
	NewStream() (Stream, error)
	// Trim gives memory that no stream is using back to the system.
	Trim() error
}

// Info describes a device.
type Info struct {
	Model string `json:"model"`
	UUID  string `json:"uuid,omitempty"`
	// TotalBytes and FreeBytes are 0 for a device that has no memory of its own.
	TotalBytes int64 `json:"total_bytes,omitempty"`
	FreeBytes  int64 `json:"free_bytes,omitempty"`
	// Libraries maps the name of each library in use to its version.
	Libraries map[string]string `json:"libraries"`
}

// Stream runs primitives in order, possibly after the call has returned.
//
// No primitive returns an error. The first failure is kept, everything after it but Free is skipped, and Sync returns
// it. Since whatever a primitive writes to host memory is undefined until Sync, no result can be read unchecked.
//
// Views are column-major and have one dtype unless a primitive says otherwise. An empty destination is no work.
type Stream interface {
	// Begin starts a job and forgets the last one's failure. The end of ctx counts as a failure.
	Begin(ctx context.Context, priority Priority)
	// Sync waits until nothing is in flight, even after a failure, and returns the first failure since Begin.
	Sync() error
	// Close releases the stream.
	Close() error

	Common
	Queues
	Tiles
	Elimination
	Refinement
	// Batched gives the primitives for a batch of count members.
	Batched(count int) Batched

	// Alloc returns memory with undefined contents.
	Alloc(bytes int64) Buffer
	// Free releases memory once the work before it is done.
	Free(Buffer)
	// Upload fills a contiguous view from host memory, which must not change before Sync.
	Upload(dst View, src []byte)
	// Download copies a contiguous view to host memory.
	Download(dst []byte, src View)

	// Copy sets dst = src, converting from src's dtype.
	Copy(dst, src View)
	// Transpose transposes a square view in place, taking the entries outside part as zero without reading them.
	Transpose(a View, part Part)
	// Symmetrize sets the strict upper triangle of a square view to the conjugate transpose of the lower.
	Symmetrize(a View)
	// GatherRows sets row i of dst to row rows[i] of src. rows is a contiguous int32 vector.
	GatherRows(dst, src, rows View)
	// Trttp fills the contiguous vector packed from the Lower or Upper part of a square view, whose entries it counts down
	// each column in turn, starting at number first. Unpack is the other way.
	Trttp(a View, part Part, packed View, first int)
	Tpttr(a View, part Part, packed View, first int)

	// Scan surveys the entries in part of a.
	Scan(a Matrix, part Part, out *ScanResult)
	// FindAsymmetry finds the first entry on or above the diagonal of a square view, by rows, that is not finite or fails
	//
	//	|a[i,j] − conj(a[j,i])| ≤ tolerance·max(|a[i,j]|, √|a[i,i] + shift|·√|a[j,j] + shift|).
	FindAsymmetry(a View, shift, tolerance float64, out *Position)
	// Norm1 finds the largest sum of magnitudes in a column. It is NaN if an entry is.
	Norm1(a View, out *float64)

	// RandomProbe sets both parts of each entry of a probe to ±U(0.5, 1), and its bound to the larger of the two.
	RandomProbe(x View, seed uint64)
	// CompareProbes finds how two probes of one length differ.
	CompareProbes(first, second View, ceiling float64, out *Residual)

	// Potrf overwrites the lower triangle with its Cholesky factor and leaves the rest undefined. info is the
	// library's, which may miss a failure.
	Potrf(a View, info *int)
	// Getrf overwrites a with its LU factors, with partial pivoting. Row i was swapped with row pivots[i], from 0.
	// a.Cols·a.Stride may not exceed MaxGetrfEntries, unless a has one column.
	Getrf(a View, pivots []int, info *int)
	MaxGetrfEntries() int
}

// Common is the primitives that work on one matrix in a Stream, and on a whole batch in Members.
type Common interface {
	// Fill sets the entries in part of dst to value.
	Fill(dst View, part Part, value float64)
	// AddDiagonal adds a scalar to the diagonal. With makeReal it also clears the diagonal's imaginary parts.
	AddDiagonal(a View, by complex128, makeReal bool)
	// Geam sets dst = alpha·a + beta·b. A term whose scalar is 0 is not read, and a scalar of 1 changes no bit.
	// A term that is not transposed may be dst itself.
	Geam(dst View, alpha complex128, a Matrix, beta complex128, b Matrix)
	// ColumnDots sets entry j of the contiguous vector dst to the sum over i of a[i,j]·b[i,j].
	ColumnDots(dst, a, b View)
	// MultiplyProbe adds term·x to the probe y, in double precision. The same operands always give the same bits.
	MultiplyProbe(y View, term Term, x View)
	// Gemm sets c = alpha·a·b + beta·c, and does not read c if beta is 0. Neither alpha nor the inner dimension may
	// be 0, and neither factor may be a bare Conjugate.
	Gemm(alpha complex128, a, b Matrix, beta complex128, c View)
	// Trsm overwrites b with the x that solves a·x = b. It reads only part of a, which may not be a bare Conjugate.
	// A part without Diagonal means ones on the diagonal.
	Trsm(a Matrix, part Part, b View)
}

// Priority decides between streams that both have work for the device.
type Priority int

// The priorities. A GPU would otherwise keep a short job waiting until a long kernel had no blocks left to start.
const (
	NormalPriority Priority = iota
	HighPriority
	// Exclusive is for a job that has the device to itself. It waits for each call, so that a fault names the one that raised it.
	Exclusive
)

// Position is a position that a search may have found.
type Position struct {
	Found    bool
	Row, Col int
}

// ScanResult is what Scan finds.
type ScanResult struct {
	// NonFinite is the first NaN or Inf, by rows.
	NonFinite Position
	// MaxAbs is the largest magnitude among the finite entries.
	MaxAbs float64
	// NonZero holds the parts that have an entry other than 0.
	NonZero Part
}
