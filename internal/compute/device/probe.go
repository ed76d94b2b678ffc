package device

// Probes is the primitives that results are checked with. To test F·G = P in O(n²), a kernel multiplies both sides by a
// random vector x, and compares F·(G·x) with P·x. Such a vector, or a product with one, is called a probe.
//
// A probe is a contiguous complex128 view with two columns. The first is the vector, which for a real matrix serves as
// two real vectors. The real parts of the second are the same product taken in absolute values, |F|·(|G|·|x|), which
// bounds the first's rounding error. The absolute value of a complex entry is taken as |re| + |im|.
type Probes interface {
	BatchableProbes

	// RandomProbe sets the real and imaginary part of each entry to ±U(0.5, 1), and its bound to the larger of the two. It
	// also clears the column rest, which is the memory of a check's other probes, since that saves a GPU a launch.
	RandomProbe(x, rest View, seed uint64)
	// CompareProbes finds how two probes of one length differ. ceiling is for Residual.NonFinite.
	CompareProbes(first, second View, ceiling float64, out *Residual)
	// CompareProduct is CompareProbes for term·x and y, which are columns of the term's dtype and need no probes. The term is Full,
	// with no Shift and no Elementwise, and its Floor applies to x too. None of the three is empty or conjugated.
	CompareProduct(term Term, x, y Matrix, ceiling float64, out *Residual)
}

// BatchableProbes is the part of Probes that can also run on a whole batch of matrices in one call.
type BatchableProbes interface {
	// MultiplyProbe adds term·x to the probe y, in double precision. The same operands always give the same bits.
	MultiplyProbe(y View, term Term, x View)
}

// Term is the matrix Scale·(Matrix + Shift·I), by which MultiplyProbe multiplies.
type Term struct {
	Matrix Matrix
	// The entries outside Part count as zero, and are not read. If Part has no more than the diagonal, the view's Stride may be 0,
	// which lays a vector along it.
	Part Part
	// RealDiagonal ignores the imaginary parts on the diagonal, as a Hermitian factorization does.
	RealDiagonal bool
	// Elementwise, if set, multiplies Matrix entry by entry.
	Elementwise  *Matrix
	Shift, Scale complex128
	// Floor is added to the absolute value of each entry that is read, and Slack to each bound. They allow for underflow.
	Floor, Slack float64
}

// Residual is how two probes differ.
type Residual struct {
	// Compared counts the rows that are finite in both probes.
	Compared int
	// Max is the largest ratio, among those rows, of the difference to the sum of the two bounds.
	Max float64
	// NonFinite counts the other rows in which the first probe's bound is under the ceiling, so that overflow cannot be the cause.
	NonFinite int
	// Checksum is a hash of the second probe. It tells whether two runs gave the same result.
	Checksum uint64
}

// SplitMix64 is the hash from which RandomProbe takes its numbers, and CompareProbes its checksum.
func SplitMix64(v uint64) uint64 {
	v += 0x9e3779b97f4a7c15
	v = (v ^ v>>30) * 0xbf58476d1ce4e5b9
	v = (v ^ v>>27) * 0x94d049bb133111eb
	return v ^ v>>31
}
