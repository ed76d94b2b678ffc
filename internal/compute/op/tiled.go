package op

import (
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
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

// TiledExec is the Exec of Tiled.Run and Stage.Run. It has Fetch and Store in place of Input and Return.
type TiledExec struct {
	*Exec
	*Transfers
	Partition     Partition
	HostWorkspace []byte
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

// RunTiled is Run for operands and an output that stay in host memory. env.Budget must be at least MinTiledBytes.
func (s *Step) RunTiled(env Environment, inputs map[string]Input, outputs map[string]array.Array) (Report, Transfers, error) {
	r := s.newRun(env, inputs, outputs)
	var transfers Transfers
	for i := range s.members.Positions(0) {
		x := &TiledExec{Exec: r.newExec(i), Transfers: &transfers, Partition: env.Partition}
		if err := r.runTiles(x, func(x *TiledExec) error { return s.tiled.Run(x, env.Budget) }); err != nil {
			return r.Report, transfers, err
		}
	}
	report, err := r.finish()
	return report, transfers, err
}

func (r *run) runTiles(x *TiledExec, run func(*TiledExec) error) error {
	defer func() {
		// After a panic, another queue may still be using the memory. The stream keeps any failure.
		_ = x.Sync()
		x.releaseAll()
	}()
	err := run(x)
	if err == nil {
		r.record(x.Exec)
	}
	return err
}
