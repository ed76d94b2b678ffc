// Package devicetest is a device that is as unforgiving as a GPU and runs anywhere. It defers all work until Sync,
// fills new memory and pending results with rubbish, rejects the arguments that cuBLAS rejects, and fails on demand.
package devicetest

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cpu"
	"github.com/linalgd/linalgd/internal/problem"
)

// Device makes test streams over the CPU back end.
type Device struct {
	cpu.Device
	// Fault, if set, is asked before each primitive. An error makes that primitive fail.
	Fault func(primitive string) error
	// Held, if set, has each buffer that has not been freed. It is for one stream.
	Held map[device.Buffer]bool
}

// NewStream implements device.Device.
func (d Device) NewStream() (device.Stream, error) {
	inner, err := d.Device.NewStream()
	return &stream{inner: inner, fault: d.Fault, held: d.Held}, err
}

// Failure is a problem like those of the CUDA back end.
func Failure(primitive string) *problem.Problem {
	p := problem.New(problem.DeviceError, "%s failed on demand", primitive).WithHint("This fault was injected.")
	p.CUDA = &problem.Call{Library: "test", Call: primitive, Status: "INJECTED", StatusCode: 7, Cause: "TEST", Args: map[string]any{"n": 1}}
	return p
}

type stream struct {
	inner device.Stream
	fault func(string) error
	held  map[device.Buffer]bool
	schedule
	err error
}

// later queues a primitive, after checking its views.
func (s *stream) later(primitive string, work func(), views ...device.View) {
	for _, v := range views {
		if v.Stride < max(1, v.Rows) || v.Rows < 0 || v.Cols < 0 {
			panic(fmt.Sprintf("%s: bad view %dx%d with stride %d", primitive, v.Rows, v.Cols, v.Stride))
		}
	}
	if s.err == nil && s.fault != nil {
		s.err = s.fault(primitive)
	}
	if s.err == nil {
		s.queue(nil, work)
	}
}

func (s *stream) Begin(ctx context.Context, priority device.Priority) {
	if s.count > 0 {
		panic("the last job left work in flight")
	}
	s.err = nil
	s.inner.Begin(ctx, priority)
}

func (s *stream) Sync() error {
	s.later("Sync", func() {})
	s.drain()
	if s.err == nil {
		s.err = s.inner.Sync()
	}
	return s.err
}

func (s *stream) Close() error { return s.inner.Close() }

func (s *stream) Alloc(size int64) device.Buffer {
	s.requireMain("Alloc")
	buffer := s.inner.Alloc(size)
	if s.held != nil {
		s.held[buffer] = true
	}
	// All ones is NaN in every floating type, and -1 as an index.
	s.later("Alloc", func() {
		s.inner.Upload(device.NewView(buffer, array.Int32, 0, 0), bytes.Repeat([]byte{0xff}, int(size)))
	})
	return buffer
}

func (s *stream) Free(b device.Buffer) {
	if s.held != nil && !s.held[b] {
		panic("a buffer is freed twice")
	}
	delete(s.held, b)
	s.requireMain("Free")
	s.queue(nil, func() { s.inner.Free(b) })
}

func requireContiguous(v device.View, host []byte) {
	if array.Bytes(v.DType, v.Rows, v.Cols) != int64(len(host)) || !v.Empty() && !v.Contiguous() {
		panic(fmt.Sprintf("%d host bytes against a %dx%d %s view with stride %d", len(host), v.Rows, v.Cols, v.DType, v.Stride))
	}
}

func (s *stream) Upload(dst device.View, src []byte) {
	requireContiguous(dst, src)
	s.later("Upload", func() { s.inner.Upload(dst, src) }, dst)
}

func (s *stream) Download(dst []byte, src device.View) {
	requireContiguous(src, dst)
	for i := range dst {
		dst[i] = 0xff
	}
	s.later("Download", func() { s.inner.Download(dst, src) }, src)
}

func (s *stream) Copy(dst, src device.View) {
	s.later("Copy", func() { s.inner.Copy(dst, src) }, dst, src)
}

func (s *stream) CopyStrided(dst device.View, src array.Array, first int) {
	if dst.Cols != 1 || first < 0 || first+dst.Rows > src.Len() {
		panic(fmt.Sprintf("CopyStrided: a %dx%d view from element %d of %s", dst.Rows, dst.Cols, first, src.Spec))
	}
	s.later("CopyStrided", func() { s.inner.CopyStrided(dst, src, first) }, dst)
}

func (s *stream) Fill(dst device.View, part device.Part, value float64) {
	s.later("Fill", func() { s.inner.Fill(dst, part, value) }, dst)
}

func (s *stream) AddDiagonal(a device.View, by complex128, makeReal bool) {
	s.later("AddDiagonal", func() { s.inner.AddDiagonal(a, by, makeReal) }, a)
}

func (s *stream) Geam(dst device.View, alpha complex128, a device.Matrix, beta complex128, b device.Matrix) {
	s.later("Geam", func() { s.inner.Geam(dst, alpha, a, beta, b) }, dst)
}

func (s *stream) Transpose(a device.View, part device.Part) {
	s.later("Transpose", func() { s.inner.Transpose(a, part) }, a)
}

func (s *stream) Symmetrize(a device.View) {
	s.later("Symmetrize", func() { s.inner.Symmetrize(a) }, a)
}

func (s *stream) GatherRows(dst, src, rows device.View) {
	s.later("GatherRows", func() { s.inner.GatherRows(dst, src, rows) }, dst, src, rows)
}

func (s *stream) Trttp(a device.View, part device.Part, packed device.View, first int) {
	s.later("Trttp", func() { s.inner.Trttp(a, part, packed, first) }, a, packed)
}

func (s *stream) Tpttr(a device.View, part device.Part, packed device.View, first int) {
	s.later("Tpttr", func() { s.inner.Tpttr(a, part, packed, first) }, a, packed)
}

func (s *stream) Scan(a device.Matrix, part device.Part, out *device.ScanResult) {
	*out = device.ScanResult{NonFinite: device.Position{Found: true, Row: -1, Col: -1}, MaxAbs: math.NaN(), NonZero: device.Full}
	s.later("Scan", func() { s.inner.Scan(a, part, out) }, a.View)
}

func (s *stream) FindAsymmetry(a device.View, shift, tolerance float64, out *device.Position) {
	*out = device.Position{Found: true, Row: -1, Col: -1}
	s.later("FindAsymmetry", func() { s.inner.FindAsymmetry(a, shift, tolerance, out) }, a)
}

func (s *stream) Norm1(a device.View, out *float64) {
	*out = math.NaN()
	s.later("Norm1", func() { s.inner.Norm1(a, out) }, a)
}

func (s *stream) ColumnDots(dst, a, b device.View) {
	s.later("ColumnDots", func() { s.inner.ColumnDots(dst, a, b) }, dst, a, b)
}

func (s *stream) RandomProbe(x device.View, seed uint64) {
	s.later("RandomProbe", func() { s.inner.RandomProbe(x, seed) }, x)
}

func (s *stream) MultiplyProbe(y device.View, term device.Term, x device.View) {
	if rows, cols := term.Matrix.Dims(); rows != y.Rows || cols != x.Rows {
		panic(fmt.Sprintf("MultiplyProbe: a %dx%d matrix from %d entries to %d", rows, cols, x.Rows, y.Rows))
	}
	s.later("MultiplyProbe", func() { s.inner.MultiplyProbe(y, term, x) }, y, term.Matrix.View, x)
}

func (s *stream) CompareProbes(first, second device.View, ceiling float64, out *device.Residual) {
	*out = device.Residual{Max: math.NaN(), NonFinite: 1}
	s.later("CompareProbes", func() { s.inner.CompareProbes(first, second, ceiling, out) }, first, second)
}

func requireBLASProduct(alpha complex128, a, b device.Matrix) {
	if _, k := a.Dims(); k == 0 || alpha == 0 || a.Trans == device.Conjugate || b.Trans == device.Conjugate {
		panic("Gemm: a case that kernels must handle themselves")
	}
}

func (s *stream) Gemm(alpha complex128, a, b device.Matrix, beta complex128, c device.View) {
	requireBLASProduct(alpha, a, b)
	s.later("Gemm", func() { s.inner.Gemm(alpha, a, b, beta, c) }, a.View, b.View, c)
}

func (s *stream) Trsm(a device.Matrix, part device.Part, b device.View) {
	if a.Trans == device.Conjugate {
		panic("Trsm: BLAS has no bare conjugate")
	}
	s.later("Trsm", func() { s.inner.Trsm(a, part, b) }, a.View, b)
}

// Potrf behaves as cuSOLVER does at its worst: at every even order a failure is reported as success, with NaN on the
// diagonal from the bad pivot on.
func (s *stream) Potrf(a device.View, info *int) {
	*info = math.MinInt32
	s.later("Potrf", func() {
		s.inner.Potrf(a, info)
		s.inner.Fill(a, device.StrictUpper, math.NaN())
		if bad := *info - 1; bad >= 0 && a.Rows%2 == 0 {
			s.inner.Fill(a.Slice(bad, bad, a.Rows-bad, a.Rows-bad), device.Diagonal, math.NaN())
			*info = 0
		}
	}, a)
}

func (s *stream) MaxGetrfEntries() int { return s.inner.MaxGetrfEntries() }

func (s *stream) Getrf(a device.View, pivots []int, info *int) {
	*info = math.MinInt32
	for i := range pivots {
		pivots[i] = -1
	}
	s.later("Getrf", func() { s.inner.Getrf(a, pivots, info) }, a)
}
