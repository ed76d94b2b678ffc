package plan

// A job in tiles may run as several tasks: shares side by side, and stages in turn. This file makes one report of theirs.

import (
	"slices"

	"github.com/linalgd/linalgd/api"
)

// MergeSteps combines two records of the one step of such a job, apart from their times. The residual is the larger, or nil if either was
// not checked. Scalars and the size of the tiles are the first's, unless it has none.
func MergeSteps(first, second api.Step) api.Step {
	merged := first
	if merged.ScalarOutputs == (api.ScalarOutputs{}) {
		merged.ScalarOutputs = second.ScalarOutputs
	}
	merged.Tiles = new(*first.Tiles)
	if merged.Tiles.M == 0 {
		*merged.Tiles = *second.Tiles
	}
	merged.Tiles.ToDeviceBytes = first.Tiles.ToDeviceBytes + second.Tiles.ToDeviceBytes
	if second.Residual == nil || first.Residual != nil && *second.Residual > *first.Residual {
		merged.Residual = second.Residual
	}
	if second.Method == api.MethodOzaki {
		merged.Method = second.Method
	}
	// Emulation is the only method that can give way here, and there is only one matrix to count.
	if merged.Fallbacks == nil {
		merged.Fallbacks = second.Fallbacks
	}
	return merged
}

// MergeWarnings adds the warnings of a share or a stage to those before it, without repeats. As in a step that is one task, only the first
// not_verified is kept.
func MergeWarnings(earlier, later []api.Warning) []api.Warning {
	merged := slices.Clone(earlier)
	for _, w := range later {
		repeats := func(e api.Warning) bool {
			return e.Code == w.Code && (e.Detail == w.Detail || w.Code == api.WarnNotVerified)
		}
		if !slices.ContainsFunc(earlier, repeats) {
			merged = append(merged, w)
		}
	}
	return merged
}

// Then is the report on some stages and the one after them.
func (r Run) Then(next Run) Run {
	r.Timing = api.Timing{
		Queue: r.Timing.Queue + next.Timing.Queue, ToDevice: r.Timing.ToDevice + next.Timing.ToDevice,
		Compute: r.Timing.Compute + next.Timing.Compute, ToHost: r.Timing.ToHost + next.Timing.ToHost,
	}
	r.ToDeviceBytes += next.ToDeviceBytes
	r.Warnings = MergeWarnings(r.Warnings, next.Warnings)
	if len(r.Steps) > 0 && len(next.Steps) > 0 {
		next.Steps = []api.Step{MergeSteps(r.Steps[0], next.Steps[0])}
		next.Steps[0].Compute = r.Timing.Compute
	}
	r.Steps = next.Steps
	return r
}
