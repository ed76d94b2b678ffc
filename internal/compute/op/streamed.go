package op

import (
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// Streamed is a way to run an operation of one output whose matrices stay in host memory, and cross to the device in tiles.
type Streamed struct {
	// Least is the device memory that the smallest tiles take.
	Least int64
	// MostShares is how many devices can each make a part of the output.
	MostShares int
	// Overlaps reports whether it should be clearly faster, within a budget, than copying whole matrices in and out.
	Overlaps func(budget int64) bool
	// Run makes the Flow's share of the output. It holds no more than budget, which is at least Least, and waits for its work.
	Run func(x *Flow, budget int64) error
}

// Partition is one of several parts of an output, which do not overlap and together are all of it. The zero value is the whole.
type Partition struct {
	Index int `json:"index"`
	Of    int `json:"of"`
}

// Source is an operand in host memory.
type Source struct {
	Data []byte
	// Triangle is set if Data has only that.
	Triangle array.Triangle
}

// Traffic is the account of a streamed step's copies.
type Traffic struct {
	api.Tiles
	// Filling is how long the arithmetic waited for tiles to arrive, and Draining for them to leave: the copies that it did not hide.
	Filling, Draining time.Duration
}

// Flow is the Exec of a streamed kernel, which has no Input and does not Return.
type Flow struct {
	*Exec
	*Traffic
	Share Partition

	sources map[string]Source
	output  []byte
}

// Layout is how an operand lies in host memory. It has no buffer: the views of its slices are windows for Flow.Fetch.
func (a Args) Layout(operand string) device.Matrix {
	spec := a.Operands[operand].Spec
	return laidOut(nil, spec.DType, spec, 0)
}

// Fetch copies a window of an operand's Layout into a buffer, in the operand's own dtype.
func (x *Flow) Fetch(into device.Buffer, operand string, window device.View) device.View {
	tile, size := device.NewView(into, window.DType, window.Rows, window.Cols), window.DType.Size()
	source := x.sources[operand]
	packing := array.Packing{Spec: x.Args.Operands[operand].Spec, Triangle: source.Triangle}
	if !packing.IsPacked() {
		x.UploadTile(tile, source.Data[window.Offset*size:], window.Stride)
		x.ToDeviceBytes += array.Bytes(tile.DType, tile.Rows, tile.Cols)
		return tile
	}

	// The lines of a triangle are not evenly spaced, so each is a copy of its own.
	x.Fill(tile, device.Full, 0)
	top, left := window.Offset%window.Stride, window.Offset/window.Stride
	for line := left; line < left+tile.Cols; line++ {
		from, to := top, min(top+tile.Rows, line+1)
		if packing.StartsAtDiagonal() {
			from, to = max(top, line), top+tile.Rows
		}
		start := line * window.Stride
		for kept := range packing.Unpacked(source.Data, int64((start+from)*size), int64((start+to)*size)) {
			x.UploadTile(tile.Slice(from-top, line-left, to-from, 1), kept, to-from)
			x.ToDeviceBytes += int64(len(kept))
		}
	}
	return tile
}

// Deliver copies a tile to a window of the output, which like a Layout has no buffer.
func (x *Flow) Deliver(window, tile device.View) {
	x.DownloadTile(x.output[window.Offset*window.DType.Size():], window.Stride, tile)
}

// LeastBytes is the least device memory through which the step can be streamed, or 0 if it cannot be.
func (s *Step) LeastBytes() int64 {
	if s.plan.Streamed == nil || len(s.Outputs) != 1 || slices.ContainsFunc(s.plan.Reads, s.interleaved) {
		return 0
	}
	return s.plan.Streamed.Least
}

// MostShares is how many devices can share the step if it is streamed. A batch is not shared, since its warnings count members.
func (s *Step) MostShares() int {
	if s.LeastBytes() == 0 || s.isBatch() {
		return 1
	}
	return s.plan.Streamed.MostShares
}

// Overlaps reports whether the step should be clearly faster if it is streamed through a budget, though it need not be.
func (s *Step) Overlaps(budget int64) bool {
	least := s.LeastBytes()
	return least > 0 && least <= budget && !s.isBatch() && s.plan.Streamed.Overlaps(budget)
}

// RunStreamed is Run for operands and an output that stay in host memory. budget must be at least LeastBytes.
func (s *Step) RunStreamed(stream device.Stream, budget int64, share Partition, operands map[string]Source, output []byte, seed uint64) (Report, Traffic, error) {
	r := &run{Step: s, memory: memory{Stream: stream, DType: s.plan.DType}, audit: audit{seed: seed}}
	var traffic Traffic
	for i := range s.Calls() {
		if err := r.flow(i, budget, share, operands, output, &traffic); err != nil {
			return r.Report, traffic, err
		}
	}
	r.countWarnings()
	return r.Report, traffic, r.Sync()
}

// flow streams member i.
func (r *run) flow(i int, budget int64, share Partition, operands map[string]Source, output []byte, traffic *Traffic) error {
	x := &Flow{
		Exec:    &Exec{memory: memory{Stream: r.Stream, DType: r.plan.DType}, Args: r.member, audit: &r.audit},
		Traffic: traffic, Share: share, sources: map[string]Source{}, output: output[int64(i)*r.plan.Outputs[0].Bytes():],
	}
	defer func() {
		// After a panic, a helper track may still be using the memory. The stream keeps any failure.
		_ = x.Sync()
		x.releaseAll()
	}()
	for _, name := range r.plan.Reads {
		source := operands[name]
		source.Data = source.Data[int64(r.place(name, i))*r.member.Operands[name].Bytes():]
		x.sources[name] = source
	}
	err := r.plan.Streamed.Run(x, budget)
	if r.Trace = r.audit.Trace; err == nil {
		r.report(i, x.Exec)
	}
	return err
}
