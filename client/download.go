package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// maxRanges is how many fit in the 8 KB that proxies allow for a header.
const maxRanges = 256

// Get downloads a stored matrix by its id or name. If it is still being uploaded or computed, Get waits.
func (c *Client) Get(ctx context.Context, idOrName string) (Array, error) {
	// The parts are asked for by id, since a name may move meanwhile.
	m, err := c.Describe(ctx, idOrName)
	if err != nil {
		return Array{}, err
	}
	return c.get(ctx, m)
}

func (c *Client) get(ctx context.Context, m api.Matrix) (Array, error) {
	ctx, stop := c.watch(ctx)
	defer stop()
	arrays, err := c.download(ctx, map[string]api.Matrix{"a": m})
	return arrays["a"], err
}

// download receives matrices over several connections. A job's pending outputs arrive as they leave the device. Such a reply ends only
// when the job has succeeded, so each connection asks for all of its parts at once.
func (c *Client) download(ctx context.Context, matrices map[string]api.Matrix) (map[string]Array, error) {
	arrays := map[string]Array{}
	var large, small []func(context.Context) error
	for name, m := range matrices {
		arrays[name] = Array{DType: m.DType, Shape: m.Shape, Fortran: m.Order == "F", Data: allocate(specOf(m).Bytes())}
		l := arrays[name].layout()
		l.Triangle = m.Triangle
		meterOf(ctx).toReceive.Add(l.PackedBytes())
		parts := l.split(c.config.Connections)
		shares := make([][]span, max(min(len(parts), c.config.Connections), (len(parts)+maxRanges-1)/maxRanges))
		for i, part := range parts {
			shares[i%len(shares)] = append(shares[i%len(shares)], part)
		}
		for _, share := range shares {
			task := func(ctx context.Context) error { return c.receive(ctx, m.ID, l, share) }
			if len(parts) > 1 {
				large = append(large, task)
			} else {
				small = append(small, task)
			}
		}
	}
	// The small ones have connections of their own, since each holds one until the job ends.
	all, ctx := errgroup.WithContext(ctx)
	for _, tasks := range [][]func(context.Context) error{large, small} {
		all.Go(func() error {
			receivers, ctx := errgroup.WithContext(ctx)
			receivers.SetLimit(c.config.Connections)
			for _, task := range tasks {
				receivers.Go(func() error { return task(ctx) })
			}
			return receivers.Wait()
		})
	}
	if err := all.Wait(); err != nil {
		return nil, err
	}
	return arrays, nil
}

// receive fills some parts of an array with one request.
func (c *Client) receive(ctx context.Context, id string, l layout, parts []span) error {
	var ranges []string
	for _, part := range parts {
		l.prepare(part)
		ranges = append(ranges, fmt.Sprintf("%d-%d", part.from, part.to-1))
	}
	r := &request{
		method: http.MethodGet, path: matrixPath(id) + "/data", query: map[string]string{"format": "raw", "wait": maxWait},
		header: map[string]string{"Range": "bytes=" + strings.Join(ranges, ",")}, carriesArrays: true,
		read: func(reply *http.Response) error { return readParts(reply, l, parts) },
	}
	if l.Triangle != "" {
		r.query["triangle"] = string(l.Triangle)
	}
	for {
		if err := c.do(ctx, r); !errors.Is(err, Code(problem.NotReady)) {
			return err
		}
	}
}

// readParts reads one range, or several as multipart/byteranges. Their lengths are known, so the data is not searched for the boundary,
// as mime/multipart would search it.
func readParts(reply *http.Response, l layout, parts []span) error {
	// Without a large buffer, each line of a triangle would be a system call. Whole arrays are read past the buffer.
	size := 1 << 10
	if l.IsPacked() {
		size = int(min(l.PackedBytes(), 256<<10))
	}
	content := bufio.NewReaderSize(reply.Body, size)
	for _, part := range parts {
		header := textproto.MIMEHeader(reply.Header)
		if len(parts) > 1 {
			header = readPartHeader(textproto.NewReader(content))
		}
		if header.Get("Content-Range") != part.contentRange(l) {
			return errors.New("the reply is not the range that was asked for; a proxy may have dropped the header Range")
		}
		for run := range l.runs(part.from, part.to) {
			if _, err := io.ReadFull(content, run); err != nil {
				return err
			}
		}
	}
	return nil
}

// readPartHeader skips a boundary, and reads the header that follows. It gives nil if there is none.
func readPartHeader(r *textproto.Reader) textproto.MIMEHeader {
	if line, _ := r.ReadLine(); line == "" {
		// That was the end of the part before.
		_, _ = r.ReadLine()
	}
	header, _ := r.ReadMIMEHeader()
	return header
}
