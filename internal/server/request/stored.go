package request

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// This file resolves the inputs that a job gives by id or by name. Each is a stored matrix, on this replica or on another.

// remoteInput is a matrix on another replica, with the names under which the job takes it. The job gets a private copy,
// just as if the array had come in its body.
type remoteInput struct {
	cluster.RemoteMatrix
	names []string
}

// UsesStored reports whether any input is a stored matrix, here or on another replica.
func (j *Job) UsesStored() bool {
	hasID := func(in plan.Input) bool { return in.ID != "" }
	return len(j.remote) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(j.Inputs)), hasID)
}

// useStored holds the stored inputs. It loads those that are on disk only once it knows that all of them fit.
func (j *Job) useStored() error {
	if err := j.resolveNames(); err != nil {
		return err
	}
	stored, absent := map[string]*storage.Matrix{}, map[string]error{}
	for _, name := range slices.Sorted(maps.Keys(j.Inputs)) {
		if id := j.Inputs[name].ID; id != "" {
			m, err := j.server.Store.Find(j.memory.Owner(), id)
			if err != nil {
				absent[name] = err
			} else if err := cmp.Or(m.CheckReadable(), m.CheckReady()); err != nil {
				return problem.From(err).In(name)
			} else {
				stored[name] = m
			}
		}
	}
	if err := j.findRemote(absent); err != nil {
		return err
	}
	if err := j.server.Store.AcquireResident(j.ctx, j.memory, slices.Collect(maps.Values(stored))...); err != nil {
		return err
	}
	j.stored = stored
	for name, m := range stored {
		if err := m.Load(j.ctx); err != nil {
			return problem.From(err).In(name)
		}
		j.Inputs[name] = plan.Input{Array: array.Array{Spec: m.Spec, Data: m.Data}, ID: m.ID, Triangle: m.Triangle}
	}
	return nil
}

// resolveNames replaces the names of stored inputs with their ids. A name that is given twice is one matrix, even if it is moving.
func (j *Job) resolveNames() (err error) {
	var idOf map[string]string
	for input, in := range j.Inputs {
		if !ids.IsName(in.ID) {
			continue
		} else if idOf == nil {
			idOf = map[string]string{}
		}
		if idOf[in.ID] == "" {
			if idOf[in.ID], err = j.server.Store.Resolve(j.ctx, j.memory.Owner(), in.ID); err != nil {
				return problem.From(err).In(input)
			}
		}
		j.Inputs[input] = plan.Input{ID: idOf[in.ID]}
	}
	return nil
}

// findRemote asks the other replicas for the shapes of the inputs that are not on this one. absent has the local error for each.
func (j *Job) findRemote(absent map[string]error) error {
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
		// Parts of a running job's output can be downloaded, but may be wrong until that job has succeeded.
		if h.State != api.Ready {
			return storage.NotReadyError(id, h.State).In(name)
		}
		j.Inputs[name] = plan.Input{Array: array.Array{Spec: h.Packing().Spec}, Triangle: h.Triangle}
	}
	for id, h := range held {
		j.remote = append(j.remote, remoteInput{h, namesOf[id]})
	}
	return nil
}

// fetchRemote copies each remote matrix into its block of host memory.
func (j *Job) fetchRemote(extents [][]byte) error {
	if len(j.remote) == 0 {
		return nil
	}
	copies := make([]cluster.Copy, len(j.remote))
	for i, f := range j.remote {
		copies[i] = cluster.Copy{RemoteMatrix: f.RemoteMatrix, Into: extents[i]}
		for _, name := range f.names {
			in := j.Inputs[name]
			in.Data = extents[i]
			j.Inputs[name] = in
		}
	}
	return cluster.Fetch(j.ctx, copies)
}
