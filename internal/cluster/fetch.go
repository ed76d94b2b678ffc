package cluster

// This file copies a job's operands from the peers that hold them. A large matrix comes as several ranges in parallel.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/linalgd/linalgd/internal/array"
)

const (
	// maxParallelRequests limits the requests to peers that one job has in progress.
	maxParallelRequests = 8
	// minRangeBytes is the smallest range that is worth a request of its own.
	minRangeBytes = 4 << 20
)

// Packing is the layout of the matrix on its replica, which is also the layout that it is sent in.
func (m RemoteMatrix) Packing() array.Packing {
	return array.Packing{Spec: array.NewSpec(m.DType, m.Shape...).WithOrder(m.Order == "F"), Triangle: m.Triangle}
}

// Copy is a matrix to be fetched, and the memory for its packed elements.
type Copy struct {
	RemoteMatrix
	Into []byte
}

// Fetch downloads each matrix into its memory. Even if it fails, nothing writes to that memory once it has returned.
func Fetch(ctx context.Context, copies []Copy) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelRequests)
	for _, c := range copies {
		rangeBytes := max(minRangeBytes, (len(c.Into)+maxParallelRequests-1)/maxParallelRequests)
		// An empty matrix is requested too, because a download restarts its ttl.
		for from := 0; from == 0 || from < len(c.Into); from += rangeBytes {
			group.Go(func() error { return c.fetchRange(ctx, from, min(from+rangeBytes, len(c.Into))) })
		}
	}
	return group.Wait()
}

func (c Copy) fetchRange(ctx context.Context, from, to int) error {
	target := "/v1/matrices/" + c.ID + "/data?format=raw"
	if c.Triangle != "" {
		target += "&triangle=" + string(c.Triangle)
	}
	request := c.peer.NewRequest(ctx, http.MethodGet, target, nil)
	var wantRange string
	if to-from < len(c.Into) {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", from, to-1))
		wantRange = fmt.Sprintf("bytes %d-%d/%d", from, to-1, len(c.Into))
	}
	response, err := c.peer.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return c.peer.decode(response, nil)
	}
	if response.ContentLength != int64(to-from) || response.Header.Get("Content-Range") != wantRange {
		return c.peer.unavailable(errors.New("its reply is not the range that was asked for"))
	}
	n, err := io.ReadFull(response.Body, c.Into[from:to])
	c.peer.mu.Lock()
	defer c.peer.mu.Unlock()
	c.peer.fetchedBytes += int64(n)
	return err
}
