// Package gpumonitor collects each GPU's utilization, memory, temperature, power and Xids (the driver's error reports) from
// NVML. A child process, the reader, calls NVML and prints a line of JSON every second, which a Monitor in the server parses.
// The server cannot call NVML itself, because that can hang or crash on a failing GPU. Nor can a worker, because the fault
// that causes an Xid also ends the worker.
package gpumonitor

import (
	"encoding/json"
	"io"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/gpumonitor/nvml"
)

// period is the time between readings.
const period = time.Second

// message is one line from the reader: the readings by UUID, or an Xid, or the reason why NVML cannot be used.
type message struct {
	Cards   map[string]api.Card `json:"cards,omitzero"`
	Xid     *nvml.Xid           `json:"xid,omitempty"`
	Failure string              `json:"failure,omitempty"`
}

// Read is the main function of the reader. It runs until out is closed, and returns the exit status.
func Read(out io.Writer) int {
	lines := json.NewEncoder(out)
	library, err := nvml.Open()
	if err != nil {
		_ = lines.Encode(message{Failure: err.Error()})
		return 1
	}
	for lines.Encode(message{Cards: library.Read()}) == nil {
		for next := time.Now().Add(period); time.Now().Before(next); {
			if xid := library.AwaitXid(time.Until(next)); xid != nil {
				_ = lines.Encode(message{Xid: xid})
			}
		}
	}
	return 0
}
