// Package request gathers one request's parameters and arrays, checking and admitting each as it arrives.
package request

import (
	"context"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/storage"
)

// Server is what requests are checked against.
type Server struct {
	Ops     op.Set
	Store   *storage.Store
	Cluster *cluster.Cluster
	// CheckFits refuses work that no device could take.
	CheckFits func(device string, work api.Work) error
}

// intake is the part of a codec.Sink that admits memory.
type intake struct {
	ctx    context.Context
	memory *storage.Account
	// Warnings are about how the request's files were read.
	Warnings []api.Warning
}

// Warn implements codec.Sink.
func (in *intake) Warn(w api.Warning) { in.Warnings = append(in.Warnings, w) }

// Expect implements codec.Sink. It reserves twice the body and a little: enough for operands that are no larger than
// they were sent, and for either their text or outputs of their size.
func (in *intake) Expect(bodyBytes int64) error {
	if bodyBytes < 0 {
		return nil
	}
	bodyBytes = min(bodyBytes, array.MaxBytes)
	return in.memory.Reserve(in.ctx, 2*bodyBytes+bodyBytes/16+16<<10)
}

// Scratch implements codec.Sink.
func (in *intake) Scratch(bytes int64) ([]byte, error) {
	extents, err := in.memory.Take(in.ctx, bytes)
	if err != nil {
		return nil, err
	}
	return extents[0], nil
}

// Resize implements codec.Sink.
func (in *intake) Resize(scratch []byte, bytes int64) ([]byte, bool) {
	return in.memory.Resize(scratch, bytes)
}

// Held is the host memory that the request keeps from others. What it stores has a limit of its own.
func (in *intake) Held() int64 { return in.memory.Held() }

// Drop implements codec.Sink.
func (in *intake) Drop(scratch []byte) { in.memory.Drop(scratch) }
