package handlers

import (
	"encoding/json"
	"net/http"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/paging"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// listHandler serves GET /v1/matrices or GET /v1/jobs: one page of the caller's items, merged from every replica.
func listHandler[T any](c *cluster.Cluster, list func(*tenant.Tenant, paging.Cursor) api.Page[T]) handlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		at, err := parseCursor(r)
		if err != nil {
			return err
		}
		own := list(tenantOf(r), at)
		// Another replica is asking, and will do the merging.
		if isForwarded(r) {
			writeOK(w, own)
			return nil
		}
		// Items are not decoded, so that during a rolling upgrade those from a newer replica keep their new fields.
		pages, missing := cluster.Gather[api.Page[json.RawMessage]](r.Context(), c, r.URL.RequestURI())
		local := api.Page[json.RawMessage]{Next: own.Next, Serials: own.Serials}
		for _, item := range own.Items {
			local.Items = append(local.Items, mustMarshal(item))
		}
		all := paging.Merge(append(pages, local), at)
		all.Serials, all.Unavailable = nil, missing
		writeOK(w, all)
		return nil
	}
}
