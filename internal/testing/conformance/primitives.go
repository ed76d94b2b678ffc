package conformance

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

// This file calls a device's primitives directly, with no operation around them.

// testPrimitivesOnViews works on blocks inside a larger matrix, and checks that nothing around them is touched.
func testPrimitivesOnViews(t *testing.T, b Backend) {
	s := b.open(t)
	const whole, n, margin, untouched = 110, 45, 3, 7777
	for _, dtype := range array.FloatTypes() {
		inside := func(i, j int) bool {
			return i >= margin && i < margin+n && (j >= margin && j < margin+n || j >= whole-n)
		}
		host := reference.Build(whole, whole, func(i, j int) complex128 {
			if inside(i, j) {
				return 1
			}
			return untouched
		}).Array(dtype, true)

		s.Begin(t.Context(), device.NormalPriority)
		all := device.NewView(s.Alloc(host.Bytes()), dtype, whole, whole)
		left, right := all.Slice(margin, margin, n, n), all.Slice(margin, whole-n, n, n)
		var info int
		var norm float64
		var scan device.ScanResult
		s.Upload(all, host.Data)
		s.Fill(left, device.Full, 0)
		s.AddDiagonal(left, 16, true)
		s.Potrf(left, &info)
		s.Symmetrize(left)
		s.Transpose(left, device.Full)
		s.Getrf(left, make([]int, n), &info)
		s.Trsm(left.Matrix(), device.Upper, right)
		s.Geam(left, 2, right.Matrix().T(), 0, device.Matrix{})
		s.Gemm(2, left.Matrix(), left.Matrix().H(), 4, right)
		s.Norm1(right, &norm)
		s.Scan(right.Matrix(), device.Full, &scan)
		got := array.NewArray(host.Spec)
		s.Download(got.Data, all)
		s.Free(all.Buffer)
		if err := s.Sync(); err != nil {
			t.Fatal(err)
		}

		// left is 4I, then right is all 1/4, then left is all 1/2.
		const entry = 2*n*0.25 + 4*0.25
		if norm != n*entry || scan != (device.ScanResult{MaxAbs: entry, NonZero: device.Full}) {
			t.Errorf("%s: norm %v and scan %+v, for entries of %v", dtype, norm, scan, entry)
		}
		for i := range got.Len() {
			if !inside(i%whole, i/whole) && got.At(i) != untouched {
				t.Fatalf("%s: entry [%d,%d], outside the views, became %v", dtype, i%whole, i/whole, got.At(i))
			}
		}
	}
}
