// Package devicetest is a device that runs anywhere, but exposes the mistakes that a GPU would. It wraps the CPU back end. It
// defers all work until Sync, fills new memory and pending results with garbage, rejects the arguments that cuBLAS rejects,
// and fails on demand.
package devicetest

import (
	"bytes"
	"context"
	"fmt"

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
	s := &stream{inner: inner, fault: d.Fault, held: d.Held}
	s.batchable = batchable{s: s, inner: inner}
	return s, err
}

// Failure is a problem like those of the CUDA back end.
func Failure(primitive string) *problem.Problem {
	p := problem.New(problem.DeviceError, "%s failed on demand", primitive).WithHint("This fault was injected.")
	p.CUDA = &problem.Call{Library: "test", Call: primitive, Status: "INJECTED", StatusCode: 7, Cause: "TEST", Args: map[string]any{"n": 1}}
	return p
}

type stream struct {
	batchable
	queues
	inner device.Stream
	fault func(primitive string) error
	held  map[device.Buffer]bool
	err   error
}

// require panics if a kernel has broken a rule of the device interface.
func require(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

// enqueue defers a primitive until Sync, unless it is to fail. It first checks the views as cuBLAS would.
func (s *stream) enqueue(primitive string, work func(), views ...device.View) {
	for _, v := range views {
		require(v.Stride >= max(1, v.Rows) && v.Rows >= 0 && v.Cols >= 0,
			"%s: bad view %dx%d with stride %d", primitive, v.Rows, v.Cols, v.Stride)
	}
	if s.err == nil && s.fault != nil {
		s.err = s.fault(primitive)
	}
	if s.err == nil {
		s.push(nil, work)
	}
}

func (s *stream) Begin(ctx context.Context, priority device.Priority) {
	require(s.count == 0, "the last job left work in flight")
	s.err = nil
	s.inner.Begin(ctx, priority)
}

func (s *stream) Sync() error { return s.syncUntil(func() bool { return s.count == 0 }) }

func (s *stream) SyncMainQueue() error {
	require(s.current == device.MainQueue, "SyncMainQueue needs the main queue")
	return s.syncUntil(func() bool { return len(s.pending[device.MainQueue]) == 0 })
}

func (s *stream) syncUntil(done func() bool) error {
	s.enqueue("Sync", func() {})
	s.drain(done)
	if s.err == nil {
		s.err = s.inner.Sync()
	}
	return s.err
}

func (s *stream) Close() error { return s.inner.Close() }

// garbage is a byte that makes NaN in every floating type, and -1 as an index.
const garbage byte = 0xff

// setAll puts garbage in host memory that a primitive will write. A kernel that reads it before Sync then goes wrong.
func setAll[T any](pending []T, value T) {
	for i := range pending {
		pending[i] = value
	}
}

func (s *stream) Alloc(size int64) device.Buffer {
	require(s.current == device.MainQueue, "only the main queue may allocate")
	buffer := s.inner.Alloc(size)
	if s.held != nil {
		s.held[buffer] = true
	}
	s.enqueue("Alloc", func() {
		s.inner.Upload(device.NewView(buffer, array.Uint8, int(size), 1), bytes.Repeat([]byte{garbage}, int(size)))
	})
	return buffer
}

func (s *stream) Free(b device.Buffer) {
	require(s.current == device.MainQueue, "only the main queue may free")
	require(s.held == nil || s.held[b], "a buffer is freed twice")
	delete(s.held, b)
	s.push(nil, func() { s.inner.Free(b) })
}

func requireContiguous(v device.View, host []byte) {
	require(array.Bytes(v.DType, v.Rows, v.Cols) == int64(len(host)) && (v.Empty() || v.Contiguous()),
		"%d host bytes against a %dx%d %s view with stride %d", len(host), v.Rows, v.Cols, v.DType, v.Stride)
}

func (s *stream) Upload(dst device.View, src []byte) {
	requireContiguous(dst, src)
	s.enqueue("Upload", func() { s.inner.Upload(dst, src) }, dst)
}

func (s *stream) Download(dst []byte, src device.View) {
	requireContiguous(src, dst)
	setAll(dst, garbage)
	s.enqueue("Download", func() { s.inner.Download(dst, src) }, src)
}

func requireTileFits(v device.View, host []byte, stride int) {
	require(v.Empty() || stride >= v.Rows && len(host) >= ((v.Cols-1)*stride+v.Rows)*v.DType.Size(),
		"%d host bytes with stride %d against a %dx%d %s tile", len(host), stride, v.Rows, v.Cols, v.DType)
}

func (s *stream) UploadTile(dst device.View, src []byte, stride int) {
	requireTileFits(dst, src, stride)
	s.enqueue("UploadTile", func() { s.inner.UploadTile(dst, src, stride) }, dst)
}

func (s *stream) DownloadTile(dst []byte, stride int, src device.View) {
	requireTileFits(src, dst, stride)
	for j := range src.Cols {
		setAll(device.HostColumn(dst, stride, src, j), garbage)
	}
	s.enqueue("DownloadTile", func() { s.inner.DownloadTile(dst, stride, src) }, src)
}
