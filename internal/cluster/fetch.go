package cluster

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
	// mostAtOnce bounds the requests that one job has under way to its peers.
	mostAtOnce = 8
	// leastPiece is the size from which another connection makes up for its request.
	leastPiece = 4 << 20
)

// Find looks for matrices that this replica does not hold. It gives those that peers do, and the problem of each that a peer
// answers for. The rest are for this replica to explain.
func (f *Cluster) Find(ctx context.Context, ids []string) (map[string]RemoteMatrix, map[string]error) {
	answers, failures := make([]RemoteMatrix, len(ids)), make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(mostAtOnce)
	for i, id := range ids {
		group.Go(func() error {
			answers[i], failures[i] = f.find(ctx, id)
			return nil
		})
	}
	_ = group.Wait()
	held, failed := map[string]RemoteMatrix{}, map[string]error{}
	for i, id := range ids {
		if failures[i] != nil {
			failed[id] = failures[i]
		} else if answers[i].peer != nil {
			held[id] = answers[i]
		}
	}
	return held, failed
}

// Packing is how the matrix lies on its replica, and so how it travels.
func (h RemoteMatrix) Packing() array.Packing {
	return array.Packing{Spec: array.Spec{DType: h.DType, Shape: h.Shape}.WithOrder(h.Order == "F"), Triangle: h.Triangle}
}

// Copy is a matrix to be fetched, and the memory for its packed elements.
type Copy struct {
	RemoteMatrix
	Into []byte
}

// Fetch fills the copies. Nothing writes to their memory once it has returned.
func Fetch(ctx context.Context, copies []Copy) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(mostAtOnce)
	for _, c := range copies {
		piece := max(leastPiece, (len(c.Into)+mostAtOnce-1)/mostAtOnce)
		// A matrix with no elements is asked for too, since that counts as its use.
		for from := 0; from == 0 || from < len(c.Into); from += piece {
			group.Go(func() error { return c.fetch(ctx, from, min(from+piece, len(c.Into))) })
		}
	}
	return group.Wait()
}

func (c Copy) fetch(ctx context.Context, from, to int) error {
	target := "/v1/matrices/" + c.ID + "/data?format=raw"
	if c.Triangle != "" {
		target += "&triangle=" + string(c.Triangle)
	}
	request, wantRange := c.peer.NewRequest(ctx, http.MethodGet, target, nil), ""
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
	c.peer.fetched += int64(n)
	return err
}
