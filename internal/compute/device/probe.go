package device

// A probe is what results are checked with: a contiguous complex128 view with two columns. The first has a complex
// vector, which for a real matrix is two real ones. The second has, in its real parts, what the first would be had
// nothing cancelled, which bounds its rounding error. The size of a complex entry of a matrix counts as |re| + |im|.

// Term is Scale·(Matrix + Shift·I), as Project reads it.
type Term struct {
	Matrix Matrix
	// The entries outside Part count as zero, and are not read.
	Part         Part
	RealDiagonal bool
	// Elementwise, if set, multiplies Matrix entry by entry.
	Elementwise  *Matrix
	Shift, Scale complex128
	// Floor is added to the size of each entry that is read, and Slack to each bound. They stand for underflow.
	Floor, Slack float64
}

// Residual is how two probes differ.
type Residual struct {
	// Max is the largest ratio of a row's difference to the sum of its two bounds, among the Compared rows.
	Max      float64
	Compared int
	// The other rows are not finite. Lost counts those of them in which the first probe's bound is under the ceiling.
	NonFinite int
	// Checksum is the same for two comparisons only if their probes were.
	Checksum uint64
}

// SplitMix64 is SplitMix64, from which Draw takes its numbers and Compare its print.
func SplitMix64(v uint64) uint64 {
	v += 0x9e3779b97f4a7c15
	v = (v ^ v>>30) * 0xbf58476d1ce4e5b9
	v = (v ^ v>>27) * 0x94d049bb133111eb
	return v ^ v>>31
}
