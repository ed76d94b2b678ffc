package api

import (
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

// The states of a replica (one server of a cluster), besides Ready.
const (
	// Stopping means that it is shutting down. It takes no new work, but still serves what it holds.
	Stopping = "stopping"
	// WithoutDevice means that none of its devices is healthy.
	WithoutDevice = "no_device"
)

// Health is the reply to GET /healthz and GET /readyz.
type Health struct {
	Status string `json:"status"`
}

// Load is the reply to GET /loadz, by which replicas tell each other whether they can take a job.
type Load struct {
	Node  string `json:"node,omitempty"`
	State string `json:"state"`
	// Kind is "gpu" or "cpu": the devices that device=auto uses. FreeStreams is how many more jobs they could start now.
	Kind        string `json:"kind"`
	FreeStreams int    `json:"room"`
	// Boot is the part of its ids that changes at each start. KeyHash lets a peer confirm that a request is from this replica.
	Boot    string `json:"boot,omitempty"`
	KeyHash string `json:"key_hash,omitempty"`
	// NamesCursor changes when its table of names does.
	NamesCursor string `json:"names_cursor,omitempty"`
	// HasReceived is set if it holds ids that another replica handed over.
	HasReceived bool `json:"has_received,omitempty"`
	// ReceivedTotal counts the matrices that it has been handed since it started.
	ReceivedTotal int64 `json:"received_total,omitempty"`
}

// KeyQuery is the body of POST /v1/peer/keys, by which one replica asks another about a caller's idempotency key.
type KeyQuery struct {
	// Key is bytes because a header need not be UTF-8.
	Key []byte `json:"key"`
	// Node is sent only to the replica that the key hashes to. It proposes where the job should run if the key is new.
	Node string `json:"node,omitempty"`
}

// KeyAnswer is the reply to a KeyQuery.
type KeyAnswer struct {
	// Held is set if the replica has a job with that key.
	Held bool `json:"held"`
	// Node is the first proposal that was made for the key.
	Node string `json:"node,omitempty"`
}

// ClusterStatus is the reply to GET /v1/status.
type ClusterStatus struct {
	Tenant string `json:"tenant"`
	// Admin is set if the caller's token has role=admin, and Tenants then has what each tenant holds on all the replicas.
	Admin   bool            `json:"admin,omitempty"`
	Tenants []TenantSummary `json:"tenants,omitempty"`
	Nodes   []Status        `json:"nodes"`
	// Unavailable names the replicas that did not answer.
	Unavailable []string `json:"unavailable,omitempty"`
}

// TenantSummary is what one tenant holds.
type TenantSummary struct {
	Name     string `json:"name"`
	Matrices int64  `json:"matrices"`
	// Bytes is the size of its matrices, on disk too, and IdleBytes that of those which have not been used for ten minutes.
	Bytes     int64 `json:"bytes"`
	IdleBytes int64 `json:"idle_bytes"`
	// Jobs counts those that have not ended.
	Jobs int64 `json:"jobs"`
}

// Status is one replica's devices, and the caller's recent jobs on it.
type Status struct {
	Load
	Version string   `json:"version"`
	Devices []Device `json:"devices"`
	Activity
}

// Activity summarizes one tenant's recent jobs.
type Activity struct {
	// Seconds has an entry for each of the last complete seconds, the oldest first. Errors has the newest first.
	Seconds []Second  `json:"seconds"`
	Errors  []Failure `json:"errors"`
}

// Second counts the jobs that ended in one second.
type Second struct {
	Succeeded int     `json:"succeeded"`
	Failed    int     `json:"failed"`
	Flops     float64 `json:"flops"`
}

// Failure is the problem of a failed job, and when the job ended.
type Failure struct {
	At      time.Time        `json:"at"`
	Problem *problem.Problem `json:"problem"`
}
