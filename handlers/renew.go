package handlers

import (
	"encoding/json"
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
	// maxRenewedIDs is the limit of one request, and maxRenewalBytes leaves room for that many of the longest ids.
	maxRenewedIDs, maxRenewalBytes = 100_000, 16 << 20
	// maxTenantRenewalBytes bounds one tenant's renewals in flight. They are read into the Go heap, since a renewal must work
	// when host memory is full.
	maxTenantRenewalBytes = 4 * maxRenewalBytes
)

// renew serves PATCH /v1/matrices.
func (h *handler) renew(w http.ResponseWriter, r *http.Request) error {
	caller, bytes := tenantOf(r), r.ContentLength
	if bytes > maxRenewalBytes {
		return renewalTooLarge()
	} else if bytes < 0 {
		bytes = maxRenewalBytes
	}
	caller.Add(tenant.Renewals, bytes)
	defer caller.Add(tenant.Renewals, -bytes)
	if caller.Used(tenant.Renewals) > maxTenantRenewalBytes {
		return problem.New(problem.Busy, "%s is renewing over %s of ids at once, which is the limit", caller.Name,
			array.FormatBytes(maxTenantRenewalBytes)).WithHint("Retry when the other requests have ended.")
	}
	ids, ttl, err := readRenewal(r)
	if err != nil {
		return err
	}
	now := time.Now()
	elsewhere := slices.DeleteFunc(ids, func(id string) bool {
		if strings.HasPrefix(id, storage.Prefix) {
			return h.Store.Renew(caller, id, now, ttl)
		}
		return h.Runner.Renew(caller, id, now, ttl)
	})
	if isHop(r) {
		writeOK(w, api.NotRenewed{NotFound: elsewhere, Unavailable: []string{}})
	} else {
		writeOK(w, h.Cluster.Renew(r.Context(), elsewhere, ttl))
	}
	return nil
}

func readRenewal(r *http.Request) (ids []string, ttl time.Duration, err error) {
	const want = `{"ids": [ID, ...], "ttl": SECONDS}`
	s, err := parseQuery(r, request.TTL())
	if err != nil {
		return nil, 0, err
	}
	var renewal struct{ IDs, TTL json.RawMessage }
	text := &io.LimitedReader{R: r.Body, N: maxRenewalBytes + 1}
	// No id has a comma, and counting them first bounds what the list takes once it is decoded.
	if err = decodeObject(text, want, &renewal); text.N == 0 || strings.Count(string(renewal.IDs), ",") >= maxRenewedIDs {
		return nil, 0, renewalTooLarge()
	} else if err != nil {
		return nil, 0, err
	}
	if json.Unmarshal(renewal.IDs, &ids) != nil || ids == nil || renewal.TTL == nil {
		return nil, 0, problem.New(problem.BadRequest, "the body must be %s", want)
	}
	err = s.SetParam("ttl", string(renewal.TTL))
	return ids, s.TTL(), err
}

func renewalTooLarge() error {
	return problem.New(problem.TooLarge, "one request may renew %d ids at most, in %s", maxRenewedIDs, array.FormatBytes(maxRenewalBytes)).
		WithHint("Split the list.")
}
