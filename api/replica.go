package api

import (
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

// The states of a replica, beside Ready.
const (
	// Stopping has been told to stop. It still serves what it holds.
	Stopping = "stopping"
	// WithoutDevice has none that is healthy.
	WithoutDevice = "no_device"
)

// Load is what a replica tells the others of itself.
type Load struct {
	Node  string `json:"node,omitempty"`
	State string `json:"state"`
	// Kind is that of the devices which device=auto means. Room is how many more jobs they could start at once.
	Kind string `json:"kind"`
	Room int    `json:"room"`
}

// Peer is another replica, as this one has found it.
type Peer struct {
	Name string
	Up   bool
	// Forwarded counts the requests that were passed to it, by the reason.
	Forwarded    map[string]int64
	FetchedBytes int64
}

// Status is one replica, as a tenant may see it.
type Status struct {
	Load
	Version string   `json:"version"`
	Devices []Device `json:"devices"`
	Activity
}

// Activity is what one tenant's jobs have come to lately.
type Activity struct {
	// Seconds are the last whole ones, the oldest first. Errors has the newest first.
	Seconds []Second  `json:"seconds"`
	Errors  []Failure `json:"errors"`
}

// Second counts the jobs that ended in one.
type Second struct {
	Succeeded int     `json:"succeeded"`
	Failed    int     `json:"failed"`
	Flops     float64 `json:"flops"`
}

// Failure is a job's problem, and when it ended in that.
type Failure struct {
	At      time.Time        `json:"at"`
	Problem *problem.Problem `json:"problem"`
}
