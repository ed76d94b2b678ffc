package handlers

// This file has the two routes that change a ttl: that of one matrix, and that of many matrices and jobs at once.

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
)

// changeTTL serves PATCH /v1/matrices/{id}.
func (h *handler) changeTTL(w http.ResponseWriter, r *http.Request) error {
	const want = `{"ttl": SECONDS}`
	var change api.MatrixChange
	if err := readJSONObject(r, want, &change); err != nil {
		return err
	}
	ttl, err := checkTTL(r, change.TTL, want)
	if err != nil {
		return err
	}
	return h.withMatrix(r, func(m *storage.Matrix) error {
		if err := m.SetTTL(ttl); err != nil {
			return err
		}
		writeOK(w, m.Describe())
		return nil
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
	if err != nil {
		return err
	}
	caller, now := tenantOf(r), time.Now()
	notHere := slices.DeleteFunc(renewal.IDs, func(id string) bool {
		if strings.HasPrefix(id, storage.IDPrefix) {
			return h.Store.Renew(caller, id, now, ttl)
		}
		return h.Runner.Renew(caller, id, now, ttl)
	})
	if isForwarded(r) {
		writeOK(w, api.SkippedIDs{NotFound: notHere, Unavailable: []string{}})
	} else {
		writeOK(w, h.Cluster.Renew(r.Context(), notHere, ttl))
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
