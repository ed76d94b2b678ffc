package handlers

// This file has the routes that renew or delete many matrices at once, on whichever replicas hold them.

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// renew serves PATCH /v1/matrices.
func (h *handler) renew(w http.ResponseWriter, r *http.Request) error {
	const want = `{"ids": [ID, ...], "ttl": SECONDS}`
	var renewal api.Renewal
	release, err := readIDList(r, want, &renewal, &renewal.IDs)
	defer release()
	if err != nil {
		return err
	}
	ttl, err := checkTTL(r, renewal.TTL, want)
	if err = cmp.Or(err, checkLease(renewal.Lease)); err != nil {
		return err
	}
	now := time.Now()
	list := slices.DeleteFunc(renewal.IDs, func(id string) bool { return !ids.IsMatrix(id) && h.Runner.Renew(tenantOf(r), id, now, ttl) })
	skipped, err := h.applyToAll(r, list, func(m *storage.Matrix) error { return m.Renew(renewal.Lease, ttl) },
		unlessForwarded(r, func(notHere []string) api.SkippedIDs {
			return h.Cluster.Renew(r.Context(), notHere, renewal.Lease, ttl)
		}))
	if err == nil {
		writeOK(w, skipped)
	}
	return err
}

// deleteMatrices serves DELETE /v1/matrices.
func (h *handler) deleteMatrices(w http.ResponseWriter, r *http.Request) error {
	if _, err := parseQuery(r); err != nil {
		return err
	}
	var deletion api.Deletion
	release, err := readIDList(r, `{"ids": [ID, ...]}`, &deletion, &deletion.IDs)
	defer release()
	if err = cmp.Or(err, checkLease(deletion.Lease)); err != nil {
		return err
	}
	remove := (*storage.Matrix).Remove
	if deletion.Lease != "" {
		remove = func(m *storage.Matrix) error { return m.EndLease(deletion.Lease) }
	}
	accessOf(r).ids = slices.Compact(slices.Sorted(slices.Values(deletion.IDs)))
	skipped, err := h.applyToAll(r, accessOf(r).ids, remove,
		unlessForwarded(r, func(notHere []string) api.SkippedIDs { return h.Cluster.Delete(r.Context(), notHere, deletion.Lease) }))
	if err != nil {
		return err
	}
	if deletion.Lease == "" {
		// A name that is bound, but whose matrix is on no replica, is that of one which a crash has lost.
		skipped.NotFound = slices.DeleteFunc(skipped.NotFound, func(name string) bool {
			id, bound := h.Store.LookUp(tenantOf(r), name)
			return bound && h.Store.DropLostName(r.Context(), tenantOf(r), id)
		})
	}
	writeOK(w, skipped)
	return nil
}

// applyToAll calls here for each of the ids and names that is a matrix on this replica, and elsewhere with the other ids. It returns
// what was skipped, as the caller wrote it. If here fails it goes on, and returns that error at the end.
func (h *handler) applyToAll(
	r *http.Request, list []string, here func(*storage.Matrix) error, elsewhere func(ids []string) api.SkippedIDs,
) (skipped api.SkippedIDs, failure error) {
	var notHere []string
	idOf, whySkipped := make([]string, len(list)), map[string]problem.Code{}
	for i, text := range list {
		id, err := h.Store.Resolve(r.Context(), tenantOf(r), text)
		idOf[i] = cmp.Or(id, text)
		if err == nil {
			var m *storage.Matrix
			if m, err = h.Store.Find(tenantOf(r), id); err == nil {
				err = here(m)
			} else {
				notHere = append(notHere, id)
			}
		}
		if err == nil {
			continue
		}
		switch problem.From(err).Code {
		case problem.NotFound, problem.Gone:
			whySkipped[idOf[i]] = problem.NotFound
		case problem.Draining, problem.Unavailable:
			whySkipped[idOf[i]] = problem.Unavailable
		default:
			failure = cmp.Or(failure, err)
		}
	}
	if len(notHere) > 0 && elsewhere != nil && !h.Cluster.IsAlone() {
		others := elsewhere(notHere)
		for _, id := range notHere {
			delete(whySkipped, id)
		}
		for code, ids := range map[problem.Code][]string{problem.NotFound: others.NotFound, problem.Unavailable: others.Unavailable} {
			for _, id := range ids {
				whySkipped[id] = code
			}
		}
	}
	skipped = api.SkippedIDs{NotFound: []string{}, Unavailable: []string{}}
	for i, text := range list {
		switch whySkipped[idOf[i]] {
		case problem.NotFound:
			skipped.NotFound = append(skipped.NotFound, text)
		case problem.Unavailable:
			skipped.Unavailable = append(skipped.Unavailable, text)
		}
	}
	return skipped, failure
}

// unlessForwarded is nil for a request from another replica, which asks the rest of them itself.
func unlessForwarded(r *http.Request, elsewhere func([]string) api.SkippedIDs) func([]string) api.SkippedIDs {
	if isForwarded(r) {
		return nil
	}
	return elsewhere
}

func checkLease(name string) error {
	if name != "" && !ids.IsLabel(name) {
		return problem.New(problem.BadRequest, "lease must be %s, not %s", ids.LabelRule, problem.Quote(name))
	}
	return nil
}
