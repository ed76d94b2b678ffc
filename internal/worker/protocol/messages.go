// Package protocol is the messages between the pool and a worker. They have a socket of their own, since libraries
// print to standard output. Matrices never travel in them, only their places in shared host memory.
//
// A worker sends Hello, the pool answers with Start, and the worker sends Ready. From then on the pool sends Run for each
// job, and the worker answers each with Done. If a job leaves an output unwritten, the pool may later send Write, which the
// worker answers with Written.
package protocol

import (
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
)

// Version changes whenever a message's meaning does. The server refuses a worker that speaks another.
const Version = 10

// The descriptors that a worker is started with.
const (
	SocketFD = 3
	MemoryFD = 4
)

// StopGrace is how long a worker has, once its socket closes, to wait for its work in flight and release its device. Then it
// is killed. Under MPS, killing a process that has work in flight can hang or corrupt the card's other clients.
const StopGrace = 3 * time.Second

// ToWorker is a message from the pool. It has one field set. A worker stops when the socket closes.
type ToWorker struct {
	Start *Start `json:"start,omitempty"`
	Run   *Run   `json:"run,omitempty"`
	// Prepare asks for the kernels of a job's large expressions to be compiled, before its Run. The worker answers with Prepared.
	Prepare *Run `json:"prepare,omitempty"`
	// Cancel names a job. The worker still answers with Done.
	Cancel   string    `json:"cancel,omitempty"`
	Prefetch *Prefetch `json:"prefetch,omitempty"`
	// Drop names a matrix whose copy no job is using. Its memory is free before any later Run starts.
	Drop  string `json:"drop,omitempty"`
	Write *Write `json:"write,omitempty"`
	// CancelWrite names a matrix. The worker still answers its Write with Written.
	CancelWrite string `json:"cancel_write,omitempty"`
	// Pin asks a GPU to pin some shared host memory before any job uses it.
	Pin *Range `json:"pin,omitempty"`
}

// Range is a range of shared host memory.
type Range struct {
	Offset int64 `json:"offset"`
	Bytes  int64 `json:"bytes"`
}

// Start answers Hello, and is answered by Ready.
type Start struct {
	Ordinal   int   `json:"ordinal"`
	Streams   int   `json:"streams"`
	HostBytes int64 `json:"host_bytes"`
	// Heartbeat is how often to send a heartbeat after Ready.
	Heartbeat time.Duration `json:"heartbeat"`
	// Measure asks for Ready.Rates. A worker that replaces another is not asked, so that it is ready sooner.
	Measure bool `json:"measure,omitempty"`
}

// Ready says that the device has passed its self-test.
type Ready struct {
	device.Info
	Rates device.Rates `json:"rates,omitzero"`
	// Compiles says that the worker takes Prepare.
	Compiles bool `json:"compiles,omitempty"`
}

// Run gives a job to an idle stream.
type Run struct {
	Job    string           `json:"job"`
	Stream int              `json:"stream"`
	Plan   plan.Definition  `json:"plan"`
	Inputs map[string]Input `json:"inputs"`
	// Tenant is whose limit the compilations for the job count against.
	Tenant string `json:"tenant,omitempty"`
	// Outputs says where to write each of the plan's outputs, in the plan's order.
	Outputs []Location `json:"outputs"`
	// Workspace is the host memory in which the stages of a staged plan keep their state.
	Workspace Range `json:"workspace,omitzero"`
	// UseCache says to use the device's copies of stored matrices, and to leave copies there.
	UseCache bool `json:"use_cache,omitempty"`
	// Exclusive says that the device has no other job, and will get none.
	Exclusive bool `json:"exclusive,omitempty"`
	// Seed seeds the random vectors with which results are checked.
	Seed uint64 `json:"seed"`
	// Drop names more copies to drop. They are small, so the job does not wait until they are free.
	Drop []string `json:"drop,omitempty"`
	// Replay, if set, is run in place of Plan: jobs that have run before, in order, with a cache of their own.
	Replay []ReplayedJob `json:"replay,omitempty"`
}

// ReplayedJob is one job of a replay. Of its Run, only Plan, Inputs, Outputs and Seed count.
type ReplayedJob struct {
	Run
	// Checksum is the Done.Checksum of its first run, which this one must match.
	Checksum uint32 `json:"checksum,omitempty"`
	// Free names the matrices that the replay's cache is to free after this job.
	Free []string `json:"free,omitempty"`
}

// Location is where an array starts in shared host memory. ID is set if it is a stored matrix.
type Location struct {
	Offset int64  `json:"offset"`
	ID     string `json:"id,omitempty"`
	// Unwritten says that the job must not touch that memory. An input is then in the cache, and an output is only left there.
	Unwritten bool `json:"unwritten,omitempty"`
}

// Input is an array in shared host memory.
type Input struct {
	array.Packing
	Location
	// Donated says that the job takes the matrix's copy out of the cache, and may overwrite it. No other job is using it.
	Donated bool `json:"donated,omitempty"`
}

// Write asks for the cache's copy of a matrix to be copied to host memory. The pool sends no Drop for it before Written.
type Write struct {
	Input
	// Urgent says that someone is waiting for it.
	Urgent bool `json:"urgent,omitempty"`
	// Again makes an earlier Write urgent, unless that has ended. It gets no answer of its own.
	Again bool `json:"again,omitempty"`
}

// Prefetch asks for the bytes From to To of a matrix that is still being uploaded to be copied to the device. The first
// Prefetch for a matrix allocates its copy. The pool sends all the others before any Run that uses it, or else sends Drop.
type Prefetch struct {
	Input
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// FromWorker is a message from a worker. It has one field set.
type FromWorker struct {
	Hello *Hello `json:"hello,omitempty"`
	Ready *Ready `json:"ready,omitempty"`
	Done  *Done  `json:"done,omitempty"`
	// Started says that an idle device has taken a job, so that the pool is awake when a short one ends.
	Started      bool          `json:"started,omitempty"`
	BytesWritten *BytesWritten `json:"bytes_written,omitempty"`
	Progress     *Progress     `json:"progress,omitempty"`
	Heartbeat    bool          `json:"heartbeat,omitempty"`
	// Writing says that a Write has made progress, and Written that one has ended.
	Writing bool     `json:"writing,omitempty"`
	Written *Written `json:"written,omitempty"`
	// Replayed says that one more job of a replay has succeeded.
	Replayed *Replayed `json:"replayed,omitempty"`
	// Compiling says that a stream is waiting for a kernel to compile, or has just stopped waiting. It is repeated at every
	// heartbeat while the wait lasts.
	Compiling   bool                `json:"compiling,omitempty"`
	Prepared    *Prepared           `json:"prepared,omitempty"`
	Compilation *device.Compilation `json:"compilation,omitempty"`
	// Broken is a fault after which the device is of no more use to this process. No Done comes for a job that met it.
	Broken *problem.Problem `json:"broken,omitempty"`
	// Failure belongs to no job. In place of Hello or Ready, it is why the worker cannot start.
	Failure *problem.Problem `json:"failure,omitempty"`
}

// Prepared answers Prepare. Ready is false if a kernel has taken too long, or is past the tenant's limit.
type Prepared struct {
	Job   string `json:"job"`
	Ready bool   `json:"ready,omitempty"`
}

// Hello is a worker's first message.
type Hello struct {
	Protocol int `json:"protocol"`
	// Devices is how many the worker could serve.
	Devices int `json:"devices"`
}

// BytesWritten says that so many bytes of a running job's output, from the first, are in host memory.
type BytesWritten struct {
	Stream int   `json:"stream"`
	Output int   `json:"output"`
	Bytes  int64 `json:"bytes"`
}

// Progress says that a running job has reached a step. Most short jobs and short steps go unreported.
type Progress struct {
	Stream int `json:"stream"`
	plan.Progress
}

// Written says that the worker will not touch a matrix's host memory again. Unless Problem is set, all of the matrix is there.
type Written struct {
	ID      string           `json:"id"`
	Problem *problem.Problem `json:"problem,omitempty"`
}

// Replayed names the stream of a replay.
type Replayed struct {
	Stream int `json:"stream"`
}

// Done says that a stream is idle and will touch none of its job's memory again.
type Done struct {
	Stream  int              `json:"stream"`
	Run     plan.Run         `json:"run"`
	Problem *problem.Problem `json:"problem,omitempty"`
	// Compiled says that the job's times may include a wait for the compiler, so they say nothing of the device's speed.
	Compiled bool `json:"compiled,omitempty"`
	// Cached names the job's stored matrices of which the device now has a copy.
	Cached []string `json:"cached,omitempty"`
	// Checksum covers the job's pivots, if it has left other outputs unwritten.
	Checksum uint32 `json:"checksum,omitempty"`
	// NeedsInputs says that Problem is plan.ErrInputOverwritten.
	NeedsInputs bool `json:"needs_inputs,omitempty"`
}
