package op

import (
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// Tiled is the path for an operation with one output whose matrices stay in host memory, and cross to the device in
// tiles. It serves a job that the device cannot hold, and one whose copies are worth overlapping with its arithmetic.
// The manual calls such a job streamed.
type Tiled struct {
	// MinBytes is the device memory that the smallest tiles take.
	MinBytes int64
	// MaxPartitions is how many devices can each make a part of the output.
	MaxPartitions int
	// IsFaster reports whether tiles within a budget should clearly beat copying whole matrices in and out.
	IsFaster func(budget int64) bool
	// Run makes x.Partition of the output, and waits for it. It holds no more than budget, which is at least MinBytes.
	Run func(x *TiledExec, budget int64) error
}

// Partition is part Index of an output that is divided among Of devices. The zero value is the whole output.
type Partition struct {
	Index int `json:"index"`
	Of    int `json:"of"`
}

// Transfers counts a tiled step's copies.
type Transfers struct {
	api.Tiles
	// UploadWait is how long the arithmetic waited for tiles to arrive, and DownloadWait for them to leave.
	UploadWait, DownloadWait time.Duration
}

// TiledExec is the Exec of Tiled.Run. It has Fetch and Store in place of Input and Return.
type TiledExec struct {
	*Exec
	*Transfers
	Partition Partition
}

// HostLayout is how an operand lies in host memory. It has no buffer: the views of its slices are windows for Fetch.
func (a Args) HostLayout(operand string) device.Matrix {
	m, _ := device.MatrixOf(array.Array{Spec: a.Operands[operand]})
	return m
}

// Fetch copies a window of an operand's HostLayout into a buffer, in the operand's own dtype.
func (x *TiledExec) Fetch(into device.Buffer, operand string, window device.View) device.View {
	tile, size := device.NewView(into, window.DType, window.Rows, window.Cols), window.DType.Size()
	source := x.HostInput(operand, 0)
	packing := array.Packing{Spec: x.Args.Operands[operand], Triangle: x.run.inputs[operand].Triangle}
	if !packing.IsPacked() {
		x.UploadTile(tile, source.Data[(source.Offset+window.Offset)*size:], window.Stride)
		x.ToDeviceBytes += array.Bytes(tile.DType, tile.Rows, tile.Cols)
		return tile
	}

	// The columns of a packed triangle are not evenly spaced, so each is a copy of its own.
	x.Fill(tile, device.Full, 0)
	top, left := window.Offset%window.Stride, window.Offset/window.Stride
	for col := left; col < left+tile.Cols; col++ {
		from, to := top, min(top+tile.Rows, col+1)
		if packing.StartsAtDiagonal() {
			from, to = max(top, col), top+tile.Rows
		}
		start := col * window.Stride
		for kept := range packing.Unpacked(source.Data, int64((start+from)*size), int64((start+to)*size)) {
			x.UploadTile(tile.Slice(from-top, col-left, to-from, 1), kept, to-from)
			x.ToDeviceBytes += int64(len(kept))
		}
	}
	return tile
}

// Store copies a tile to a window of the output in host memory.
func (x *TiledExec) Store(window, tile device.View) {
	output := x.HostOutput(x.run.Outputs[0].Name)
	x.DownloadTile(output.Data[window.Offset*window.DType.Size():], window.Stride, tile)
}

// MinTiledBytes is the least device memory with which the step can run in tiles, or 0 if it cannot.
func (s *Step) MinTiledBytes() int64 {
	if s.tiled == nil || len(s.Outputs) != 1 || s.readsInterleaved() {
		return 0
	}
	return s.tiled.MinBytes
}

// MaxPartitions is how many devices can share the step. A batch is not shared, since its warnings count members.
func (s *Step) MaxPartitions() int {
	if s.MinTiledBytes() == 0 || s.isBatch() {
		return 1
	}
	return s.tiled.MaxPartitions
}

// PrefersTiles reports whether the step should be clearly faster in tiles within a budget, even if it fits whole.
func (s *Step) PrefersTiles(budget int64) bool {
	least := s.MinTiledBytes()
	return least > 0 && least <= budget && !s.isBatch() && s.tiled.IsFaster(budget)
}

// RunTiled is Run for operands and an output that stay in host memory. budget must be at least MinTiledBytes.
func (s *Step) RunTiled(
	env Environment, budget int64, part Partition, inputs map[string]Input, output array.Array,
) (Report, Transfers, error) {
	r := s.newRun(env, inputs, map[string]array.Array{s.Outputs[0].Name: output})
	var transfers Transfers
	for i := range s.members.Positions(0) {
		if err := r.runTiles(&TiledExec{r.newExec(i), &transfers, part}, budget); err != nil {
			return r.Report, transfers, err
		}
	}
	report, err := r.finish()
	return report, transfers, err
}

func (r *run) runTiles(x *TiledExec, budget int64) error {
	defer func() {
		// After a panic, another queue may still be using the memory. The stream keeps any failure.
		_ = x.Sync()
		x.releaseAll()
	}()
	err := r.tiled.Run(x, budget)
	if err == nil {
		r.record(x.Exec)
	}
	return err
}
