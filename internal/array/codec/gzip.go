package codec

import (
	"compress/gzip"
	"errors"
	"io"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// InflateLimit bounds what gzip makes of one request, over all of its parts.
type InflateLimit struct {
	Bytes int64
	used  int64
}

// Inflate decompresses r, of which it may read more than it needs.
func (a *InflateLimit) Inflate(r io.Reader) (io.Reader, error) {
	inner, err := gzip.NewReader(r)
	if err != nil {
		return nil, unreadable(err, "the gzip data")
	}
	return inflated{inner, a}, nil
}

type inflated struct {
	inner *gzip.Reader
	*InflateLimit
}

func (r inflated) Read(p []byte) (int, error) {
	n, err := r.inner.Read(p)
	if r.used += int64(n); r.used > r.Bytes {
		return 0, problem.New(problem.TooLarge, "the body decompresses to more than the limit of %s (--max-decompressed, by default --host-memory)", array.FormatBytes(r.Bytes))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreadable(err, "the gzip data")
	}
	return n, err
}
