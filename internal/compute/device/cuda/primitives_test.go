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
	var survey device.ScanResult
	var entry device.Position
	var norm float64
	project := func(trans device.Trans, part device.Part) func(s *stream, a, other device.View) {
		return func(s *stream, a, other device.View) {
			probes := device.NewView(other.Buffer, array.Complex128, n, 4)
			s.MultiplyProbe(probes.Slice(0, 0, n, 2), device.Term{Matrix: a.Matrix().Apply(trans), Part: part, Scale: 1}, probes.Slice(0, 2, n, 2))
		}
	}
	for _, pass := range []struct {
		name string
		run  func(s *stream, a, other device.View)
	}{
		{"Scan", func(s *stream, a, _ device.View) { s.Scan(a.Matrix(), device.Full, &survey) }},
		{"FindAsymmetry", func(s *stream, a, _ device.View) { s.FindAsymmetry(a, 0, 1, &entry) }},
		{"Norm1", func(s *stream, a, _ device.View) { s.Norm1(a, &norm) }},
		{"Transpose", func(s *stream, a, _ device.View) { s.Transpose(a, device.Full) }},
		{"TransposeTriangle", func(s *stream, a, _ device.View) { s.Transpose(a, device.Lower) }},
		{"ProjectRows", project(device.NoTrans, device.Full)},
		{"ProjectColumns", project(device.Transpose, device.Full)},
		{"ProjectTriangleRows", project(device.NoTrans, device.Lower)},
		{"ProjectTriangleColumns", project(device.Transpose, device.Lower)},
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
