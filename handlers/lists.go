package handlers

import (
	"encoding/json"
	"net/http"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// listing serves a list of the caller's, from every replica.
func listing[T any](fleet *cluster.Cluster, list func(*tenant.Tenant, api.Cursor) api.Page[T]) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		at, err := cursor(r)
		if err != nil {
			return err
		}
		own := list(tenantOf(r), at)
		if isHop(r) {
			writeOK(w, own)
			return nil
		}
		// Items stay as text, so that those of a later release keep their new fields.
		pages, missing := cluster.Gather[api.Page[json.RawMessage]](r.Context(), fleet, r.URL.RequestURI())
		local := api.Page[json.RawMessage]{Next: own.Next, Serials: own.Serials}
		for _, item := range own.Items {
			local.Items = append(local.Items, mustMarshal(item))
		}
		all := api.Merge(append(pages, local), at)
		all.Serials, all.Unavailable = nil, missing
		writeOK(w, all)
		return nil
	}
}
