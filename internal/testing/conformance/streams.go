package conformance

import (
	"context"
	"math"
	"strconv"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// testConcurrentStreams has stream j factor j²·I, so that any mixing of streams shows.
func testConcurrentStreams(t *testing.T, b Backend) {
	const streams, n = 32, 256
	var ready, done sync.WaitGroup
	ready.Add(streams)
	for j := 1; j <= streams; j++ {
		done.Go(func() {
			// The others must not wait for a stream that fails to open, or that -run leaves out.
			isReady := sync.OnceFunc(ready.Done)
			defer isReady()
			t.Run(strconv.Itoa(j), func(t *testing.T) {
				s := b.open(t)
				isReady()
				ready.Wait()
				r := s.MustCall("potrf", scaledIdentity(array.Float64, n, float64(j*j)))
				if off := distance(r.Outputs[0], scaledIdentity(array.Float64, n, float64(j))); off != 0 {
					t.Errorf("the factor is off by %g", off)
				}
				if got, want := float64(*r.Scalars.LogDet), 2*n*math.Log(float64(j)); math.Abs(got-want) > 1e-14*want {
					t.Errorf("logdet is %v, want %v", got, want)
				}
			})
		})
	}
	done.Wait()
}

func testCancellation(t *testing.T, b Backend) {
	s := b.open(t)
	a := scaledIdentity(array.Float64, 40, 4)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Run(ctx, "inv", reference.Call{Operands: map[string]array.Array{"a": a}}); optest.Describe(err) != "cancelled" {
		t.Errorf("a cancelled job gave %v", err)
	}
	if got := s.MustCall("inv", a).Outputs[0]; distance(got, scaledIdentity(array.Float64, 40, 0.25)) != 0 {
		t.Error("the job after a cancelled one is wrong")
	}
}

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
		var survey device.ScanResult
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
		s.Scan(right.Matrix(), device.Full, &survey)
		got := array.NewArray(host.Spec)
		s.Download(got.Data, all)
		s.Free(all.Buffer)
		if err := s.Sync(); err != nil {
			t.Fatal(err)
		}

		// left is 4I, then right is all 1/4, then left is all 1/2.
		const entry = 2*n*0.25 + 4*0.25
		if norm != n*entry || survey != (device.ScanResult{MaxAbs: entry, NonZero: device.Full}) {
			t.Errorf("%s: norm %v and survey %+v, for entries of %v", dtype, norm, survey, entry)
		}
		for i := range got.Len() {
			if !inside(i%whole, i/whole) && got.At(i) != untouched {
				t.Fatalf("%s: entry [%d,%d], outside the views, became %v", dtype, i%whole, i/whole, got.At(i))
			}
		}
	}
}
