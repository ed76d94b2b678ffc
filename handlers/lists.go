package handlers

import (
	"encoding/json"
	"net/http"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/platform/paging"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/jobs"
)

// listMatrices serves GET /v1/matrices.
func (h *handler) listMatrices(w http.ResponseWriter, r *http.Request) error {
	_, at, err := parseCursor(r)
	if err == nil {
		writeList(h, w, r, at, func(owner *tenant.Tenant) api.Page[api.Matrix] { return h.Store.List(owner, at) }, showMatrix)
	}
	return err
}

// listJobs serves GET /v1/jobs.
func (h *handler) listJobs(w http.ResponseWriter, r *http.Request) error {
	s, at, err := parseCursor(r, op.String("tag", ids.LabelRule, ids.IsLabel),
		op.List(op.Choice("state", api.Queued, api.Running, api.Succeeded, api.Failed, api.Cancelled)))
	if err == nil {
		filter := jobs.Filter{States: s.List("state"), Tag: s.Text("tag")}
		writeList(h, w, r, at, func(owner *tenant.Tenant) api.Page[*api.Job] { return h.Runner.List(owner, filter, at) }, showJob)
	}
	return err
}

// writeList replies with one page of items, merged from every replica. list gives one tenant's page on this one.
func writeList[T any](
	h *handler, w http.ResponseWriter, r *http.Request, at paging.Cursor,
	list func(*tenant.Tenant) api.Page[T], show func(*http.Request, *tenant.Tenant, T) T,
) {
	// Items are not decoded, so that during a rolling upgrade those from a newer replica keep their new fields.
	var pages []api.Page[json.RawMessage]
	var missing []string
	if !isForwarded(r) {
		pages, missing = cluster.Gather[api.Page[json.RawMessage]](r.Context(), h.Cluster, r.URL.RequestURI())
	}
	for _, owner := range h.tenantsOf(r) {
		own := list(owner)
		local := api.Page[json.RawMessage]{Next: own.Next, Serials: own.Serials}
		for _, item := range own.Items {
			local.Items = append(local.Items, mustMarshal(show(r, owner, item)))
		}
		pages = append(pages, local)
	}
	all := paging.Merge(pages, at)
	// Only a replica that asks needs the serial numbers, for its own merging.
	if !isForwarded(r) {
		all.Serials, all.Unavailable = nil, missing
	}
	writeOK(w, all)
}
