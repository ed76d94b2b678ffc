//go:build cuda

package cuda

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// BenchmarkPasses times each pass over a matrix that a job adds to its library call, with the wait that follows it.
func BenchmarkPasses(b *testing.B) {
	const n = 8192
	var scan device.ScanResult
	var entry device.Position
	var norm float64
	multiply := func(trans device.Trans, part device.Part) func(s *stream, a, other device.View) {
		return func(s *stream, a, other device.View) {
			probes := device.NewView(other.Buffer, array.Complex128, n, 4)
			term := device.Term{Matrix: a.Matrix().Apply(trans), Part: part, Scale: 1}
			s.MultiplyProbe(probes.Slice(0, 0, n, 2), term, probes.Slice(0, 2, n, 2))
		}
	}
	for _, pass := range []struct {
		name string
		run  func(s *stream, a, other device.View)
	}{
		{"Scan", func(s *stream, a, _ device.View) { s.Scan(a.Matrix(), device.Full, &scan) }},
		{"FindAsymmetry", func(s *stream, a, _ device.View) { s.FindAsymmetry(a, 0, 1, &entry) }},
		{"Norm1", func(s *stream, a, _ device.View) { s.Norm1(a, &norm) }},
		{"Transpose", func(s *stream, a, _ device.View) { s.Transpose(a, device.Full) }},
		{"TransposeTriangle", func(s *stream, a, _ device.View) { s.Transpose(a, device.Lower) }},
		{"MultiplyProbe", multiply(device.NoTrans, device.Full)},
		{"MultiplyProbeTransposed", multiply(device.Transpose, device.Full)},
		{"MultiplyProbeTriangle", multiply(device.NoTrans, device.Lower)},
		{"MultiplyProbeTriangleTransposed", multiply(device.Transpose, device.Lower)},
		{"CopyStrided", func(s *stream, a, other device.View) {
			// Millions of 2×2 matrices are transposed, and each is repeated four times.
			spec := array.Spec{DType: a.DType, Shape: []int{n * n / 16, 4, 2, 2}, Strides: []int{4, 0, 1, 2}}
			s.CopyStrided(other.Slice(0, 0, n*n, 1), array.Array{Spec: spec, Buffer: a.Buffer}, 0)
		}},
		{"Geam", func(s *stream, a, other device.View) { s.Geam(other, 1, a.Matrix().T(), 0, device.Matrix{}) }},
	} {
		b.Run(pass.name, func(b *testing.B) {
			s := openStream(b)
			both := device.NewView(s.Alloc(array.Bytes(array.Float64, n, 2*n)), array.Float64, n, 2*n)
			defer s.Free(both.Buffer)
			s.Fill(both, device.Full, 0.1)
			for b.Loop() {
				pass.run(s, both.Slice(0, 0, n, n), both.Slice(0, n, n, n))
				if err := s.Sync(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
