package handlers

// This file has the two routes that change a ttl: that of one matrix, and that of many matrices and jobs at once.

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage"
)

const (
	// maxRenewedIDs limits one request, and maxRenewalBytes is enough for that many of the longest ids.
	maxRenewedIDs, maxRenewalBytes = 100_000, 16 << 20
	// maxTenantRenewalBytes limits one tenant's renewals in progress. They need a limit of their own because they are read
	// into the Go heap, so that they work when host memory is full.
	maxTenantRenewalBytes = 4 * maxRenewalBytes
)

// changeTTL serves PATCH /v1/matrices/{id}.
func (h *handler) changeTTL(w http.ResponseWriter, r *http.Request) error {
	const want = `{"ttl": SECONDS}`
	var change api.TTLChange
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
	caller, size := tenantOf(r), r.ContentLength
	if size > maxRenewalBytes {
		return renewalTooLarge()
	} else if size < 0 {
		size = maxRenewalBytes
	}
	caller.Add(tenant.Renewals, size)
	defer caller.Add(tenant.Renewals, -size)
	if caller.Used(tenant.Renewals) > maxTenantRenewalBytes {
		return problem.New(problem.Busy, "%s is renewing over %s of ids at once, which is the limit", caller.Name,
			array.FormatBytes(maxTenantRenewalBytes)).WithHint("Retry when the other requests have ended.")
	}
	ids, ttl, err := readRenewal(r)
	if err != nil {
		return err
	}
	now := time.Now()
	notHere := slices.DeleteFunc(ids, func(id string) bool {
		if strings.HasPrefix(id, storage.IDPrefix) {
			return h.Store.Renew(caller, id, now, ttl)
		}
		return h.Runner.Renew(caller, id, now, ttl)
	})
	if isForwarded(r) {
		writeOK(w, api.NotRenewed{NotFound: notHere, Unavailable: []string{}})
	} else {
		writeOK(w, h.Cluster.Renew(r.Context(), notHere, ttl))
	}
	return nil
}

func readRenewal(r *http.Request) (ids []string, ttl time.Duration, err error) {
	const want = `{"ids": [ID, ...], "ttl": SECONDS}`
	text, err := io.ReadAll(io.LimitReader(r.Body, maxRenewalBytes+1))
	if err != nil {
		return nil, 0, err
	}
	// A body with n ids has n commas. They are counted first, because millions of empty strings take much memory to decode.
	if len(text) > maxRenewalBytes || bytes.Count(text, []byte(",")) > maxRenewedIDs {
		return nil, 0, renewalTooLarge()
	}
	var renewal api.Renewal
	if err := decodeJSONObject(bytes.NewReader(text), want, &renewal); err != nil {
		return nil, 0, err
	}
	if renewal.IDs == nil {
		return nil, 0, problem.New(problem.BadRequest, "the body must be %s", want)
	}
	ttl, err = checkTTL(r, renewal.TTL, want)
	return renewal.IDs, ttl, err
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

func renewalTooLarge() error {
	return problem.New(problem.TooLarge, "one request may renew %d ids at most, in %s", maxRenewedIDs, array.FormatBytes(maxRenewalBytes)).
		WithHint("Split the list.")
}
