package handlers

import (
	"cmp"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
)

// mostParts lets a form have a plan, its inputs, and as much again.
const mostParts = 2 * plan.MaxSteps

// Limits are those on one request.
type Limits struct {
	// Body bounds it as it is sent, and Decompressed all that gzip makes of it. Zero means four times host memory, which is
	// what Matrix Market takes to fill that, and once.
	Body, Decompressed int64
	// UploadRate is the fewest bytes a second that an upload may keep to.
	UploadRate int64
	// The server enforces these two, and they are here to be shown.
	HeaderBytes, Connections int
}

func (c Config) withDefaults() Config {
	c.Limits.Body, c.Limits.Decompressed = cmp.Or(c.Limits.Body, 4*c.Host.Size()), cmp.Or(c.Limits.Decompressed, c.Host.Size())
	c.StallLimit = cmp.Or(c.StallLimit, 30*time.Second)
	return c
}

func (l Limits) bodyTooLarge() error {
	return problem.New(problem.TooLarge, "the body is longer than the limit of %s (--max-body, by default four times --host-memory)", array.FormatBytes(l.Body)).
		WithHint("Send npy, which is the most compact format, or a smaller job.")
}
