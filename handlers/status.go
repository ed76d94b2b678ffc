package handlers

// This file has the routes that report on the server's state: the probes, the devices, the status page's data and the metrics.

import (
	"net/http"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// health serves GET /healthz.
func health(w http.ResponseWriter, _ *http.Request) { writeOK(w, api.Health{Status: "ok"}) }

// readiness serves GET /readyz.
func (h *handler) readiness(w http.ResponseWriter, _ *http.Request) {
	switch {
	case h.isStopping():
		writeProblem(w, problem.Stopping())
	case !slices.ContainsFunc(h.Pool.Devices(), func(d api.Device) bool { return d.State == api.Healthy }):
		writeProblem(w, problem.New(problem.NoDevice, "no device is healthy").
			WithHint("/v1/devices gives each one's state and last error."))
	default:
		writeOK(w, api.Health{Status: "ready"})
	}
}

func (h *handler) isStopping() bool { return h.Cluster.IsStopping() || h.Runner.Draining() }

// devices serves GET /v1/devices.
func (h *handler) devices(w http.ResponseWriter, _ *http.Request) {
	writeOK(w, api.DeviceList{Devices: h.Cards.Describe(h.Pool.Devices())})
}

// serveLoad serves GET /loadz, which the other replicas probe.
func (h *handler) serveLoad(w http.ResponseWriter, _ *http.Request) {
	load := h.load()
	load.Boot, load.KeyHash, load.NamesCursor = h.Cluster.Origin().Boot, h.Cluster.KeyHash(), h.Store.NamesCursor()
	load.HasReceived = h.Store.HasReceived() || h.Runner.HasReceived()
	load.ReceivedTotal = h.Store.ReceivedTotal()
	writeOK(w, load)
}

// load says how many more jobs could start on the devices that device=auto would use: the GPUs if there are any. A job takes up
// one of their streams as soon as its headers arrive. Otherwise every job of a burst would see a free stream, and none
// would be forwarded.
func (h *handler) load() api.Load {
	load := api.Load{Node: h.Cluster.Node(), State: api.WithoutDevice, Kind: process.CPU}
	devices := h.Pool.Devices()
	if slices.ContainsFunc(devices, func(d api.Device) bool { return d.Kind == process.GPU }) {
		load.Kind = process.GPU
	}
	var streams int
	for _, d := range devices {
		if d.Kind == load.Kind && d.State == api.Healthy {
			load.State = api.Ready
			streams += d.Streams
		}
	}
	if h.isStopping() {
		load.State = api.Stopping
	} else if !h.Host.UnderPressure() {
		load.FreeStreams = max(0, min(streams, h.Runner.MaxJobs())-h.Runner.Active())
	}
	return load
}

// status serves GET /v1/status: the devices of every replica, and the caller's recent jobs on each. An admin also gets
// what each tenant holds.
func (h *handler) status(w http.ResponseWriter, r *http.Request) error {
	if _, err := parseQuery(r); err != nil {
		return err
	}
	caller := tenantOf(r)
	all := api.ClusterStatus{Tenant: caller.Name, Nodes: []api.Status{{
		Load: h.load(), Version: version.Number, Devices: h.Cards.Describe(h.Pool.Devices()), Activity: h.Runner.Activity(caller),
	}}}
	if all.Admin = accessOf(r).isAdmin; all.Admin {
		all.Tenants = h.Store.Summarize(h.Tenants.All())
	}
	if !isForwarded(r) {
		var others []api.ClusterStatus
		others, all.Unavailable = cluster.Gather[api.ClusterStatus](r.Context(), h.Cluster, r.URL.Path)
		for _, other := range others {
			all.Nodes, all.Tenants = append(all.Nodes, other.Nodes...), append(all.Tenants, other.Tenants...)
		}
	}
	all.Tenants = sumByName(all.Tenants)
	writeOK(w, all)
	return nil
}

func sumByName(parts []api.TenantSummary) (sums []api.TenantSummary) {
	slices.SortFunc(parts, func(a, b api.TenantSummary) int { return strings.Compare(a.Name, b.Name) })
	for _, part := range parts {
		if len(sums) == 0 || sums[len(sums)-1].Name != part.Name {
			sums = append(sums, api.TenantSummary{Name: part.Name})
		}
		sum := &sums[len(sums)-1]
		sum.Matrices += part.Matrices
		sum.Bytes += part.Bytes
		sum.IdleBytes += part.IdleBytes
		sum.Jobs += part.Jobs
	}
	return sums
}

// metrics serves GET /metrics. A token with a role gets every series, and a caller with no token all but the tenants'. Any other token
// is refused, so that a misconfigured scraper learns why it does not get the tenants' series.
func (h *handler) metrics() handlerFunc {
	everything, public := h.Metrics.Handler(), h.Metrics.PublicHandler()
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", "no-store")
		switch _, role, err := h.authenticate(r); {
		case role >= tenant.Metrics:
			everything.ServeHTTP(w, r)
		case r.Header.Get("Authorization") == "":
			public.ServeHTTP(w, r)
		case err != nil:
			return err
		default:
			return problem.New(problem.Forbidden, "the tenants' series need a token with role=metrics or role=admin").
				WithHint("Add role=metrics to the token's line in the token file, or send no token to get the other series.")
		}
		return nil
	}
}
