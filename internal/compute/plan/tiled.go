package plan

import (
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// This file runs a plan in tiles, with its operands and its outputs left in host memory. See op.Tiled and op.Staged. Only a plan of one
// step can, since a value between two steps has no host memory.

// minTiledBytes is the least device memory with which the plan can run in tiles, or 0 if it cannot.
func (p *Plan) minTiledBytes() int64 {
	switch {
	case p.staged != nil:
		return p.staged.MinBytes
	case len(p.steps) != 1 || len(p.Outputs) != 1:
		return 0
	default:
		return p.steps[0].MinTiledBytes()
	}
}

// CanBeStaged reports whether the plan could be compiled with Definition.Staged.
func (p *Plan) CanBeStaged() bool { return len(p.steps) == 1 && p.steps[0].Staged() != nil }

// HostWorkspaceBytes is the size of Environment.HostWorkspace.
func (p *Plan) HostWorkspaceBytes() int64 {
	if p.staged == nil {
		return 0
	}
	return p.staged.HostBytes
}

// prefersTiles reports whether tiles are better even on a device that can hold the whole job. They are not if a stored
// matrix is involved: that may be on the device already or be wanted there later, and a stored output can be
// downloaded while it is still being written.
func (p *Plan) prefersTiles(budget int64) bool {
	isStored := func(v *value) bool { return v.stored }
	return !slices.ContainsFunc(p.steps[0].values(), isStored) && p.steps[0].PrefersTiles(budget)
}

// runTiled runs the plan's one step. It never calls OnBytesWritten, since tiles reach the host before they are checked.
func (e *execution) runTiled(s step, staged bool) error {
	inputs, outputs := make(map[string]op.Input, len(s.in)), map[string]array.Array{}
	for _, o := range s.in {
		inputs[o.as] = op.Input{Array: e.arrays[o.value], Triangle: o.Triangle}
	}
	for i, v := range s.out {
		if v.output >= 0 {
			outputs[s.Outputs[i].Name] = array.Array{Spec: v.Spec, Data: e.Outputs[v.output].Data}
		}
	}
	run, start := s.RunTiled, time.Now()
	if staged {
		run = s.RunStage
	}
	report, transfers, err := run(e.stepEnvironment(0), inputs, outputs)
	toDevice, toHost := api.ToMillis(transfers.UploadWait), api.ToMillis(transfers.DownloadWait)
	done := api.Step{Op: s.Op.Name, Compute: api.ToMillis(time.Since(start)) - toDevice - toHost, Tiles: &transfers.Tiles}
	e.Timing.ToDevice += toDevice
	e.Timing.Compute += done.Compute
	e.Timing.ToHost += toHost
	e.ToDeviceBytes += transfers.ToDeviceBytes
	if err = e.compareWithFirstRun(0, report.Checks, err); err == nil {
		e.record(0, s, done, report)
	}
	return err
}
