package optest

import (
	"bytes"
	"context"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
)

// This file watches what a job does with device memory: how much it holds, and what it leaves in the cache.

// meteredStream counts the bytes that a job holds.
type meteredStream struct {
	device.Stream
	held       map[device.Buffer]int64
	live, peak int64
}

func (m *meteredStream) Alloc(bytes int64) device.Buffer {
	buffer := m.Stream.Alloc(bytes)
	m.held[buffer] = bytes
	m.live += bytes
	m.peak = max(m.peak, m.live)
	return buffer
}

func (m *meteredStream) Free(buffer device.Buffer) {
	m.live -= m.held[buffer]
	delete(m.held, buffer)
	m.Stream.Free(buffer)
}

// Potrf and the methods below it add the library's workspace to the peak, since a back end allocates that without calling Alloc.
func (m *meteredStream) Potrf(a device.View, info *int) {
	m.peak = max(m.peak, m.live+device.PotrfWorkspace(a.DType, a.Rows))
	m.Stream.Potrf(a, info)
}

func (m *meteredStream) Getrf(a device.View, pivots []int, info *int) {
	m.peak = max(m.peak, m.live+device.GetrfWorkspace(a.DType, a.Rows, a.Cols))
	m.Stream.Getrf(a, pivots, info)
}

func (m *meteredStream) Geqrf(a, tau device.View) {
	m.peak = max(m.peak, m.live+device.GeqrfWorkspace(a.DType, a.Rows, a.Cols))
	m.Stream.Geqrf(a, tau)
}

func (m *meteredStream) Syevd(a, w device.View, vectors bool, info *int) {
	m.peak = max(m.peak, m.live+device.SyevdWorkspace(a.DType, a.Rows))
	m.Stream.Syevd(a, w, vectors, info)
}

func (m *meteredStream) Syevdx(a, w, v device.View, first int, info *int) {
	m.peak = max(m.peak, m.live+device.SyevdWorkspace(a.DType, a.Rows))
	m.Stream.Syevdx(a, w, v, first, info)
}

func (m *meteredStream) Gesvd(a, s, u, vh device.View, info *int) {
	m.peak = max(m.peak, m.live+device.GesvdWorkspace(a.DType, a.Rows))
	m.Stream.Gesvd(a, s, u, vh, info)
}

func (m *meteredStream) Geev(a, w, v device.View, info *int) {
	m.peak = max(m.peak, m.live+device.GeevWorkspace(a.DType, a.Rows))
	m.Stream.Geev(a, w, v, info)
}

func (m *meteredStream) InnerProducts(c, a, y device.View) {
	m.peak = max(m.peak, m.live+device.TwoStageWorkspace(a.DType, max(a.Rows, a.Cols)))
	m.Stream.InnerProducts(c, a, y)
}

func (m *meteredStream) Hb2st(a, d, e device.View) {
	m.peak = max(m.peak, m.live+device.TwoStageWorkspace(a.DType, a.Rows))
	m.Stream.Hb2st(a, d, e)
}

func (m *meteredStream) UnmtrHb2st(a device.View, z device.Matrix) {
	m.peak = max(m.peak, m.live+device.TwoStageWorkspace(a.DType, a.Rows))
	m.Stream.UnmtrHb2st(a, z)
}

// deviceCache is a plan.Cache that lasts for one job.
type deviceCache map[string]*plan.DeviceCopy

func (c deviceCache) Borrow(_ context.Context, id string, load func() (device.Buffer, error)) (*plan.DeviceCopy, error) {
	if c[id] == nil {
		buffer, err := load()
		if err != nil {
			return nil, err
		}
		c.Keep(id, buffer)
	}
	return c[id], nil
}

func (c deviceCache) Take(ctx context.Context, id string, load func() (device.Buffer, error)) (device.Buffer, error) {
	taken, err := c.Borrow(ctx, id, load)
	if err != nil {
		return nil, err
	}
	delete(c, id)
	return taken.Buffer, nil
}

func (c deviceCache) Keep(id string, buffer device.Buffer) { c[id] = &plan.DeviceCopy{Buffer: buffer} }

// checkAndFree checks that each copy that the job left on the device is the matrix with its id, bit for bit.
func (c deviceCache) checkAndFree(t *testing.T, s device.Stream, matrices map[string]array.Array) {
	t.Helper()
	for id, kept := range c {
		got := array.NewArray(matrices[id].Spec)
		s.Begin(context.Background(), device.NormalPriority)
		s.Download(got.Data, device.NewView(kept.Buffer, got.DType, got.Len(), 1))
		s.Free(kept.Buffer)
		if err := s.Sync(); err != nil || !bytes.Equal(got.Data, matrices[id].Data) {
			t.Errorf("the device's copy of %s (%s) is not the matrix, or %v", id, got.Spec, err)
		}
	}
}
