// Package optest runs operations in tests, on one stream of a device and with no server. A kernel's test is a table:
//
//	optest.New(t, potrf.Ops()).Expect([]optest.Case{
//		{Call: "potrf?uplo=upper", In: optest.Literals{"4 2; 2 10"}, Out: optest.Literals{"2 1; 0 3"}},
//		{Call: "potrf", In: optest.Literals{"1 2; 2 1"}, Error: "not_positive_definite a info=2"},
//	})
//
// Every job also fails the test if it leaks device memory, or holds more than it would have been admitted for.
package optest

import (
	"bytes"
	"context"
	"maps"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/devicetest"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

// Runner runs jobs, one after another. A test may change its fields between them.
type Runner struct {
	T *testing.T
	// Stream may be replaced by one that wraps it, to watch or corrupt the primitives.
	device.Stream
	// Stored makes every operand and output a stored matrix, whose copy on the device must come through unchanged.
	Stored bool
	// TileBudget, if set, runs each job in tiles, within this many times the memory that its smallest tiles take.
	// Only Partition of the output is then made.
	TileBudget float64
	Partition  op.Partition
	// Devices is how many devices share the stages of a job that has any. Their shares run one after another.
	Devices int
	// Retries, if set, reports whether a share of a stage that has failed is to run once more.
	Retries func(error) bool
	// Emulation is what each job is granted.
	Emulation op.Emulation

	ops op.Set
	// seed is that of the next job's checks.
	seed uint64
}

// New makes a runner of these operations on the strict test device. See devicetest.
func New(t *testing.T, ops op.Set) *Runner { return NewOn(t, devicetest.Device{}, ops) }

// NewOn makes a runner on a new stream of a device. It lasts as long as the test, and only the test's goroutine may use it.
func NewOn(t *testing.T, d device.Device, ops op.Set) *Runner {
	t.Helper()
	runtime.LockOSThread()
	stream, err := d.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stream.Begin(context.Background(), device.NormalPriority)
		if err := stream.Close(); err != nil {
			t.Error(err)
		}
		runtime.UnlockOSThread()
	})
	return &Runner{T: t, Stream: stream, ops: ops}
}

// Call runs an operation that is written like the end of a URL, as in "gesv?shift=2&outputs=x,det". The operands are in
// the order of its declaration.
func (r *Runner) Call(target string, operands ...array.Array) (Result, error) {
	r.T.Helper()
	parsed, err := url.Parse(target)
	if err != nil {
		return Result{}, err
	}
	operation, err := r.ops.Find(parsed.Path)
	if err != nil {
		return Result{}, err
	}
	call := reference.NewCall()
	for name, values := range parsed.Query() {
		call.Params[name] = values[0]
	}
	for i, a := range operands {
		call.Operands[operation.Operands[i].Name] = a
	}
	return r.Run(r.T.Context(), operation.Name, call)
}

// MustCall is Call for a job that has to succeed.
func (r *Runner) MustCall(target string, operands ...array.Array) Result {
	r.T.Helper()
	result, err := r.Call(target, operands...)
	if err != nil {
		r.T.Fatalf("%s: %v", target, err)
	}
	return result
}

// Run runs an operation on named operands. As in a query, the parameter outputs may choose the outputs.
func (r *Runner) Run(ctx context.Context, name string, call reference.Call) (Result, error) {
	r.T.Helper()
	operation, err := r.ops.Find(name)
	if err != nil {
		return Result{}, err
	}
	params, outputs := maps.Clone(call.Params), operation.DefaultOutputs()
	if chosen, given := params["outputs"]; given {
		outputs = strings.Split(chosen, ",")
		delete(params, "outputs")
	}
	inputs := map[string]plan.Input{}
	for operand, a := range call.Operands {
		in := plan.Input{Array: a}
		if r.Stored {
			in.ID = operand
		}
		inputs[operand] = in
	}
	return r.Execute(ctx, plan.Single(name, inputs, params, outputs), inputs)
}

// Execute runs a plan, and checks that it kept to the memory that it was admitted for and gave it all back.
func (r *Runner) Execute(ctx context.Context, definition plan.Definition, inputs map[string]plan.Input) (Result, error) {
	r.T.Helper()
	compiled, admitted, err := r.admit(&definition, inputs)
	if err != nil {
		return Result{}, err
	}
	meter, cache := &meteredStream{Stream: r.Stream, held: map[device.Buffer]int64{}}, deviceCache{}
	env := plan.Environment{Stream: meter, Inputs: inputs, Seed: r.seed}
	r.seed += plan.MaxSteps
	// matrices has what the cache may keep, by id.
	matrices := map[string]array.Array{}
	if r.Stored {
		env.Cache = cache
		for _, in := range inputs {
			matrices[in.ID] = Unpack(in.Packing(), in.Data)
		}
	}
	for i, out := range compiled.Outputs {
		// An entry that the job does not write stays NaN, or -1 as an index.
		env.Outputs = append(env.Outputs, plan.Output{Data: bytes.Repeat([]byte{0xff}, int(out.PackedBytes())), ID: definition.Outputs[i]})
	}

	var result Result
	if work := compiled.Work(); work.Stages != nil {
		env.HostWorkspace = bytes.Repeat([]byte{0xff}, int(compiled.HostWorkspaceBytes()))
		result.Run, err = r.executeStages(ctx, definition, work.Stages(admitted, r.Emulation), env)
	} else {
		result.Run, err = compiled.Execute(ctx, env)
	}
	result.PeakBytes = meter.peak
	if len(result.Steps) > 0 {
		result.Scalars = result.Steps[0].ScalarOutputs
	}
	for i, out := range compiled.Outputs {
		result.Outputs = append(result.Outputs, Unpack(out, env.Outputs[i].Data))
		matrices[definition.Outputs[i]] = result.Outputs[i]
	}
	cache.checkAndFree(r.T, meter, matrices)
	if len(meter.held) > 0 || meter.peak > admitted {
		r.T.Errorf("%+v left %d buffers, and held %d bytes of the %d admitted", definition.Steps, len(meter.held), meter.peak, admitted)
	}
	return result, err
}

// executeStages runs each share of each stage, as the pool would. The last share goes first, so that none can rely on the first.
func (r *Runner) executeStages(ctx context.Context, definition plan.Definition, stages []op.Stage, env plan.Environment) (plan.Run, error) {
	var total plan.Run
	for i, stage := range stages {
		shares := 1
		if stage.Shares != nil {
			shares = max(1, stage.Shares(max(1, r.Devices)))
		}
		for index := shares - 1; index >= 0; index-- {
			definition.Stage, definition.Share = i, op.Partition{Index: index, Of: shares}
			compiled, err := plan.Compile(r.ops, definition, env.Inputs)
			if err != nil {
				return total, err
			}
			run, err := compiled.Execute(ctx, env)
			if err != nil && r.Retries != nil && r.Retries(err) {
				run, err = compiled.Execute(ctx, env)
			}
			if total = total.Then(run); err != nil {
				return total, err
			}
		}
	}
	return total, nil
}

// admit completes and compiles a plan, and gives the device memory that the pool would set aside for it.
func (r *Runner) admit(definition *plan.Definition, inputs map[string]plan.Input) (_ *plan.Plan, admitted int64, err error) {
	definition.Stores, definition.Emulation = r.Stored, r.Emulation
	compiled, err := plan.Compile(r.ops, *definition, inputs)
	if err == nil && r.TileBudget > 0 && compiled.CanBeStaged() {
		definition.Staged = true
		compiled, err = plan.Compile(r.ops, *definition, inputs)
	}
	if err != nil {
		return nil, 0, err
	}
	switch work := compiled.Work(); {
	case r.TileBudget > 0:
		definition.Budget, definition.Share = max(1, int64(r.TileBudget*float64(work.MinTiledBytes))), r.Partition
		compiled, err = plan.Compile(r.ops, *definition, inputs)
		return compiled, definition.Budget, err
	case r.Stored:
		admitted = work.CachedPeakBytes + r.Emulation.Bytes
		for _, bytes := range work.Stored {
			admitted += bytes
		}
		return compiled, admitted, nil
	default:
		return compiled, work.PeakBytes + r.Emulation.Bytes, nil
	}
}

// Unpack gives the whole of an array, of which data may hold only a triangle.
func Unpack(p array.Packing, data []byte) array.Array {
	if p.IsPacked() {
		data = slices.Concat(slices.Collect(p.Unpacked(data, 0, p.Bytes()))...)
	}
	return array.Array{Spec: p.Spec, Data: data}
}
