package handlers

// This file has the routes that change how long matrices last: for one matrix, and for many matrices and jobs at once.

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
)

// changeMatrix serves PATCH /v1/matrices/{id}.
func (h *handler) changeMatrix(w http.ResponseWriter, r *http.Request) error {
	const want = `{"ttl": SECONDS}, {"name": NAME} or {"persist": true}`
	var change api.MatrixChange
	err := readJSONObject(r, want, &change)
	if err != nil {
		return err
	}
	var ttl time.Duration
	switch {
	case change.Persist != nil && !*change.Persist:
		err = problem.New(problem.BadRequest, "persist can only be true").WithHint("Delete the matrix when it is no longer needed.")
	case change.Persist != nil && change.TTL != nil:
		err = problem.New(problem.BadRequest, "ttl is given, but a persisted matrix never expires")
	case change.Name != nil && *change.Name != "" && !ids.IsName(*change.Name):
		err = problem.New(problem.BadRequest, "name must be %s, not %s", ids.NameRule, problem.Quote(*change.Name))
	case change.TTL != nil || change == api.MatrixChange{}:
		ttl, err = checkTTL(r, change.TTL, want)
	default:
		_, err = parseQuery(r)
	}
	if err != nil {
		return err
	}
	return h.withMatrix(r, func(m *storage.Matrix) (err error) {
		if change.Name != nil || change.Persist != nil {
			err = cmp.Or(m.CheckReadable(), m.CheckReady())
		}
		if err == nil && change.TTL != nil {
			err = m.SetTTL(ttl)
		}
		if err == nil && change.Persist != nil {
			err = m.Persist(r.Context())
		}
		// The name comes last, since moving it replaces another matrix.
		if err == nil && change.Name != nil {
			err = m.SetName(r.Context(), *change.Name, change.TTL == nil)
		}
		if err == nil {
			writeOK(w, m.Describe())
		}
		return err
	})
}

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
		func(notHere []string) api.SkippedIDs {
			return h.Cluster.Renew(r.Context(), notHere, renewal.Lease, ttl)
		})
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
		func(notHere []string) api.SkippedIDs { return h.Cluster.Delete(r.Context(), notHere, deletion.Lease) })
	if err == nil {
		writeOK(w, skipped)
	}
	return err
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

// checkTTL validates the ttl from a body, which should look like want, by the rules of the query parameter.
func checkTTL(r *http.Request, seconds *float64, want string) (time.Duration, error) {
	if seconds == nil {
		return 0, problem.New(problem.BadRequest, "the body must be %s, with a positive number of seconds", want)
	}
	s, err := parseQuery(r, request.TTL())
	if err == nil {
		err = s.SetParam("ttl", string(mustMarshal(seconds)))
	}
	return s.TTL(), err
}
