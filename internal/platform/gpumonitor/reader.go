// Package gpumonitor follows the GPUs' own figures. NVML is called in a process of its own, since on a card that is failing it can
// hang or crash, and since the worker that a fault has ended could not report the fault's Xid.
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

// message is one line from the reader: a reading by UUID, an Xid of one card, or why there will be neither.
type message struct {
	Cards   map[string]api.Card `json:"cards,omitzero"`
	Xid     *nvml.Xid           `json:"xid,omitempty"`
	Failure string              `json:"failure,omitempty"`
}

// Read is the reader's process. It writes until nobody listens, and returns the exit status.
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
