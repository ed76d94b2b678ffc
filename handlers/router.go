// Package handlers is the HTTP API: requests in, replies out, and no numerics.
package handlers

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/linalgd/linalgd/gpu/pool"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/platform/gpumonitor"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/server/ui"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/jobs"
	"github.com/linalgd/linalgd/kernels/all"
	"github.com/linalgd/linalgd/metrics"
)

// Config is what the API is served from.
type Config struct {
	Runner  *jobs.Runner
	Pool    *pool.Pool
	Host    *storage.Arena
	Store   *storage.Store
	Metrics *metrics.Metrics
	Log     *slog.Logger
	Tenants *tenant.Registry
	// Cards is nil without a GPU.
	Cards *gpumonitor.Monitor
	// Cluster is nil for a server on its own.
	Cluster *cluster.Cluster
	// Hosts are the names, beside localhost, by which a server without tokens may be called. *.example.org is a suffix.
	Hosts []string
	// StallLimit is how long an upload may make no progress. A download has twice as long. Zero means 30 seconds.
	StallLimit time.Duration
	Limits     Limits
}

type handler struct {
	Config
	ops op.Set
}

// New returns the handler of every route.
func New(config Config) http.Handler {
	h := &handler{config.withDefaults(), all.Ops()}
	router := chi.NewRouter()
	router.Use(h.observe, h.gate)
	atOwner := func(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
		return h.routed(h.byID, failing(serve))
	}
	for _, operation := range h.ops {
		router.Post("/v1/"+operation.Name, h.routed(h.byWork, h.operate(operation)))
	}
	for path, serve := range map[string]http.HandlerFunc{
		"/healthz": health, "/readyz": h.readiness, cluster.LoadPath: h.tellLoad, "/openapi.yaml": description, "/metrics": h.metrics(),
		"/v1/info": h.info, "/v1/devices": h.devices, "/v1/status": failing(h.status),
		"/v1/matrices": failing(listing(h.Cluster, h.Store.List)), "/v1/matrices/{id}": atOwner(h.describeMatrix), "/v1/matrices/{id}/data": atOwner(h.download),
		"/v1/jobs": failing(listing(h.Cluster, h.Runner.List)),
		"/":        ui.Status(h.Tenants.NeedsTokens()), "/docs": ui.Docs(), "/assets/{name}": h.assets(ui.Assets()),
	} {
		router.Get(path, serve)
		router.Head(path, serve)
	}
	router.Post("/v1/matrices", h.routed(h.byNear, failing(h.storeMatrix)))
	router.Post("/v1/uploads", h.routed(h.byNear, failing(h.beginUpload)))
	router.Put("/v1/matrices/{id}/data", atOwner(h.receivePart))
	router.Patch("/v1/matrices", failing(h.renew))
	router.Patch("/v1/matrices/{id}", atOwner(h.changeTTL))
	router.Delete("/v1/matrices/{id}", atOwner(h.deleteMatrix))
	router.Post("/v1/jobs", h.routed(h.byWork, failing(h.submitJob)))
	router.Get("/v1/jobs/{id}", atOwner(h.describeJob))
	router.Head("/v1/jobs/{id}", atOwner(h.describeJob))
	router.Delete("/v1/jobs/{id}", atOwner(h.cancelJob))
	router.Post(cluster.KeyPath, failing(h.answerKey))
	router.NotFound(h.notFound)
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		methods := slices.DeleteFunc([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}, func(method string) bool {
			return !router.Match(chi.NewRouteContext(), method, r.URL.Path)
		})
		allowed := strings.Join(methods, ", ")
		w.Header().Set("Allow", allowed)
		p := problem.New(problem.MethodNotAllowed, "%s takes %s, not %s", problem.Quote(r.URL.Path), allowed, problem.Quote(r.Method))
		if r.Method == http.MethodPut && slices.Contains(methods, http.MethodPost) {
			p.Hint = "With curl's -T, add -X POST."
		}
		writeProblem(w, p)
	})
	return router
}

// failing answers with the problem of a handler that has written nothing.
func failing(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			p := problem.From(err)
			if b, observed := r.Body.(body); observed {
				b.refusal = p
			}
			writeProblem(w, p)
		}
	}
}

func (h *handler) assets(files map[string]http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if file := files[chi.URLParam(r, "name")]; file != nil {
			file.ServeHTTP(w, r)
		} else {
			h.notFound(w, r)
		}
	}
}

func (h *handler) notFound(w http.ResponseWriter, r *http.Request) {
	p := problem.New(problem.NotFound, "there is nothing at %s", problem.Quote(r.URL.Path))
	if name, underAPI := strings.CutPrefix(r.URL.Path, "/v1/"); underAPI {
		if _, err := h.ops.Find(name); err != nil {
			p = problem.From(err)
		}
	}
	writeProblem(w, p.WithHint("/docs describes every route, and /v1/info lists the operations."))
}
