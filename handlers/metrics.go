package handlers

import (
	"net/http"

	"github.com/linalgd/linalgd/internal/problem"
)

// metrics serves GET /metrics. A token that does not give everything is refused, or its scraper would lack the tenants' series
// and never be told why.
func (h *handler) metrics() http.HandlerFunc {
	everything, public := h.Metrics.Handler(), h.Metrics.PublicHandler()
	return failing(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", "no-store")
		switch _, admin, err := h.identify(r); {
		case admin:
			everything.ServeHTTP(w, r)
		case r.Header.Get("Authorization") == "":
			public.ServeHTTP(w, r)
		case err != nil:
			return err
		default:
			return problem.New(problem.Forbidden, "the tenants' series need a token with role=admin").
				WithHint("Add role=admin to the token's line in the token file, or send no token to get the other series.")
		}
		return nil
	})
}
