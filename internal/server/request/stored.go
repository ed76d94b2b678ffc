package request

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// foreign is a matrix on another replica, and the inputs that it is. The job has it as it would an array in its body.
type foreign struct {
	cluster.RemoteMatrix
	names []string
}

// UsesStored reports whether any input is a stored matrix, here or on another replica.
func (j *Job) UsesStored() bool {
	return len(j.foreign) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(j.Inputs)), func(in plan.Input) bool { return in.ID != "" })
}

// useStored takes hold of the stored inputs, and loads none until it is known that all of them can be.
func (j *Job) useStored() error {
	stored, absent := map[string]*storage.Matrix{}, map[string]error{}
	for _, name := range slices.Sorted(maps.Keys(j.Inputs)) {
		if id := j.Inputs[name].ID; id != "" {
			m, err := j.server.Store.Find(j.memory.Owner(), id)
			if err != nil {
				absent[name] = err
			} else if err := cmp.Or(m.Readable(), m.Ready()); err != nil {
				return problem.From(err).In(name)
			} else {
				stored[name] = m
			}
		}
	}
	if err := j.findForeign(absent); err != nil {
		return err
	}
	if err := j.server.Store.Hold(j.ctx, j.memory, slices.Collect(maps.Values(stored))...); err != nil {
		return err
	}
	for name, m := range stored {
		if err := m.Load(j.ctx); err != nil {
			return problem.From(err).In(name)
		}
		j.Inputs[name] = plan.Input{Array: array.Array{Spec: m.Spec, Data: m.Data}, ID: m.ID, Triangle: m.Triangle}
	}
	return nil
}

// findForeign gives these inputs, which are not on this replica for these reasons, their shapes.
func (j *Job) findForeign(absent map[string]error) error {
	if len(absent) == 0 {
		return nil
	}
	namesOf := map[string][]string{}
	for name := range absent {
		namesOf[j.Inputs[name].ID] = append(namesOf[j.Inputs[name].ID], name)
	}
	held, failed := j.server.Cluster.Find(j.ctx, slices.Collect(maps.Keys(namesOf)))
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		id := j.Inputs[name].ID
		h, found := held[id]
		if !found {
			return problem.From(cmp.Or(failed[id], absent[name])).In(name)
		}
		// Parts of a job's pending output can be downloaded, but do not stand until it has succeeded.
		if h.State != api.Ready {
			return storage.NotReady(id, h.State).In(name)
		}
		j.Inputs[name] = plan.Input{Array: array.Array{Spec: h.Packing().Spec}, Triangle: h.Triangle}
	}
	for id, h := range held {
		j.foreign = append(j.foreign, foreign{h, namesOf[id]})
	}
	return nil
}

// fetchForeign copies the foreign matrices into an extent each.
func (j *Job) fetchForeign(extents [][]byte) error {
	if len(j.foreign) == 0 {
		return nil
	}
	copies := make([]cluster.Copy, len(j.foreign))
	for i, f := range j.foreign {
		copies[i] = cluster.Copy{RemoteMatrix: f.RemoteMatrix, Into: extents[i]}
		for _, name := range f.names {
			in := j.Inputs[name]
			in.Data = extents[i]
			j.Inputs[name] = in
		}
	}
	return cluster.Fetch(j.ctx, copies)
}
