package request

import (
	"context"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// Job is what a Call and a Plan both come to.
type Job struct {
	Settings
	Definition plan.Definition
	// A stored input has only its ID until the job is complete.
	Inputs map[string]plan.Input
	// The rest is set when it is complete. Shelved goes with Outputs, if they are to outlast the request. The
	// elements of a stored output may be packed.
	Work          api.Work
	Outputs       []array.Named
	StoredOutputs []*storage.Matrix

	intake
	server   Server
	compiled *plan.Plan
	foreign  []foreign
}

func newJob(ctx context.Context, server Server, memory *storage.Account, params op.Params) Job {
	return Job{Settings: NewSettings(params...), Inputs: map[string]plan.Input{}, intake: intake{ctx: ctx, memory: memory}, server: server}
}

// take admits an input that comes in the request.
func (j *Job) take(name string, spec array.Spec) (array.Array, error) {
	data, err := j.Scratch(spec.Bytes())
	j.Inputs[name] = plan.Input{Array: array.Array{Spec: spec, Data: data}}
	return j.Inputs[name].Array, err
}

// compile checks the job as a whole, and takes hold of its stored inputs.
func (j *Job) compile() (err error) {
	if j.Text("ttl") != "" && !j.Definition.Stores {
		return problem.New(problem.BadRequest, "ttl is given, but nothing is stored").WithHint("Pass store=true, or leave ttl out.")
	}
	for _, name := range []string{"soft_ttl", "persist"} {
		if j.flag(name, false) && !j.Definition.Stores {
			return problem.New(problem.BadRequest, "%s is true, but nothing is stored", name).WithHint("Pass store=true, or leave %s out.", name)
		}
	}
	if err := j.useStored(); err != nil {
		return err
	}
	if j.compiled, err = plan.Compile(j.server.Ops, j.Definition, j.Inputs); err != nil {
		return err
	}
	j.Work = j.compiled.Work()
	return j.server.CheckFits(j.Device(), j.Work)
}

// admit takes the memory of the outputs, which have these names, and in the same claim an extent for each of sizes.
// With keep, the outputs are matrices. It fetches the inputs that other replicas hold.
func (j *Job) admit(names []string, keep *storage.Retention, sizes ...int64) ([][]byte, error) {
	if keep != nil {
		if err := j.server.Store.CheckRoom(j.memory.Owner(), *keep, j.compiled.Outputs...); err != nil {
			return nil, err
		}
	}
	asked := len(sizes)
	for _, f := range j.foreign {
		sizes = append(sizes, f.Packing().PackedBytes())
	}
	others := len(sizes)
	for _, packing := range j.compiled.Outputs {
		sizes = append(sizes, packing.PackedBytes())
	}
	extents, err := j.memory.Take(j.ctx, sizes...)
	if err == nil {
		err = j.fetchForeign(extents[asked:others])
	}
	if err != nil {
		return nil, err
	}
	j.Work.Stores = map[string]int64{}
	for i, packing := range j.compiled.Outputs {
		out := array.Array{Spec: packing.Spec, Data: extents[others+i]}
		if j.Outputs = append(j.Outputs, array.Named{Name: names[i], Array: out}); keep != nil {
			m, err := j.server.Store.Adopt(j.memory, packing, out.Data, *keep)
			if err != nil {
				return nil, err
			}
			j.StoredOutputs, j.Work.Stores[m.ID] = append(j.StoredOutputs, m), m.Bytes()
		}
	}
	return extents[:asked], nil
}
