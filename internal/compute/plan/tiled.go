package plan

import (
	"slices"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// This file runs a plan in tiles, with its operands and its output left in host memory. See op.Tiled.

// minTiledBytes is the least device memory with which the plan can run in tiles, or 0 if it cannot. Only a plan of one
// step can, since a value between two steps has no host memory.
func (p *Plan) minTiledBytes() int64 {
	if len(p.steps) != 1 || len(p.Outputs) != 1 {
		return 0
	}
	return p.steps[0].MinTiledBytes()
}

// prefersTiles reports whether tiles are better even on a device that can hold the whole job. They are not if a stored
// matrix is involved: that may be on the device already or be wanted there later, and a stored output can be
// downloaded while it is still being written.
func (p *Plan) prefersTiles(budget int64) bool {
	isStored := func(v *value) bool { return v.stored }
	return !slices.ContainsFunc(p.steps[0].values(), isStored) && p.steps[0].PrefersTiles(budget)
}

// runTiled runs the plan's one step. It never calls OnBytesWritten, since tiles reach the host before they are checked.
func (e *execution) runTiled(s step, budget int64, share op.Partition) error {
	inputs := make(map[string]op.Input, len(s.in))
	for _, o := range s.in {
		inputs[o.as] = op.Input{Array: e.arrays[o.value], Triangle: o.Triangle}
	}
	start := time.Now()
	report, transfers, err := s.RunTiled(e.stepEnvironment(0), budget, share, inputs, array.Array{Data: e.Outputs[0].Data})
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
