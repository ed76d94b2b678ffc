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
	// Calls is how many times a kernel runs, and Members how many matrices it runs on, over all steps.
	Calls, Members int
	// DeviceBytes is the most that the job holds on the device at once, if it leaves nothing there.
	DeviceBytes int64
	// KeepingBytes is the most that it holds beside its Stored operands, if they and its stored outputs are to stay.
	KeepingBytes int64
	// LeastBytes is the least through which it can be streamed, on a device that cannot hold it. It is 0 if it cannot be.
	LeastBytes int64
	// Savings are the ways in which the caller could make it need less, each as an imperative.
	Savings []string
	// Overlaps is set if streaming it through DeviceBytes should be clearly faster than copying whole matrices.
	Overlaps bool
	// MostShares is how many devices can share it if it is streamed. IsShare is set if it is one such share.
	MostShares int
	IsShare    bool
	// Stored has the size of each stored operand that the device reads, by id, and Stores that of each stored output.
	Stored, Stores map[string]int64
	// ToDeviceBytes is the size of the other operands that the device reads.
	ToDeviceBytes, ToHostBytes int64
}
