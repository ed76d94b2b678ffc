// Package wire is the messages between the pool and a worker: lines of JSON on a socket of their own, since libraries
// print to standard output. Matrices never travel in them, only their places in shared host memory.
package wire

import (
	"encoding/json"
	"io"
	"sync"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
)

// Protocol changes whenever a message's meaning does. The server refuses a worker that speaks another.
const Protocol = 1

// The descriptors that a worker is started with.
const (
	SocketFD = 3
	MemoryFD = 4
)

// ToWorker has one field set. A worker exits when the socket closes.
type ToWorker struct {
	Start *Start `json:"start,omitempty"`
	Run   *Run   `json:"run,omitempty"`
	// Cancel names a job. The worker still answers with Done.
	Cancel string `json:"cancel,omitempty"`
}

// Start answers Hello, and is answered by Ready.
type Start struct {
	Ordinal   int   `json:"ordinal"`
	Streams   int   `json:"streams"`
	HostBytes int64 `json:"host_bytes"`
}

// Run gives a job to an idle stream.
type Run struct {
	Job      string             `json:"job"`
	Stream   int                `json:"stream"`
	Op       string             `json:"op"`
	Params   map[string]string  `json:"params"`
	Operands map[string]Operand `json:"operands"`
	// Outputs are the offsets at which to write the op's outputs.
	Outputs []int64 `json:"outputs"`
}

// Operand is an array in shared host memory.
type Operand struct {
	matrix.Spec
	Offset int64 `json:"offset"`
}

// FromWorker has one field set.
type FromWorker struct {
	Hello *Hello       `json:"hello,omitempty"`
	Ready *device.Info `json:"ready,omitempty"`
	Done  *Done        `json:"done,omitempty"`
	// Failure belongs to no job. In place of Hello or Ready, it is why the worker cannot start.
	Failure *problem.Problem `json:"failure,omitempty"`
}

// Hello is a worker's first message.
type Hello struct {
	Protocol int `json:"protocol"`
	// Devices is how many the worker could serve.
	Devices int `json:"devices"`
}

// Done says that a stream is idle and will touch none of its job's memory again.
type Done struct {
	Stream  int              `json:"stream"`
	Run     record.Run       `json:"run"`
	Problem *problem.Problem `json:"problem,omitempty"`
	// Broken says that the device is of no more use to this process.
	Broken bool `json:"broken,omitempty"`
}

// Conn is one end of the socket. Any goroutine may send, and one may receive.
type Conn[Out, In any] struct {
	io.Closer
	sending sync.Mutex
	encoder *json.Encoder
	decoder *json.Decoder
}

// NewConn wraps a socket.
func NewConn[Out, In any](socket io.ReadWriteCloser) *Conn[Out, In] {
	return &Conn[Out, In]{Closer: socket, encoder: json.NewEncoder(socket), decoder: json.NewDecoder(socket)}
}

// Send writes one message.
func (c *Conn[Out, In]) Send(message Out) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.encoder.Encode(message)
}

// Receive waits for one message.
func (c *Conn[Out, In]) Receive() (message In, err error) {
	err = c.decoder.Decode(&message)
	return message, err
}
