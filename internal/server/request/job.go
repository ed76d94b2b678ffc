package request

import (
	"context"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// Job is what the requests for one operation (Call) and for several (Plan) share: the steps, their inputs, and memory for outputs.
type Job struct {
	Settings
	Definition plan.Definition
	// A stored input has only its ID until admit has run.
	Inputs map[string]plan.Input
	// admit sets the next three. Work is the job's cost, for the scheduler. StoredOutputs has a matrix for each of Outputs, if
	// they are to outlast the request. The Data of such an output may be a packed triangle.
	Work          plan.Work
	Outputs       []array.Named
	StoredOutputs []*storage.Matrix
	// Workspace is host memory for a job that runs in stages.
	Workspace []byte
	// Donation is the inputs in Definition.Donate that are worth taking.
	Donation plan.Donation

	hostMemory
	server   Server
	compiled *plan.Plan
	// remote has the inputs that other replicas hold.
	remote []remoteInput
	// stored has the inputs that this replica stores, by name.
	stored map[string]*storage.Matrix
	// mayBeDownloadedEarly is set if the caller learns the outputs' ids before the job ends.
	mayBeDownloadedEarly bool
}

func newJob(ctx context.Context, server Server, memory *storage.Account, params op.Params) Job {
	return Job{
		Settings: NewSettings(params...), Inputs: map[string]plan.Input{}, hostMemory: hostMemory{ctx: ctx, memory: memory}, server: server,
	}
}

// allocateInput takes host memory for an input that comes in the request.
func (j *Job) allocateInput(name string, spec array.Spec) (array.Array, error) {
	data, err := j.Scratch(spec.Bytes())
	j.Inputs[name] = plan.Input{Array: array.Array{Spec: spec, Data: data}}
	return j.Inputs[name].Array, err
}

// compile checks the job as a whole, and holds its stored inputs so that they cannot expire.
func (j *Job) compile() (err error) {
	for _, name := range []string{"ttl", "name"} {
		if j.values.Has(name) && !j.Definition.Stores {
			return problem.New(problem.BadRequest, "%s is given, but nothing is stored", name).
				WithHint("Pass store=true, or leave %s out.", name)
		}
	}
	for _, name := range []string{"soft_ttl", "persist"} {
		if j.values.Bool(name) && !j.Definition.Stores {
			return problem.New(problem.BadRequest, "%s is true, but nothing is stored", name).
				WithHint("Pass store=true, or leave %s out.", name)
		}
	}
	j.readIndicesAsIntegers()
	if err := j.useStored(); err != nil {
		return err
	}
	err = j.compileToFit()
	if err != nil && problem.From(err).Code == problem.TooLarge && j.compiled != nil && j.compiled.CanBeStaged() {
		j.Definition.Staged = true
		err = j.compileToFit()
	}
	if err != nil {
		return err
	}
	if err := j.priceDonation(); err != nil {
		return err
	}
	return j.awaitHostInputs()
}

// compileToFit compiles and prices the job, and refuses it if no device can hold it.
func (j *Job) compileToFit() (err error) {
	if j.compiled, err = plan.Compile(j.server.Ops, j.Definition, j.Inputs); err != nil {
		return err
	}
	if err := j.checkFetch(); err != nil {
		return err
	}
	j.Work = j.compiled.Work()
	return j.server.CheckFits(j.Device(), j.Work)
}

// admit compiles the job, takes its host memory, and fetches the inputs that other replicas hold. names are those of the outputs,
// which become stored matrices unless retention is nil. It also returns an extra buffer for each of sizes.
// All the memory is one allocation, since two jobs that each held a part could wait for each other for ever.
func (j *Job) admit(names []string, retention *storage.Retention, sizes ...int64) ([][]byte, error) {
	if err := j.compile(); err != nil {
		return nil, err
	}
	storedNames, err := j.Names(names...)
	if err != nil {
		return nil, err
	}
	if retention != nil {
		if err := j.server.Store.CheckCapacity(j.memory.Owner(), *retention, j.compiled.Outputs...); err != nil {
			return nil, err
		}
	}
	asked := len(sizes)
	for _, f := range j.remote {
		sizes = append(sizes, f.Packing().PackedBytes())
	}
	others := len(sizes)
	for _, packing := range j.compiled.Outputs {
		sizes = append(sizes, packing.PackedBytes())
	}
	if bytes := j.compiled.HostWorkspaceBytes(); bytes > 0 {
		sizes = append(sizes, bytes)
	}
	extents, err := j.memory.Allocate(j.ctx, sizes...)
	if err == nil {
		err = j.fetchRemote(extents[asked:others])
	}
	if err != nil {
		return nil, err
	}
	if j.compiled.HostWorkspaceBytes() > 0 {
		j.Workspace = extents[len(extents)-1]
	}
	j.Work.Stores = map[string]int64{}
	for i, packing := range j.compiled.Outputs {
		out := array.Array{Spec: packing.Spec, Data: extents[others+i]}
		j.Outputs = append(j.Outputs, array.Named{Name: names[i], Array: out})
		if retention != nil {
			retention.Name = storedNames[i]
			m, err := j.server.Store.NewMatrix(j.memory, packing, out.Data, *retention)
			if err != nil {
				return nil, err
			}
			j.StoredOutputs, j.Work.Stores[m.ID] = append(j.StoredOutputs, m), m.Bytes()
		}
	}
	return extents[:asked], nil
}
