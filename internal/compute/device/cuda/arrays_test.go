//go:build cuda

package cuda

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// upload puts an array on the card until the test ends.
func upload(t *testing.T, s *stream, a array.Array) array.Array {
	a.Buffer = s.Alloc(int64(len(a.Data)))
	t.Cleanup(func() { s.Free(a.Buffer) })
	s.Upload(device.NewView(a.Buffer, a.DType, len(a.Data)/a.DType.Size(), 1), a.Data)
	return a
}

// expectCopied checks that what copyTo writes to a vector is the count elements of src from number first on.
func expectCopied(t *testing.T, s *stream, dtype array.DType, src array.Array, first, count int, copyTo func(dst device.View)) {
	t.Helper()
	got, want := array.NewArray(array.NewSpec(dtype, count)), array.NewArray(array.NewSpec(dtype, count))
	dst := device.NewView(s.Alloc(array.Bytes(dtype, count+1)), dtype, count+1, 1).Slice(1, 0, count, 1)
	copyTo(dst)
	s.Download(got.Data, dst)
	s.Free(dst.Buffer)
	i := 0
	for position := range src.Positions(first) {
		want.Set(i, src.At(position))
		if i++; i == count {
			break
		}
	}
	if err := s.Sync(); err != nil || !bytes.Equal(got.Data, want.Data) {
		t.Errorf("%s with strides %v, from element %d, as %s: the copy differs, or %v", src.Spec, src.Strides, first, dtype, err)
	}
}

func TestCopiesConvertEveryDType(t *testing.T) {
	s := openStream(t)
	for _, from := range array.DTypes() {
		src := array.NewArray(array.NewSpec(from, 4000))
		// Random bytes reach the whole range of an integer, and make bools that are neither 0 nor 1.
		_, _ = rand.NewChaCha8([32]byte{}).Read(src.Data[:len(src.Data)/2])
		for i := 0; from.IsFloat() && i < src.Len(); i++ {
			src.Set(i, complex(rand.NormFloat64(), rand.NormFloat64()))
		}
		src = upload(t, s, src)
		for _, to := range array.FloatTypes() {
			if from.IsComplex() && !to.IsComplex() {
				continue
			}
			for _, layout := range []array.Spec{
				{Shape: []int{3, 5, 7, 33}},
				{Shape: []int{3, 5, 7, 33}, Strides: []int{1, 3, 15, 105}},
				{Shape: []int{40, 9, 2, 3}, Strides: []int{6, 0, 1, 2}, Offset: 1777},
				{Shape: []int{300}, Strides: []int{0}, Offset: 5},
			} {
				layout.DType = from
				src.Spec = layout
				expectCopied(t, s, to, src, 11, src.Len()-20, func(dst device.View) { s.CopyStrided(dst, src, 11) })
			}
			src.Spec = array.Spec{DType: from, Shape: []int{50, 37}, Strides: []int{41, 1}, Offset: 1001}
			expectCopied(t, s, to, src, 0, src.Len(), func(dst device.View) {
				dst.Rows, dst.Cols, dst.Stride = 37, 50, 37
				s.Copy(dst, device.View{Buffer: src.Buffer, DType: from, Offset: 1001, Rows: 37, Cols: 50, Stride: 41})
			})
		}
	}
}

func TestCopyStridedWithManyAxesAndHugeIndices(t *testing.T) {
	s := openStream(t)
	src := array.NewArray(array.NewSpec(array.Uint8, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(src.Data)
	src = upload(t, s, src)
	src.Shape = nil
	for axis := range maxStridedAxes {
		src.Shape, src.Strides = append(src.Shape, 2), append(src.Strides, axis+1)
	}
	const first = 1<<33 + 1<<32 - 1000
	expectCopied(t, s, array.Float64, src, first, 5000, func(dst device.View) { s.CopyStrided(dst, src, first) })
}

func TestCopyStridedOfOverTwoBillionElements(t *testing.T) {
	const count = 1<<31 + 1000
	s := openStream(t)
	if s.Info().FreeBytes < 32<<30 {
		t.Skip("the card is too small")
	}
	row := array.NewArray(array.NewSpec(array.Int16, 1009))
	for i := range row.Len() {
		row.Set(i, complex(float64(i), 0))
	}
	row = upload(t, s, row)
	row.Spec = row.BroadcastTo([]int{count, row.Len()})
	huge := device.NewView(s.Alloc(array.Bytes(array.Float32, count)), array.Float32, count, 1)
	defer s.Free(huge.Buffer)
	s.CopyStrided(huge, row, 0)
	// Reading it back with a stride reaches positions on both sides of 2³¹.
	const step = (count - 1) / 1000
	samples := array.Array{Spec: array.Spec{DType: array.Float32, Shape: []int{1001}, Strides: []int{step}}, Buffer: huge.Buffer}
	want := array.NewArray(array.NewSpec(array.Float32, samples.Len()))
	for i := range want.Len() {
		want.Set(i, complex(float64(i*step%1009), 0))
	}
	expectCopied(t, s, array.Float32, want, 0, want.Len(), func(dst device.View) { s.CopyStrided(dst, samples, 0) })
}
