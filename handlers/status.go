package handlers

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/worker/process"
)

func (h *handler) isStopping() bool { return h.Cluster.IsStopping() || h.Runner.Draining() }

// load counts a job from its headers on, so that of a burst only as many stay as there are streams.
func (h *handler) load() api.Load {
	load, devices := api.Load{Node: h.Cluster.Node(), State: api.WithoutDevice, Kind: process.CPU}, h.Pool.Devices()
	if slices.ContainsFunc(devices, func(d api.Device) bool { return d.Kind == process.GPU }) {
		load.Kind = process.GPU
	}
	var streams int
	for _, d := range devices {
		if d.Kind == load.Kind && d.State == api.Healthy {
			load.State, streams = api.Ready, streams+d.Streams
		}
	}
	if h.isStopping() {
		load.State = api.Stopping
	} else if !h.Host.UnderPressure() {
		load.Room = max(0, min(streams, h.Runner.MaxJobs())-h.Runner.Active())
	}
	return load
}

func (h *handler) tellLoad(w http.ResponseWriter, _ *http.Request) { writeOK(w, h.load()) }

type fleetStatus struct {
	Tenant      string            `json:"tenant"`
	Nodes       []json.RawMessage `json:"nodes"`
	Unavailable []string          `json:"unavailable,omitempty"`
}

// status serves what the status page shows: every replica's devices, and the caller's own jobs on it.
func (h *handler) status(w http.ResponseWriter, r *http.Request) error {
	if _, err := parseQuery(r); err != nil {
		return err
	}
	own := api.Status{Load: h.load(), Version: version.Number, Devices: h.Cards.Describe(h.Pool.Devices()), Activity: h.Runner.Activity(tenantOf(r))}
	all := fleetStatus{Tenant: tenantOf(r).Name, Nodes: []json.RawMessage{mustMarshal(own)}}
	if !isHop(r) {
		var others []fleetStatus
		others, all.Unavailable = cluster.Gather[fleetStatus](r.Context(), h.Cluster, r.URL.Path)
		for _, other := range others {
			all.Nodes = append(all.Nodes, other.Nodes...)
		}
	}
	writeOK(w, all)
	return nil
}
