// Package request collects one request's parameters and arrays as the codec reads them. It checks each as it arrives,
// and takes host memory for it from the request's account, so a request that cannot be served is refused before its
// data is read. There are three kinds: a Call of one operation, a Plan of several, and an Upload of one array.
package request

import (
	"context"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/storage"
)

// Server is what requests are checked against.
type Server struct {
	Ops     op.Set
	Store   *storage.Store
	Cluster *cluster.Cluster
	// CheckFits refuses work that no device could take.
	CheckFits func(device string, work plan.Work) error
}

// hostMemory is the part of a codec.Sink that takes host memory from the request's account.
type hostMemory struct {
	ctx    context.Context
	memory *storage.Account
	// Warnings are about how the request's files were read.
	Warnings []api.Warning
}

// Warn implements codec.Sink.
func (in *hostMemory) Warn(w api.Warning) { in.Warnings = append(in.Warnings, w) }

// Expect implements codec.Sink. Before a body is read, it reserves a little over twice the body's size: one half for the
// operands, and the other for the body's text and later for the outputs.
func (in *hostMemory) Expect(bodyBytes int64) error {
	if bodyBytes < 0 {
		return nil
	}
	bodyBytes = min(bodyBytes, array.MaxBytes)
	return in.memory.Reserve(in.ctx, 2*bodyBytes+bodyBytes/16+16<<10)
}

// Scratch implements codec.Sink: it allocates a buffer, which is not cleared.
func (in *hostMemory) Scratch(bytes int64) ([]byte, error) {
	extents, err := in.memory.Allocate(in.ctx, bytes)
	if err != nil {
		return nil, err
	}
	return extents[0], nil
}

// Resize implements codec.Sink: it shrinks or grows a buffer in place, and reports whether it could.
func (in *hostMemory) Resize(scratch []byte, bytes int64) ([]byte, bool) {
	return in.memory.Resize(scratch, bytes)
}

// Held is the request's host memory, apart from the matrices that it stores.
func (in *hostMemory) Held() int64 { return in.memory.HeldBytes() }

// Drop implements codec.Sink: it frees a buffer.
func (in *hostMemory) Drop(scratch []byte) { in.memory.Free(scratch) }
