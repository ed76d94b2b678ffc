// Package handlers is the HTTP API. It turns requests into calls on the job runner and the store, and their results into
// replies. It does no arithmetic.
//
// Every request passes two middlewares: observe (exchange.go) measures it and enforces a minimum speed, and authorize
// (auth.go) finds its tenant. In a cluster it may then be forwarded to another replica (routing.go). Otherwise it reaches
// its handler in the table in New. A handler that fails returns an error, which is sent as an RFC 9457 problem.
package handlers

import (
	"cmp"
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
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/server/ui"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/jobs"
	"github.com/linalgd/linalgd/kernels/all"
	"github.com/linalgd/linalgd/metrics"
)

// Config is the parts of the service that the handlers use, and their settings.
type Config struct {
	Runner  *jobs.Runner
	Pool    *pool.Pool
	Host    *storage.Arena
	Store   *storage.Store
	Metrics *metrics.Metrics
	Log     *slog.Logger
	Tenants *tenant.Registry
	Cluster *cluster.Cluster
	// Cards has NVML's readings of the GPUs, such as their temperature. It is nil without a GPU.
	Cards *gpumonitor.Monitor
	// Hosts are the host names, besides localhost, that a server without tokens answers to. *.example.org matches a suffix.
	Hosts []string
	// StallTimeout is how far an upload may fall behind Limits.UploadRate.
	StallTimeout time.Duration
	Limits       Limits
}

type handler struct {
	Config
	ops op.Set
	// nobody stands in for a tenant that this replica does not know. It holds nothing.
	nobody *tenant.Tenant
}

// New returns the handler of every route.
func New(config Config) http.Handler {
	config.Limits.Body = cmp.Or(config.Limits.Body, 4*config.Host.Size())
	config.Limits.Decompressed = cmp.Or(config.Limits.Decompressed, config.Host.Size())
	h := &handler{config, all.Ops(), &tenant.Tenant{}}
	router := chi.NewRouter()
	router.Use(h.observe, h.authorize)
	for _, operation := range h.ops {
		router.Method("POST", "/v1/"+operation.Name, h.routed(h.routeJob, h.runOperation(request.NewOperation(operation))))
	}
	for route, serve := range map[string]http.Handler{
		"POST /v1/jobs":        h.routed(h.routeJob, h.submitJob),
		"GET /v1/jobs":         handlerFunc(h.listJobs),
		"GET /v1/jobs/{id}":    h.routed(h.routeByID, h.describeJob),
		"DELETE /v1/jobs/{id}": h.hintAtTenant(h.routed(h.routeByID, h.cancelJob)),

		"POST /v1/matrices":          h.routed(h.routeNewMatrix, h.storeMatrix),
		"POST /v1/uploads":           h.routed(h.routeNewMatrix, h.beginUpload),
		"GET /v1/matrices":           handlerFunc(h.listMatrices),
		"PATCH /v1/matrices":         handlerFunc(h.renew),
		"DELETE /v1/matrices":        handlerFunc(h.deleteMatrices),
		"GET /v1/matrices/{id}":      h.byIDOrName(h.describeMatrix),
		"PATCH /v1/matrices/{id}":    h.byIDOrName(h.changeMatrix),
		"DELETE /v1/matrices/{id}":   h.hintAtTenant(h.byIDOrName(h.deleteMatrix)),
		"GET /v1/matrices/{id}/data": h.byIDOrName(h.download),
		"PUT /v1/matrices/{id}/data": h.byIDOrName(h.receivePart),

		"GET /healthz":    http.HandlerFunc(health),
		"GET /readyz":     http.HandlerFunc(h.readiness),
		"GET /metrics":    h.metrics(),
		"GET /v1/info":    http.HandlerFunc(h.info),
		"GET /v1/devices": http.HandlerFunc(h.devices),
		"GET /v1/status":  handlerFunc(h.status),

		"POST " + cluster.NamesPath:    h.fromPeer(h.exchangeNames),
		"POST " + cluster.MatricesPath: h.fromPeer(h.receiveMatrix),
		"GET " + cluster.MatricesPath:  h.fromPeer(h.listReceived),
		"POST " + cluster.JobsPath:     h.fromPeer(h.receiveJobs),
		"POST " + cluster.StoppingPath: h.fromPeer(notePeerStopping),
		"POST " + cluster.LeavePath:    h.fromPeer(notePeerLeft),
		"GET " + cluster.LoadPath:      http.HandlerFunc(h.serveLoad),
		"POST " + cluster.KeyPath:      handlerFunc(h.answerKeyQuery),

		"GET /":              ui.Status(h.Tenants.NeedsTokens()),
		"GET /docs":          ui.Docs(),
		"GET /assets/{name}": h.assets(ui.Assets()),
		"GET /openapi.yaml":  http.HandlerFunc(openAPI),
	} {
		method, path, _ := strings.Cut(route, " ")
		router.Method(method, path, serve)
		if method == http.MethodGet {
			router.Method(http.MethodHead, path, serve)
		}
	}
	router.NotFound(h.notFound)
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) { methodNotAllowed(w, r, router) })
	return router
}

// handlerFunc is a handler that may return an error instead of writing a reply.
type handlerFunc func(http.ResponseWriter, *http.Request) error

func (f handlerFunc) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := f(w, r); err != nil {
		p := problem.From(err)
		exchangeOf(r).refusal = p
		writeProblem(w, p)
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
		// It was probably meant for an operation, and this error lists them.
		if _, err := h.ops.Find(name); err != nil {
			p = problem.From(err)
		}
	}
	writeProblem(w, p.WithHint("/docs describes every route, and /v1/info lists the operations."))
}

func methodNotAllowed(w http.ResponseWriter, r *http.Request, routes chi.Routes) {
	methods := slices.DeleteFunc([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}, func(method string) bool {
		return !routes.Match(chi.NewRouteContext(), method, r.URL.Path)
	})
	allowed := strings.Join(methods, ", ")
	w.Header().Set("Allow", allowed)
	p := problem.New(problem.MethodNotAllowed, "%s takes %s, not %s", problem.Quote(r.URL.Path), allowed, problem.Quote(r.Method))
	if r.Method == http.MethodPut && slices.Contains(methods, http.MethodPost) {
		p.Hint = "With curl's -T, add -X POST."
	}
	writeProblem(w, p)
}
