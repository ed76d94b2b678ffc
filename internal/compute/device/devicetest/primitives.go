package devicetest

// The primitives that only a stream has. Each checks its arguments, puts garbage in any result on the host, and defers the
// same call on inner, the CPU's stream, until Sync.

import (
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

func (s *stream) Copy(dst, src device.View) {
	s.enqueue("Copy", func() { s.inner.Copy(dst, src) }, dst, src)
}

func (s *stream) CopyStrided(dst device.View, src array.Array, first int) {
	require(dst.Cols == 1 && first >= 0 && first+dst.Rows <= src.Len(),
		"CopyStrided: a %dx%d view from element %d of %s", dst.Rows, dst.Cols, first, src.Spec)
	s.enqueue("CopyStrided", func() { s.inner.CopyStrided(dst, src, first) }, dst)
}

func (s *stream) Transpose(a device.View, part device.Part) {
	s.enqueue("Transpose", func() { s.inner.Transpose(a, part) }, a)
}

func (s *stream) Symmetrize(a device.View) {
	s.enqueue("Symmetrize", func() { s.inner.Symmetrize(a) }, a)
}

func (s *stream) GatherRows(dst, src, rows device.View) {
	s.enqueue("GatherRows", func() { s.inner.GatherRows(dst, src, rows) }, dst, src, rows)
}

func (s *stream) Trttp(a device.View, part device.Part, packed device.View, first int) {
	s.enqueue("Trttp", func() { s.inner.Trttp(a, part, packed, first) }, a, packed)
}

func (s *stream) Tpttr(a device.View, part device.Part, packed device.View, first int) {
	s.enqueue("Tpttr", func() { s.inner.Tpttr(a, part, packed, first) }, a, packed)
}

func (s *stream) ScaleToSingle(dst, src, scales device.View) {
	s.enqueue("ScaleToSingle", func() { s.inner.ScaleToSingle(dst, src, scales) }, dst, src, scales)
}

func (s *stream) AddCorrection(x, correction, scales device.View) {
	s.enqueue("AddCorrection", func() { s.inner.AddCorrection(x, correction, scales) }, x, correction, scales)
}

func (s *stream) Scan(a device.Matrix, part device.Part, out *device.ScanResult) {
	*out = device.ScanResult{NonFinite: device.Position{Found: true, Row: -1, Col: -1}, MaxAbs: math.NaN(), NonZero: device.Full}
	s.enqueue("Scan", func() { s.inner.Scan(a, part, out) }, a.View)
}

func (s *stream) FindAsymmetry(a device.View, shift, tolerance float64, out *device.Position) {
	*out = device.Position{Found: true, Row: -1, Col: -1}
	s.enqueue("FindAsymmetry", func() { s.inner.FindAsymmetry(a, shift, tolerance, out) }, a)
}

func (s *stream) Norm1(a device.View, out *float64) {
	*out = math.NaN()
	s.enqueue("Norm1", func() { s.inner.Norm1(a, out) }, a)
}

func (s *stream) RandomProbe(x, rest device.View, seed uint64) {
	s.enqueue("RandomProbe", func() { s.inner.RandomProbe(x, rest, seed) }, x, rest)
}

func (s *stream) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	*out = device.Residual{Max: math.NaN(), NonFinite: 1}
	s.enqueue("CompareProbes", func() { s.inner.CompareProbes(first, second, ceiling, out) }, first, second)
}

func (s *stream) CompareProduct(term device.Term, x, y device.Matrix, ceiling float64, out *device.Residual) {
	rows, cols := term.Matrix.Dims()
	xRows, xCols := x.Dims()
	yRows, yCols := y.Dims()
	require(rows == yRows && cols == xRows && xCols == 1 && yCols == 1, "CompareProduct: %dx%d times %dx%d is not %dx%d",
		rows, cols, xRows, xCols, yRows, yCols)
	require(!term.Matrix.Conjugated() && !x.Conjugated() && !y.Conjugated(), "CompareProduct: a conjugated operand")
	*out = device.Residual{Max: math.NaN(), NonFinite: 1}
	s.enqueue("CompareProduct", func() { s.inner.CompareProduct(term, x, y, ceiling, out) }, term.Matrix.View, x.View, y.View)
}

func (s *stream) GemmBF16x3(c, a, b device.View, workspace device.Buffer) {
	// Writing all of the workspace shows if it is too small.
	used := device.NewView(workspace, c.DType, int(device.GemmBF16x3Workspace(c.DType, c.Rows, c.Cols, a.Cols))/c.DType.Size(), 1)
	s.enqueue("GemmBF16x3", func() {
		s.inner.Fill(used, device.Full, 0)
		s.inner.GemmBF16x3(c, a, b, workspace)
	}, c, a, b)
}

// Potrf behaves as cuSOLVER does at its worst: at every even order a failure is reported as success, with NaN on the
// diagonal from the bad pivot on.
func (s *stream) Potrf(a device.View, info *int) {
	*info = math.MinInt32
	s.enqueue("Potrf", func() {
		s.inner.Potrf(a, info)
		s.inner.Fill(a, device.StrictUpper, math.NaN())
		if bad := *info - 1; bad >= 0 && a.Rows%2 == 0 {
			s.inner.Fill(a.Slice(bad, bad, a.Rows-bad, a.Rows-bad), device.Diagonal, math.NaN())
			*info = 0
		}
	}, a)
}

func (s *stream) Getrf(a device.View, pivots []int, info *int) {
	*info = math.MinInt32
	setAll(pivots, -1)
	s.enqueue("Getrf", func() { s.inner.Getrf(a, pivots, info) }, a)
}

func (s *stream) MaxGetrfEntries() int { return s.inner.MaxGetrfEntries() }

func (s *stream) PanelWidth(rows, cols int) int { return s.inner.PanelWidth(rows, cols) }

func (s *stream) Getf2(panel device.Matrix, first int, pivots device.View) {
	rows, cols := panel.Dims()
	require(panel.Trans == device.Transpose, "Getf2 needs a transposed view")
	require(cols <= rows && first < cols && pivots.Rows == cols, "Getf2: the columns or the pivots do not fit the panel")
	s.enqueue("Getf2", func() { s.inner.Getf2(panel, first, pivots) }, panel.View, pivots)
}

func (s *stream) Laswp(a device.Matrix, pivots device.View) {
	require(a.Trans == device.Transpose, "Laswp needs a transposed view")
	s.enqueue("Laswp", func() { s.inner.Laswp(a, pivots) }, a.View, pivots)
}

func (s *stream) TrsmRight(a device.Matrix, part device.Part, b device.View) {
	require(a.Trans != device.Conjugate && a.View.Rows == b.Cols && a.View.Cols == b.Cols, "TrsmRight: %+v does not fit %+v", a, b)
	s.enqueue("TrsmRight", func() { s.inner.TrsmRight(a, part, b) }, a.View, b)
}
