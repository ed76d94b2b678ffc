package plan

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// SeveralOps is Work.Op for a plan of several steps.
const SeveralOps = "plan"

// Work is the size of a job. The pool places the job by it, and the metrics count it.
type Work struct {
	Op string
	// DType is that of the step with the most floating-point operations.
	DType array.DType
	Flops float64
	// Launches is how many times an operation's Run is called, and Matrices how many members of batches it is called for.
	Launches, Matrices int
	// LargeEvaluations has the expressions that repay a GPU for compiling their kernels before the job starts.
	LargeEvaluations []device.Evaluation

	// PeakBytes is the most device memory that the job holds at once, if it leaves nothing on the device.
	PeakBytes int64
	// CachedPeakBytes is the most that it holds beside its Stored operands, if they and its stored outputs stay on the device.
	CachedPeakBytes int64
	// EmulationBytes, if set, gives the further memory with which the job would be faster on a device with these rates.
	EmulationBytes func(device.Rates) int64
	// RequiresOzaki is set if a step emulates its products however slow that is.
	RequiresOzaki bool
	// Emulation is the part of EmulationBytes that the pool has granted for one attempt, and has added to the peaks.
	Emulation op.Emulation
	// Savings are the ways in which the caller could make it need less, each as an imperative such as "split the batch".
	Savings []string

	// MinTiledBytes is the least device memory with which the job can run in tiles, or 0 if it cannot. MaxTiledBytes, if set, is the most
	// that it has a use for.
	MinTiledBytes, MaxTiledBytes int64
	// Stages is set for a job that runs in stages. It lists them for a budget.
	Stages func(budget int64, granted op.Emulation) []op.Stage
	// PrefersTiles is set if tiles should be clearly faster than whole copies, even where the job fits.
	PrefersTiles bool
	// Shares, if set, is how many of the devices that are available can share a job in tiles. IsShare is set if this is one such share.
	Shares  func(available int) int
	IsShare bool

	// Stored has the size of each stored operand that the device reads, by id, and Stores that of each stored output.
	Stored, Stores map[string]int64
	// ToDeviceBytes is the size of the other operands that the device reads, and ToHostBytes that of the outputs.
	ToDeviceBytes, ToHostBytes int64
}
