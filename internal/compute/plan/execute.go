package plan

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// DeviceCopy is a device's copy of a stored matrix. Its buffer must not be changed.
type DeviceCopy struct {
	Buffer    device.Buffer
	Validated op.ValidationCache
}

// Cache is a device's copies of stored matrices.
type Cache interface {
	// Borrow returns the copy of a matrix. If there is none, it calls load to make one.
	Borrow(ctx context.Context, id string, load func() (device.Buffer, error)) (*DeviceCopy, error)
	// Take is Borrow, but removes the copy from the cache and gives its buffer to the caller.
	Take(ctx context.Context, id string, load func() (device.Buffer, error)) (device.Buffer, error)
	// Keep takes over the buffer of a new matrix.
	Keep(id string, buffer device.Buffer)
}

// Output is host memory for an output. ID is set if it is a stored matrix. If Data is nil, it is only left in the Cache.
type Output struct {
	Data []byte
	ID   string
}

// Environment is what a plan runs with.
type Environment struct {
	Stream  device.Stream
	Inputs  map[string]Input
	Outputs []Output
	// HostWorkspace is for a staged plan. Every stage gets the same memory.
	HostWorkspace []byte
	// Cache is nil for a job that is to leave nothing on the device.
	Cache Cache
	// OnBytesWritten, if set, is told how much of a large stored output is in host memory so far.
	OnBytesWritten func(output int, bytes int64)
	// Step, if set, gets the index of each step as that starts.
	Step *atomic.Int64
	// Seed seeds the random vectors with which results are checked.
	Seed uint64
	// Exclusive is set for a job that has the device to itself.
	Exclusive bool
}

// Run is a worker's report on one attempt at a job. Steps has the steps that succeeded.
type Run struct {
	Timing        api.Timing    `json:"timing"`
	Steps         []api.Step    `json:"steps,omitempty"`
	ToDeviceBytes int64         `json:"to_device_bytes"`
	Warnings      []api.Warning `json:"warnings,omitempty"`
}

// execution is one run of a plan. A value is an input of the plan or an output of a step. Its field output is its index in
// Outputs, or -1 if it is not an output of the plan.
type execution struct {
	Environment
	Run
	ctx      context.Context
	settings op.Environment
	// arrays has the memory of each value that is in use. The job frees their buffers, except those borrowed from the cache.
	arrays   map[*value]array.Array
	borrowed map[*value]*DeviceCopy
	// checks has each step's summary so far. In a second run, firstChecks has those of the first.
	checks, firstChecks []op.CheckSummary
	needsRerun          bool
}

// Execute runs the plan and writes its outputs to host memory. Whatever happens, the stream is idle and holds none of the
// job's memory when it returns.
//
// A check may find a residual that rounding can cause but rarely does. The plan then runs again: rounding gives the same
// bits twice, and a hardware fault does not. It is the whole plan that repeats, since operands have been overwritten.
func (p *Plan) Execute(ctx context.Context, env Environment) (Run, error) {
	first := &execution{Environment: env, ctx: ctx, settings: p.settings}
	err := p.execute(first)
	if !first.needsRerun || err != nil && !problem.From(err).IsDataError() {
		return first.Run, err
	}
	if env.lacksDonatedInput() {
		return first.Run, ErrInputOverwritten
	}
	second := &execution{Environment: env, ctx: ctx, settings: p.settings, firstChecks: first.checks}
	second.Timing, second.ToDeviceBytes = first.Timing, first.ToDeviceBytes
	err = p.execute(second)
	return second.Run, err
}

// willBeRepeated reports whether a second run is to follow, so that this one's results need not be kept.
func (e *execution) willBeRepeated() bool { return e.firstChecks == nil && e.needsRerun }

// compareWithFirstRun records the checks of step i, which ended with err. In a second run, it fails the step if its
// results differ from the first run's.
func (e *execution) compareWithFirstRun(i int, checks op.CheckSummary, err error) error {
	e.checks, e.needsRerun = append(e.checks, checks), e.needsRerun || checks.NeedsRerun
	differs := e.firstChecks != nil && (i >= len(e.firstChecks) || checks != e.firstChecks[i])
	if differs && (err == nil || problem.From(err).IsDataError()) {
		return problem.New(problem.VerificationFailed,
			"the result failed its check: its residual was unusual, and computing it again gave another result")
	}
	return err
}

func (p *Plan) execute(e *execution) (err error) {
	e.arrays, e.borrowed = map[*value]array.Array{}, map[*value]*DeviceCopy{}
	for name, in := range e.Inputs {
		e.arrays[p.values[name]] = in.Array
	}
	e.Stream.Begin(e.ctx, p.priority(e.Exclusive))
	defer func() {
		for v := range e.arrays {
			e.free(v)
		}
		err = cmp.Or(err, e.Stream.Sync())
	}()

	for i, s := range p.steps {
		if e.Step != nil {
			e.Step.Store(int64(i))
		}
		// A plan with a budget of device memory runs in tiles.
		if p.settings.Budget > 0 {
			err = e.runTiled(s, p.staged != nil)
		} else {
			err = e.runStep(i, s)
		}
		if err != nil {
			return problem.From(err).InStep(i, s.Op.Name)
		}
	}
	if err := e.Stream.Sync(); err != nil {
		return problem.From(err).InStep(len(p.steps)-1, p.steps[len(p.steps)-1].Op.Name)
	}
	// Stored outputs stay on the device for later jobs.
	for v, a := range e.arrays {
		if e.Cache != nil && !e.willBeRepeated() && v.output >= 0 && v.stored && a.Buffer != nil {
			e.Cache.Keep(e.Outputs[v.output].ID, a.Buffer)
			delete(e.arrays, v)
		}
	}
	return nil
}

// priority is high for a job of about a millisecond on a large GPU, since letting it go first costs other jobs little.
func (p *Plan) priority(exclusive bool) device.Priority {
	if exclusive {
		return device.Exclusive
	}
	var flops float64
	for _, s := range p.steps {
		flops += s.flops()
	}
	if flops < 1e10 && p.peakBytes(false) < 64<<20 {
		return device.HighPriority
	}
	return device.NormalPriority
}

// timed adds the time of a phase to a total. A phase that does much ends in Sync, so that its time and its failures are its own.
func timed(total *api.Millis, phase func() error) error {
	start := time.Now()
	err := phase()
	*total += api.ToMillis(time.Since(start))
	return err
}

// runStep uploads step i's operands, runs it, downloads those of its outputs that are the plan's, and frees what is dead.
func (e *execution) runStep(i int, s step) error {
	done := api.Step{Op: s.Op.Name}
	var report op.Report
	err := timed(&e.Timing.ToDevice, func() error { return e.uploadOperands(s) })
	if err == nil {
		err = timed(&done.Compute, func() (err error) {
			report, err = e.compute(i, s)
			return err
		})
		e.Timing.Compute += done.Compute
		err = e.compareWithFirstRun(i, report.Checks, err)
	}
	if err == nil && !e.willBeRepeated() {
		err = timed(&e.Timing.ToHost, func() error { return e.downloadOutputs(s) })
	}
	if err != nil {
		return err
	}
	e.record(i, s, done, report)
	for _, v := range s.values() {
		if v.isDeadAfter(i, e.Cache != nil) {
			e.free(v)
		}
	}
	return nil
}

// record adds a step that has succeeded to the job's record.
func (e *execution) record(i int, s step, done api.Step, report op.Report) {
	done.ScalarOutputs, done.Residual, done.Method, done.Fallbacks = report.Scalars, report.Residual, report.Method, report.Fallbacks
	if done.Compute > 0 {
		done.GFlops = s.flops() / done.Compute.Seconds() / 1e9
	}
	e.Steps = append(e.Steps, done)
	for _, w := range report.Warnings {
		w.Step = i
		e.Warnings = append(e.Warnings, w)
	}
}

func (e *execution) free(v *value) {
	if buffer := e.arrays[v].Buffer; buffer != nil && e.borrowed[v] == nil {
		e.Stream.Free(buffer)
	}
	delete(e.arrays, v)
}

func (e *execution) uploadOperands(s step) error {
	before := e.ToDeviceBytes
	for _, operand := range s.deviceOperands() {
		v := s.operand(operand).base
		a := e.arrays[v]
		load := func() (device.Buffer, error) {
			buffer := e.upload(v)
			err := e.Stream.Sync()
			if err != nil {
				e.Stream.Free(buffer)
			}
			return buffer, err
		}
		switch {
		case a.Buffer != nil:
		case e.Cache == nil || v.id == "":
			a.Buffer = e.upload(v)
		case v.donated:
			taken, err := e.Cache.Take(e.ctx, v.id, load)
			if err != nil {
				return err
			}
			a.Buffer = taken
		default:
			cached, err := e.Cache.Borrow(e.ctx, v.id, load)
			if err != nil {
				return err
			}
			e.borrowed[v], a.Buffer = cached, cached.Buffer
		}
		e.arrays[v] = a
	}
	if e.ToDeviceBytes == before {
		return nil
	}
	return e.Stream.Sync()
}

func (e *execution) upload(v *value) device.Buffer {
	buffer := Allocate(e.Stream, v.Packing)
	Upload(e.Stream, buffer, v.Packing, e.arrays[v].Data, 0, v.PackedBytes())
	e.ToDeviceBytes += v.PackedBytes()
	return buffer
}

func (e *execution) compute(i int, s step) (op.Report, error) {
	if s.isView {
		return op.Report{}, nil
	}
	inputs := make(map[string]op.Input, len(s.in))
	for _, o := range s.in {
		operand, v := o.as, o.value
		in := op.Input{Array: e.arrays[v.base]}
		if v.isView() {
			in.Spec, in.Data = v.Spec, nil
		}
		if in.Buffer != nil && s.owns(i, operand, e.Cache != nil) {
			in.Owned = true
			delete(e.arrays, v.base)
		}
		if cached := e.borrowed[v]; cached != nil {
			in.Validated = &cached.Validated
		}
		inputs[operand] = in
	}
	outputs := make(map[string]array.Array, len(s.out))
	for j, v := range s.out {
		out := array.Array{Spec: v.Spec}
		if v.madeOnHost && v.output >= 0 {
			out.Data = e.Outputs[v.output].Data
		} else if v.madeOnHost {
			out = array.NewArray(v.Spec)
		}
		outputs[s.Outputs[j].Name] = out
	}
	// Deferred, so that not even a panic loses a buffer.
	defer func() {
		for j, v := range s.out {
			e.arrays[v] = outputs[s.Outputs[j].Name]
		}
	}()
	return s.Run(e.ctx, e.stepEnvironment(i), inputs, outputs)
}

func (e *execution) stepEnvironment(i int) op.Environment {
	env := e.settings
	env.Stream, env.Seed, env.HostWorkspace = e.Stream, e.Seed+uint64(i), e.HostWorkspace
	return env
}

func (e *execution) downloadOutputs(s step) error {
	for _, v := range s.out {
		if v.output < 0 || v.madeOnHost || e.Outputs[v.output].Data == nil {
			continue
		}
		var progress func(int64)
		if v.stored && e.OnBytesWritten != nil {
			progress = func(bytes int64) { e.OnBytesWritten(v.output, bytes) }
		}
		download(e.Stream, e.arrays[v].Buffer, v.Packing, e.Outputs[v.output].Data, progress)
		if err := e.Stream.Sync(); err != nil {
			return err
		}
	}
	return nil
}
