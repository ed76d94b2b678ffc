package api

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/linalgd/linalgd/internal/array"
)

// The states of a stored matrix.
const (
	Uploading = "uploading"
	// Computing means that it is an output of a job that has not ended.
	Computing = "computing"
	Ready     = "ready"
)

// Matrix describes a stored array, which may have any number of axes.
type Matrix struct {
	ID string `json:"id"`
	// Name, if it has one, can be used in place of ID.
	Name string `json:"name,omitempty"`
	// Tenant is its owner, in a reply to a request with ?tenant=.
	Tenant string      `json:"tenant,omitempty"`
	State  string      `json:"state"`
	DType  array.DType `json:"dtype"`
	Shape  []int       `json:"shape"`
	Order  string      `json:"order"`
	// Triangle is set if only that half is stored, and the other is zero. Bytes is the size of the full matrix even so.
	Triangle array.Triangle `json:"triangle,omitempty"`
	Bytes    int64          `json:"bytes"`
	// UsedAt is when it was last stored, read or downloaded. ExpiresAt is nil if it lasts until it is deleted or replaced.
	UsedAt    time.Time  `json:"used_at"`
	ExpiresAt *time.Time `json:"expires_at"`
	Persisted bool       `json:"persisted"`
	// Written is set once a ready matrix has been copied to host memory or disk. A new result may be only on a device.
	Written bool `json:"written"`
	// Devices are those that have a copy.
	Devices []string `json:"devices"`
	Node    string   `json:"node,omitempty"`
	// During an upload, UploadBytes is the TOTAL for Content-Range, and Missing has the first and last byte of each gap.
	UploadBytes *int64     `json:"upload_bytes,omitempty"`
	Missing     [][2]int64 `json:"missing,omitzero"`
	// Warnings are about how its file was read. Only the reply that stores it has them.
	Warnings []Warning `json:"warnings,omitempty"`
	// Data has the values, and Imag their imaginary parts, if it is an output that its plan named in fetch.
	Data json.RawMessage `json:"data,omitempty"`
	Imag json.RawMessage `json:"imag,omitempty"`
}

// UploadRequest is the body of POST /v1/uploads, which reserves a matrix that is then sent in parts.
type UploadRequest struct {
	DType string `json:"dtype"`
	Shape Shape  `json:"shape"`
	// Order is "C", which is the default, or "F".
	Order string `json:"order,omitempty"`
	// Triangle is "lower" or "upper" if only that half of a square matrix will be sent.
	Triangle string `json:"triangle,omitempty"`
	// Prefetch copies each part to Device as it arrives.
	Prefetch bool   `json:"prefetch,omitempty"`
	Device   string `json:"device,omitempty"`
	// TTL is how many seconds it lasts after its last use. SoftTTL keeps it longer, until its memory is needed.
	// Persist keeps it on disk instead, until it is deleted.
	TTL     *float64 `json:"ttl,omitempty"`
	SoftTTL *bool    `json:"soft_ttl,omitempty"`
	Persist *bool    `json:"persist,omitempty"`
	// Name is given to the matrix when its last part has arrived.
	Name string `json:"name,omitempty"`
}

// Shape is the length of each axis. It is empty for a scalar, and nil if it is missing.
type Shape []int

// UnmarshalJSON leaves the shape nil if any length is null, which encoding/json would read as 0.
func (s *Shape) UnmarshalJSON(text []byte) error {
	if bytes.Contains(text, []byte("null")) {
		*s = nil
		return nil
	}
	return json.Unmarshal(text, (*[]int)(s))
}

// MatrixChange is the body of PATCH /v1/matrices/{id}. It needs at least one field.
type MatrixChange struct {
	// TTL is in seconds.
	TTL *float64 `json:"ttl,omitempty"`
	// Name replaces its name, and "" removes that.
	Name *string `json:"name,omitempty"`
	// Persist writes it to disk, under the same id. It can only be true.
	Persist *bool `json:"persist,omitempty"`
}

// Renewal is the body of PATCH /v1/matrices. It gives a new TTL, in seconds, to matrices and jobs. IDs and TTL are required.
type Renewal struct {
	IDs []string `json:"ids"`
	TTL *float64 `json:"ttl"`
	// Lease, if set, leaves each matrix's own ttl alone, and takes or renews a lease of this name. A matrix lasts while it has one.
	Lease string `json:"lease,omitempty"`
}

// CreatorLease is the name by which a Deletion ends a matrix's own ttl, as if that were a lease of the process that stored it.
const CreatorLease = "creator"

// Deletion is the body of DELETE /v1/matrices.
type Deletion struct {
	IDs []string `json:"ids"`
	// Lease, if set, only ends the lease of this name. A matrix is then deleted if nothing else keeps it.
	Lease string `json:"lease,omitempty"`
}

// SkippedIDs is the reply to a Renewal or a Deletion: the ids that do not exist, and those whose replica did not answer.
type SkippedIDs struct {
	NotFound    []string `json:"not_found"`
	Unavailable []string `json:"unavailable"`
}
