// Package handlers is the HTTP API: requests in, replies out, and no numerics.
package handlers

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/store"
	"github.com/linalgd/linalgd/jobs"
	"github.com/linalgd/linalgd/kernels/all"
	"github.com/linalgd/linalgd/metrics"
)

// Config is what the API is served from.
type Config struct {
	Runner  *jobs.Runner
	Pool    *pool.Pool
	Host    *store.Arena
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// StallLimit is how long an upload or a download may make no progress. Zero means a minute.
	StallLimit time.Duration
}

type api struct {
	Config
	ops op.Set
}

// New returns the handler of every route.
func New(config Config) http.Handler {
	a := &api{config, all.Ops()}
	router := chi.NewRouter()
	router.Use(a.observe)
	for _, operation := range a.ops {
		router.Post("/v1/"+operation.Name, a.operate(operation))
	}
	for path, handler := range map[string]http.HandlerFunc{
		"/healthz": health, "/readyz": a.readiness, "/v1/info": a.info, "/v1/devices": a.devices,
		"/openapi.yaml": description, "/metrics": a.Metrics.Handler().ServeHTTP,
	} {
		router.Get(path, handler)
		router.Head(path, handler)
	}
	router.NotFound(a.notFound)
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		allowed := "GET, HEAD"
		if router.Match(chi.NewRouteContext(), http.MethodPost, r.URL.Path) {
			allowed = "POST"
		}
		w.Header().Set("Allow", allowed)
		p := problem.New(problem.MethodNotAllowed, "%s takes %s, not %s", problem.Quote(r.URL.Path), allowed, problem.Quote(r.Method))
		if r.Method == http.MethodPut && allowed == "POST" {
			p.Hint = "With curl's -T, add -X POST."
		}
		writeProblem(w, p)
	})
	return router
}

func (a *api) notFound(w http.ResponseWriter, r *http.Request) {
	p := problem.New(problem.NotFound, "there is nothing at %s", problem.Quote(r.URL.Path))
	if name, underAPI := strings.CutPrefix(r.URL.Path, "/v1/"); underAPI {
		if _, err := a.ops.Find(name); err != nil {
			p = problem.From(err)
		}
	}
	writeProblem(w, p.WithHint("/openapi.yaml describes every route, and /v1/info lists the operations."))
}
