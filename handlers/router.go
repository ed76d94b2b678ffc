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

type service struct {
	Config
	ops op.Set
}

// New returns the handler of every route.
func New(config Config) http.Handler {
	a := &service{config.withDefaults(), all.Ops()}
	router := chi.NewRouter()
	router.Use(a.observe, a.gate)
	atOwner := func(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
		return a.routed(a.byID, failing(handler))
	}
	for _, operation := range a.ops {
		router.Post("/v1/"+operation.Name, a.routed(a.byWork, a.operate(operation)))
	}
	for path, handler := range map[string]http.HandlerFunc{
		"/healthz": health, "/readyz": a.readiness, cluster.LoadPath: a.tellLoad, "/openapi.yaml": description, "/metrics": a.metrics(),
		"/v1/info": a.info, "/v1/devices": a.devices, "/v1/status": failing(a.status),
		"/v1/matrices": failing(listing(a.Cluster, a.Store.List)), "/v1/matrices/{id}": atOwner(a.describeMatrix), "/v1/matrices/{id}/data": atOwner(a.download),
		"/v1/jobs": failing(listing(a.Cluster, a.Runner.List)),
		"/":        ui.Status(a.Tenants.NeedsTokens()), "/docs": ui.Docs(), "/assets/{name}": a.assets(ui.Assets()),
	} {
		router.Get(path, handler)
		router.Head(path, handler)
	}
	router.Post("/v1/matrices", a.routed(a.byNear, failing(a.storeMatrix)))
	router.Post("/v1/uploads", a.routed(a.byNear, failing(a.beginUpload)))
	router.Put("/v1/matrices/{id}/data", atOwner(a.receivePart))
	router.Patch("/v1/matrices", failing(a.renew))
	router.Patch("/v1/matrices/{id}", atOwner(a.changeTTL))
	router.Delete("/v1/matrices/{id}", atOwner(a.deleteMatrix))
	router.Post("/v1/jobs", a.routed(a.byWork, failing(a.submitJob)))
	router.Get("/v1/jobs/{id}", atOwner(a.describeJob))
	router.Head("/v1/jobs/{id}", atOwner(a.describeJob))
	router.Delete("/v1/jobs/{id}", atOwner(a.cancelJob))
	router.Post(cluster.KeyPath, failing(a.answerKey))
	router.NotFound(a.notFound)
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
func failing(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			p := problem.From(err)
			if b, observed := r.Body.(body); observed {
				b.refusal = p
			}
			writeProblem(w, p)
		}
	}
}

func (a *service) assets(files map[string]http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if file := files[chi.URLParam(r, "name")]; file != nil {
			file.ServeHTTP(w, r)
		} else {
			a.notFound(w, r)
		}
	}
}

func (a *service) notFound(w http.ResponseWriter, r *http.Request) {
	p := problem.New(problem.NotFound, "there is nothing at %s", problem.Quote(r.URL.Path))
	if name, underAPI := strings.CutPrefix(r.URL.Path, "/v1/"); underAPI {
		if _, err := a.ops.Find(name); err != nil {
			p = problem.From(err)
		}
	}
	writeProblem(w, p.WithHint("/docs describes every route, and /v1/info lists the operations."))
}
