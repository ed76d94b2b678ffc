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

func (a *service) isStopping() bool { return a.Cluster.IsStopping() || a.Runner.Draining() }

// load counts a job from its headers on, so that of a burst only as many stay as there are streams.
func (a *service) load() api.Load {
	load, devices := api.Load{Node: a.Cluster.Node(), State: api.WithoutDevice, Kind: process.CPU}, a.Pool.Devices()
	if slices.ContainsFunc(devices, func(d api.Device) bool { return d.Kind == process.GPU }) {
		load.Kind = process.GPU
	}
	var streams int
	for _, d := range devices {
		if d.Kind == load.Kind && d.State == api.Healthy {
			load.State, streams = api.Ready, streams+d.Streams
		}
	}
	if a.isStopping() {
		load.State = api.Stopping
	} else if !a.Host.UnderPressure() {
		load.Room = max(0, min(streams, a.Runner.MaxJobs())-a.Runner.Active())
	}
	return load
}

func (a *service) tellLoad(w http.ResponseWriter, _ *http.Request) { writeOK(w, a.load()) }

type fleetStatus struct {
	Tenant      string            `json:"tenant"`
	Nodes       []json.RawMessage `json:"nodes"`
	Unavailable []string          `json:"unavailable,omitempty"`
}

// status serves what the status page shows: every replica's devices, and the caller's own jobs on it.
func (a *service) status(w http.ResponseWriter, r *http.Request) error {
	if _, err := settings(r); err != nil {
		return err
	}
	own := api.Status{Load: a.load(), Version: version.Number, Devices: a.Cards.Describe(a.Pool.Devices()), Activity: a.Runner.Activity(owner(r))}
	all := fleetStatus{Tenant: owner(r).Name, Nodes: []json.RawMessage{mustMarshal(own)}}
	if !isHop(r) {
		var others []fleetStatus
		others, all.Unavailable = cluster.Gather[fleetStatus](r.Context(), a.Cluster, r.URL.Path)
		for _, other := range others {
			all.Nodes = append(all.Nodes, other.Nodes...)
		}
	}
	writeOK(w, all)
	return nil
}
