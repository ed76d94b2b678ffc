package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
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

// copySource is a vector of any dtype to copy from. Its entries differ from their neighbours, and it begins with the
// extremes of an integer dtype.
func copySource(dtype array.DType, length int) array.Array {
	a := optest.NewArray(array.NewSpec(dtype, length), func(i int) complex128 {
		return complex(float64(device.SplitMix64(uint64(i))%101)+0.1, float64(i))
	})
	if dtype == array.Bool {
		for i := range a.Data {
			a.Data[i] = byte(device.SplitMix64(uint64(i)) % 2)
		}
	}
	if !dtype.IsFloat() {
		first, _ := extremes(array.NewSpec(dtype, 4))
		copy(a.Data, first.Data)
	}
	return a
}

// copyTargets lists the dtypes that one may be converted to. No kernel drops an imaginary part.
func copyTargets(source array.DType) []array.DType {
	return slices.DeleteFunc(array.FloatTypes(), func(target array.DType) bool { return source.IsComplex() && !target.IsComplex() })
}

// checkCopy has a primitive copy from the source's buffer into a vector of sevens. want has the position in the source
// from which each entry of the vector must come, or -1 if it must stay as it is.
func checkCopy(
	s *optest.Runner, name string, source array.Array, target array.DType, want []int, primitive func(dst device.View, src device.Buffer),
) {
	s.T.Helper()
	got := array.NewArray(array.NewSpec(target, len(want)))
	s.Begin(s.T.Context(), device.NormalPriority)
	src := device.NewView(s.Alloc(source.Bytes()), source.DType, source.Len(), 1)
	dst := device.NewView(s.Alloc(got.Bytes()), target, got.Len(), 1)
	s.Upload(src, source.Data)
	s.Fill(dst, device.Full, 7)
	primitive(dst, src.Buffer)
	s.Download(got.Data, dst)
	s.Free(src.Buffer)
	s.Free(dst.Buffer)
	if err := s.Sync(); err != nil {
		s.T.Fatalf("%s, from %s to %s: %v", name, source.DType, target, err)
	}
	for i, position := range want {
		value := complex128(7)
		if position >= 0 {
			value = target.Round(source.At(position))
		}
		if got.At(i) != value {
			s.T.Errorf("%s, from %s to %s: entry %d is %v, want %v", name, source.DType, target, i, got.At(i), value)
			return
		}
	}
}

// testCopy converts a block of a matrix of each dtype into a block of another.
func testCopy(t *testing.T, b Backend) {
	s := b.open(t)
	for _, c := range []struct{ rows, cols, srcOffset, srcStride, dstStride int }{
		{37, 5, 0, 37, 37}, {37, 5, 3, 41, 39}, {1, 70, 1, 3, 1}, {300, 1, 0, 300, 300}, {0, 3, 0, 1, 1},
	} {
		want := slices.Repeat([]int{-1}, c.cols*c.dstStride+2)
		for i := range c.rows * c.cols {
			row, col := i%c.rows, i/c.rows
			want[1+row+col*c.dstStride] = c.srcOffset + row + col*c.srcStride
		}
		for _, dtype := range array.DTypes() {
			for _, target := range copyTargets(dtype) {
				checkCopy(s, fmt.Sprintf("%+v", c), copySource(dtype, 300), target, want, func(dst device.View, src device.Buffer) {
					dst.Offset, dst.Rows, dst.Cols, dst.Stride = 1, c.rows, c.cols, c.dstStride
					block := device.NewView(src, dtype, c.srcStride, c.cols).Slice(c.srcOffset, 0, c.rows, c.cols)
					s.Copy(dst, block)
				})
			}
		}
	}
}

// testCopyStrided wants the elements that Spec.Positions lists, from each dtype: all of them, and a stretch in the middle.
func testCopyStrided(t *testing.T, b Backend) {
	s := b.open(t)
	for name, spec := range map[string]array.Spec{
		"C order":          {Shape: []int{3, 4, 5}},
		"Fortran order":    array.Spec{Shape: []int{3, 2, 7, 5}}.WithOrder(true),
		"one member":       array.Spec{Shape: []int{3, 7, 5}}.WithOrder(true).Member(1, 2),
		"broadcast":        array.Spec{Shape: []int{2, 1, 3, 3}}.BroadcastTo([]int{4, 2, 9, 3, 3}),
		"one entry, often": {Shape: []int{40, 9}, Strides: []int{0, 0}, Offset: 1},
		"scalar":           {Offset: 2},
		"32 axes":          array.Spec{Shape: slices.Repeat([]int{2, 1, 1, 1}, 8)}.WithOrder(true),
	} {
		positions := slices.Collect(spec.Positions(0))
		for _, stretch := range [][2]int{{0, len(positions)}, {len(positions) / 3, len(positions) / 2}} {
			first, count := stretch[0], stretch[1]
			want := slices.Repeat([]int{-1}, count+2)
			for i := range count {
				want[1+i] = spec.Offset + positions[first+i]
			}
			for _, spec.DType = range array.DTypes() {
				source := copySource(spec.DType, 256)
				for _, target := range copyTargets(spec.DType) {
					checkCopy(s, fmt.Sprint(name, stretch), source, target, want, func(dst device.View, src device.Buffer) {
						s.CopyStrided(dst.Slice(1, 0, count, 1), array.Array{Spec: spec, Buffer: src}, first)
					})
				}
			}
		}
	}
}
