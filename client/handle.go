package client

import (
	"context"
	"crypto/rand"
	"net/http"
	"runtime"
	"sync/atomic"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// Handle keeps a matrix on the server, where it never changes and can be any call's operand. The client renews it until the handle is
// freed or garbage collected, or the client is closed.
type Handle struct {
	client *Client
	hold   *hold
	matrix atomic.Pointer[api.Matrix]
}

// Open gives a handle of a stored matrix. The handle stays with that matrix, even if the name moves to another.
func (c *Client) Open(ctx context.Context, idOrName string) (*Handle, error) {
	m, err := c.Describe(ctx, idOrName)
	if err != nil {
		return nil, err
	}
	// A lease of its own lets it be freed whatever other handles of the matrix do.
	h := c.newHandle(m, &hold{id: m.ID, lease: rand.Text()})
	missing, err := c.leases.renew(ctx, h.hold)
	if err == nil && len(missing) > 0 {
		err = newError(problem.NotFound, "the matrix %s was deleted as it was being opened", problem.Quote(idOrName))
	}
	if err != nil {
		c.leases.releaseSoon(h.hold)
		return nil, err
	}
	return h, nil
}

// lifetime is how the matrices of one request are kept.
type lifetime struct {
	// ttlIsOurs is set unless the caller gave a ttl, so that freeing a handle may end it.
	ttlIsOurs bool
	// needsLease is set if nothing is sure to keep them until the first renewal. A name, for one, may move.
	needsLease bool
}

// setLifetime adds the parameters that keep a new matrix for a handle, unless the caller's say how long it lasts.
func (c *Client) setLifetime(params map[string]string) lifetime {
	_, hasTTL := params["ttl"]
	if hasTTL || params["name"] != "" || isTrue(params["persist"]) {
		return lifetime{ttlIsOurs: !hasTTL, needsLease: true}
	}
	params["ttl"] = floatText(c.config.TTL.Seconds())
	if _, given := params["soft_ttl"]; !given {
		// If this process sleeps through its renewals, the matrix stays until its memory is needed.
		params["soft_ttl"] = "true"
	}
	return lifetime{ttlIsOurs: true}
}

// adopt makes handles of the matrices that a call has just stored.
func (c *Client) adopt(ctx context.Context, life lifetime, matrices map[string]api.Matrix) map[string]*Handle {
	handles := map[string]*Handle{}
	var holds []*hold
	for name, m := range matrices {
		handles[name] = c.newHandle(m, &hold{id: m.ID, lease: c.leases.name, endsTTL: life.ttlIsOurs})
		holds = append(holds, handles[name].hold)
	}
	if life.needsLease {
		// The matrices are stored, so the call has succeeded even if this fails. The next renewal takes the leases then.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		_, _ = c.leases.renew(ctx, holds...)
	}
	return handles
}

func (c *Client) newHandle(m api.Matrix, held *hold) *Handle {
	h := &Handle{client: c, hold: held}
	h.matrix.Store(&m)
	c.leases.add(held)
	runtime.AddCleanup(h, c.leases.releaseSoon, held)
	return h
}

// ID is the matrix's id, which any process of the same tenant can open.
func (h *Handle) ID() string { return h.hold.id }

// Matrix is the description as of when the handle was made, named or persisted.
func (h *Handle) Matrix() api.Matrix { return *h.matrix.Load() }

// Get downloads the matrix.
func (h *Handle) Get(ctx context.Context) (Array, error) {
	defer runtime.KeepAlive(h)
	return h.client.get(ctx, h.Matrix())
}

// SetName names the matrix, which then outlasts its handles. Any other matrix loses that name. "" removes the name.
func (h *Handle) SetName(ctx context.Context, name string) error {
	return h.change(ctx, api.MatrixChange{Name: &name})
}

// Persist has the server write the matrix to its disk, where it stays until it is deleted.
func (h *Handle) Persist(ctx context.Context) error {
	return h.change(ctx, api.MatrixChange{Persist: new(true)})
}

func (h *Handle) change(ctx context.Context, change api.MatrixChange) error {
	defer runtime.KeepAlive(h)
	// The change may replace the matrix's ttl with a name that can move, so from now on only a lease is sure to keep it.
	if _, err := h.client.leases.renew(ctx, h.hold); err != nil {
		return err
	}
	var changed api.Matrix
	err := h.client.do(ctx, &request{method: http.MethodPatch, path: matrixPath(h.ID()), body: jsonBody(change), read: readJSON(&changed)})
	if err == nil {
		h.matrix.Store(&changed)
	}
	return err
}

// Free lets go of the matrix. The server deletes it unless it has a name, a ttl of the caller's or another handle, or is persisted.
// Freeing a handle again does nothing.
func (h *Handle) Free(ctx context.Context) error { return h.client.leases.release(ctx, h.hold) }

// Delete deletes the matrix, whatever else keeps it.
func (h *Handle) Delete(ctx context.Context) error {
	err := h.client.Delete(ctx, h.ID())
	if err == nil {
		h.client.leases.forget(h.hold)
	}
	return err
}
