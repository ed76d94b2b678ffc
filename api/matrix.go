package api

import (
	"time"

	"github.com/linalgd/linalgd/internal/array"
)

// The states of a stored matrix.
const (
	Uploading = "uploading"
	// Computing is the output of a job that has not ended.
	Computing = "computing"
	Ready     = "ready"
)

// Matrix is a stored matrix as the API shows it.
type Matrix struct {
	ID    string      `json:"id"`
	State string      `json:"state"`
	DType array.DType `json:"dtype"`
	Shape []int       `json:"shape"`
	Order string      `json:"order"`
	// Triangle is set if only that is kept, the rest being zero. Bytes is the size of the whole.
	Triangle array.Triangle `json:"triangle,omitempty"`
	Bytes    int64          `json:"bytes"`
	// ExpiresAt is nil once it has been Persisted.
	ExpiresAt *time.Time `json:"expires_at"`
	Persisted bool       `json:"persisted"`
	Devices   []string   `json:"devices"`
	Node      string     `json:"node,omitempty"`
	// An upload has the TOTAL of its Content-Range, and the first and last byte of each range that has yet to come.
	UploadBytes *int64     `json:"upload_bytes,omitempty"`
	Missing     [][2]int64 `json:"missing,omitzero"`
	// Warnings are about how its file was read. Only the reply that stores it has them.
	Warnings []Warning `json:"warnings,omitempty"`
}

// NotRenewed is the ids of a renewal that name nothing, and those whose replica did not answer.
type NotRenewed struct {
	NotFound    []string `json:"not_found"`
	Unavailable []string `json:"unavailable"`
}
