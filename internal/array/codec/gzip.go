package codec

import (
	"compress/gzip"
	"errors"
	"io"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// InflateLimit limits the total decompressed size of one request, over all of its parts.
type InflateLimit struct {
	Bytes int64
	used  int64
}

// Inflate returns a reader that decompresses r. It may read past the end of the gzip data.
func (limit *InflateLimit) Inflate(r io.Reader) (io.Reader, error) {
	inner, err := gzip.NewReader(r)
	if err != nil {
		return nil, readError(err, "the gzip data")
	}
	return limitedGzipReader{inner, limit}, nil
}

type limitedGzipReader struct {
	inner *gzip.Reader
	*InflateLimit
}

func (r limitedGzipReader) Read(p []byte) (int, error) {
	n, err := r.inner.Read(p)
	r.used += int64(n)
	if r.used > r.Bytes {
		return 0, problem.New(problem.TooLarge,
			"the body decompresses to more than the limit of %s (--max-decompressed, by default --host-memory)", array.FormatBytes(r.Bytes))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = readError(err, "the gzip data")
	}
	return n, err
}
