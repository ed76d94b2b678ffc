package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"slices"
	"sync"
)

// chunkBytes is about the most that one system call moves. It is small enough for progress to show on a slow network.
const chunkBytes = 1 << 20

// body is a request's content as pieces that stay where they are, so it can be sent again and costs no copy.
type body []piece

// piece is memory, or else a file.
type piece struct {
	data []byte
	file *File
}

func (p piece) size() int64 {
	if p.file != nil {
		return p.file.Size
	}
	return int64(len(p.data))
}

func (b body) size() (bytes int64) {
	for _, p := range b {
		bytes += p.size()
	}
	return bytes
}

// newForm joins bodies as a multipart form.
func newForm(parts map[string]body) (form body, contentType string) {
	boundary := rand.Text()
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		disposition := mime.FormatMediaType("form-data", map[string]string{"name": name})
		form = append(form, piece{data: fmt.Appendf(nil, "--%s\r\nContent-Disposition: %s\r\n\r\n", boundary, disposition)})
		form = append(append(form, parts[name]...), piece{data: []byte("\r\n")})
	}
	return append(form, piece{data: []byte("--" + boundary + "--\r\n")}), "multipart/form-data; boundary=" + boundary
}

// bodyReader reads a body once. net/http may go on reading after a request has failed, so after Close it touches no piece.
type bodyReader struct {
	// The end of ctx ends the body, even if the request's own context lasts longer.
	ctx   context.Context
	count func(bytes int64)

	mu     sync.Mutex
	rest   body
	offset int64
	closed bool
	// fileErr is set if a file could not be read, which no retry will cure.
	fileErr error
}

func (r *bodyReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return nil
}

// check skips the pieces that are done, and gives an error unless there is more to send.
func (r *bodyReader) check() error {
	for len(r.rest) > 0 && r.offset >= r.rest[0].size() {
		r.rest, r.offset = r.rest[1:], r.offset-r.rest[0].size()
	}
	switch {
	case len(r.rest) == 0:
		return io.EOF
	case r.closed:
		return net.ErrClosed
	}
	return r.ctx.Err()
}

func (r *bodyReader) advance(bytes int64) {
	r.offset += bytes
	r.count(bytes)
}

func (r *bodyReader) Read(into []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.check(); err != nil {
		return 0, err
	}
	p := r.rest[0]
	into = into[:min(int64(len(into)), p.size()-r.offset)]
	if p.file == nil {
		n = copy(into, p.data[r.offset:])
	} else if n, err = p.file.Data.ReadAt(into, r.offset); n < len(into) {
		r.fileErr = fmt.Errorf("a file of %d bytes cannot be read beyond %d: %w", p.size(), r.offset+int64(n), err)
		return 0, r.fileErr
	}
	r.advance(int64(n))
	return n, nil
}

// writeTo sends the rest of the body. It is not io.WriterTo, which net/http would also use to check that nothing is left.
func (r *bodyReader) writeTo(conn net.Conn) (total int64, err error) {
	for err == nil {
		var n int64
		if n, err = r.writeMemory(conn); n == 0 && err == nil {
			n, err = io.Copy(conn, io.LimitReader(r, chunkBytes))
		}
		total += n
	}
	if errors.Is(err, io.EOF) && r.fileErr == nil {
		return total, nil
	}
	return total, err
}

// writeMemory sends the next chunk with writev. It sends nothing if a file comes next.
func (r *bodyReader) writeMemory(conn net.Conn) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.check(); err != nil {
		return 0, err
	}
	var buffers net.Buffers
	for i, skip, size := 0, r.offset, 0; i < len(r.rest) && r.rest[i].file == nil && size < chunkBytes; i, skip = i+1, 0 {
		buffers = append(buffers, r.rest[i].data[skip:])
		size += len(buffers[i])
	}
	n, err := buffers.WriteTo(conn)
	r.advance(n)
	return n, err
}
