package api

import "github.com/linalgd/linalgd/internal/array"

// PlanOp stands for the operation of a job of several steps.
const PlanOp = "plan"

// Work is the size of a job, by which it is placed and counted.
type Work struct {
	Op string
	// DType is that of the step with the most operations.
	DType array.DType
	Flops float64
	// Launches is how many times a kernel runs, and Members how many matrices it runs on, over all steps.
	Launches, Matrices int
	// PeakBytes is the most that the job holds on the device at once, if it leaves nothing there.
	PeakBytes int64
	// CachedPeakBytes is the most that it holds beside its Stored operands, if they and its stored outputs are to stay.
	CachedPeakBytes int64
	// MinTiledBytes is the least through which it can be streamed, on a device that cannot hold it. It is 0 if it cannot be.
	MinTiledBytes int64
	// Savings are the ways in which the caller could make it need less, each as an imperative.
	Savings []string
	// PrefersTiles is set if streaming it through DeviceBytes should be clearly faster than copying whole matrices.
	PrefersTiles bool
	// MaxShares is how many devices can share it if it is streamed. IsShare is set if it is one such share.
	MaxShares int
	IsShare   bool
	// Stored has the size of each stored operand that the device reads, by id, and Stores that of each stored output.
	Stored, Stores map[string]int64
	// ToDeviceBytes is the size of the other operands that the device reads.
	ToDeviceBytes, ToHostBytes int64
}
