package handlers

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
)

const (
	// MaxHeaderBytes limits the request line and the headers together. The http.Server enforces it.
	MaxHeaderBytes = 64 << 10
	// maxFormParts lets a multipart form have a plan, an input for each step, and as many parameters.
	maxFormParts = 2 * plan.MaxSteps
)

// Limits are the limits on requests that the operator can set.
type Limits struct {
	// Body limits a body as it is sent. Zero means four times host memory, which is how much Matrix Market text it takes to fill that.
	Body int64
	// Decompressed limits what a gzipped body expands to. Zero means the size of host memory.
	Decompressed int64
	// UploadRate is the lowest average speed of an upload, in bytes a second.
	UploadRate int64
	// Connections is the number that may be open. The package listener counts them.
	Connections int
}

func (l Limits) bodyTooLarge() error {
	return problem.New(problem.TooLarge, "the body is longer than the limit of %s (--max-body, by default four times --host-memory)",
		array.FormatBytes(l.Body)).WithHint("Send npy, which is the most compact format, or a smaller job.")
}
