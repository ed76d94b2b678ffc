// Package device is the interface that kernels are written against. The back ends, cpu and cuda, are beneath it.
//
// A Stream is made of a few small interfaces, each in a file of its own: Queues, Memory, BLAS, LAPACK, Decompositions,
// TwoStage, Ozaki, Arrays, Expressions, Indexing, Sorting and Probes. Their methods are called primitives. A primitive that BLAS or
// LAPACK has carries that routine's name.
package device

import "context"

// Device is one GPU, or the CPU.
type Device interface {
	Info() Info
	// NewStream makes a stream. The calling goroutine must stay locked to its thread and be the stream's only user.
	NewStream() (Stream, error)
	// Trim gives memory that no stream is using back to the system.
	Trim() error
}

// Info describes a device.
type Info struct {
	Model string `json:"model"`
	UUID  string `json:"uuid,omitempty"`
	// TotalBytes and FreeBytes are 0 for a device that has no memory of its own.
	TotalBytes int64 `json:"total_bytes,omitempty"`
	FreeBytes  int64 `json:"free_bytes,omitempty"`
	// Libraries maps the name of each library in use to its version.
	Libraries map[string]string `json:"libraries"`
}

// Stream runs primitives in order, possibly after the call has returned.
//
// No primitive returns an error. The stream keeps the first failure, skips everything after it except Free, and returns
// the failure from Sync. What a primitive writes to host memory is undefined until Sync, so a kernel cannot read a
// result without also getting its error.
//
// The views of one call have one dtype, which is a floating type, unless the primitive says otherwise. A call with an
// empty destination does nothing.
type Stream interface {
	// Begin starts a job and forgets the last job's failure. The end of ctx counts as a failure.
	Begin(ctx context.Context, priority Priority)
	// Sync waits until nothing is in flight, even after a failure, and returns the first failure since Begin.
	Sync() error
	// Close releases the stream.
	Close() error

	Queues
	Memory
	BLAS
	LAPACK
	Decompositions
	TwoStage
	Ozaki
	Arrays
	Expressions
	Indexing
	Sorting
	Probes
	Integers
	RandomNumbers

	// Batched gives the primitives that work on count matrices in one call.
	Batched(count int) Batched
}

// Priority decides between streams that both have work for the device.
type Priority int

// The priorities.
const (
	NormalPriority Priority = iota
	// HighPriority is for a short job. A GPU would otherwise keep it waiting until a long kernel had no blocks left to start.
	HighPriority
	// Exclusive is for a job that has the device to itself. The stream waits for each primitive, so that a fault names the
	// one that raised it.
	Exclusive
	// Background is for a download that nobody is waiting for. A GPU pins no host memory for it, since that delays other streams.
	Background
)
