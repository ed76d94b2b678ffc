package plan

import (
	"context"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// DeviceCopy is a device's copy of a stored matrix. Its buffer must not be changed.
type DeviceCopy struct {
	Buffer device.Buffer
	Notes  op.Notes
}

// Cache is a device's copies of stored matrices.
type Cache interface {
	// Borrow returns the copy of a matrix, which it takes from load if there is none.
	Borrow(ctx context.Context, id string, load func() (device.Buffer, error)) (*DeviceCopy, error)
	// Keep takes over the buffer of a new matrix.
	Keep(id string, buffer device.Buffer)
}

// Output is host memory for an output. ID is set if it is a stored matrix.
type Output struct {
	Data []byte
	ID   string
}

// Environment is what a plan runs with.
type Environment struct {
	Stream  device.Stream
	Inputs  map[string]Input
	Outputs []Output
	// Cache is nil for a job that is to leave nothing on the device.
	Cache Cache
	// OnBytesWritten, if set, is told how many bytes of a large stored output are in host memory so far.
	OnBytesWritten func(output int, bytes int64)
	// Seed is that of the checks' random vectors.
	Seed uint64
	// Exclusive is set for a job that has the device to itself.
	Exclusive bool
}

type execution struct {
	Environment
	ctx context.Context
	// places has each value that is in use. The job frees their buffers, but for those that it has borrowed.
	places   map[*value]op.Value
	borrowed map[*value]*DeviceCopy
	// traces has each step's so far, and earlier those of the run that this one repeats.
	traces, earlier []op.Trace
	doubtful        bool
	api.Run
}

// Execute runs the plan and writes its outputs to host memory. Whatever happens, the stream is idle and holds none of the
// job's memory when it returns.
//
// A residual that is unusual but possible is rounding if it comes again to the bit, and a fault if it does not. The
// operands have been overwritten by then, so it is the whole plan that runs again.
func (p *Plan) Execute(ctx context.Context, setting Environment) (api.Run, error) {
	first := &execution{Environment: setting, ctx: ctx}
	err := p.execute(first)
	if !first.doubtful || err != nil && !problem.From(err).IsDataError() {
		return first.Run, err
	}
	second := &execution{Environment: setting, ctx: ctx, earlier: first.traces, Run: api.Run{Timing: first.Timing, ToDeviceBytes: first.ToDeviceBytes}}
	err = p.execute(second)
	return second.Run, err
}

// onTrial reports whether the run is to be repeated, so that nothing of it need be kept.
func (e *execution) onTrial() bool { return e.earlier == nil && e.doubtful }

func (p *Plan) execute(e *execution) (err error) {
	e.places, e.borrowed = map[*value]op.Value{}, map[*value]*DeviceCopy{}
	for name, in := range e.Inputs {
		e.places[p.values[name]] = op.Value{Host: in.Data}
	}
	e.Stream.Begin(e.ctx, p.priority(e.Exclusive))
	defer func() {
		for v := range e.places {
			e.forget(v)
		}
		if late := e.Stream.Sync(); err == nil {
			err = late
		}
	}()

	for i, s := range p.steps {
		if p.budget > 0 {
			err = e.stream(s, p.budget, p.share)
		} else {
			err = e.step(i, s)
		}
		if err != nil {
			return problem.From(err).InStep(i, s.Op.Name)
		}
	}
	for v, place := range e.places {
		if e.Cache != nil && !e.onTrial() && v.output >= 0 && v.stored && place.Buffer != nil {
			e.Cache.Keep(e.Outputs[v.output].ID, place.Buffer)
			delete(e.places, v)
		}
	}
	return nil
}

// priority is Urgent for a job of about a millisecond on a large card, which costs the job that it passes little.
func (p *Plan) priority(alone bool) device.Priority {
	if alone {
		return device.Exclusive
	}
	var flops float64
	for _, s := range p.steps {
		flops += s.Flops()
	}
	if flops < 1e10 && p.peak(false) < 64<<20 {
		return device.HighPriority
	}
	return device.NormalPriority
}

// timed adds the time of a phase to a total. Each phase ends in Sync, so that its time is its own and a late failure is
// not blamed on the next.
func timed(total *api.Millis, phase func() error) error {
	start := time.Now()
	err := phase()
	*total += api.ToMillis(time.Since(start))
	return err
}

func (e *execution) step(i int, s step) error {
	done := api.Step{Op: s.Op.Name}
	var report op.Report
	err := timed(&e.Timing.ToDevice, func() error { return e.upload(s) })
	if err == nil {
		err = timed(&done.Compute, func() (err error) {
			report, err = e.compute(i, s)
			return err
		})
		e.Timing.Compute += done.Compute
		err = e.weigh(i, report.Trace, err)
	}
	if err == nil && !e.onTrial() {
		err = timed(&e.Timing.ToHost, func() error { return e.download(s) })
	}
	if err != nil {
		return err
	}
	e.record(i, s, done, report)
	for _, v := range s.touched() {
		if v.endsAt(i, e.Cache != nil) {
			e.forget(v)
		}
	}
	return nil
}

// record adds a step that has ended well to the job's account.
func (e *execution) record(i int, s step, done api.Step, report op.Report) {
	if done.ScalarOutputs, done.Residual = report.Findings, report.Residual; done.Compute > 0 {
		done.GFlops = s.Flops() / done.Compute.Seconds() / 1e9
	}
	e.Steps = append(e.Steps, done)
	for _, w := range report.Warnings {
		w.Step = i
		e.Warnings = append(e.Warnings, w)
	}
}

// weigh notes the trace of a step that has ended with err, and returns the error that it comes to.
func (e *execution) weigh(i int, trace op.Trace, err error) error {
	e.traces, e.doubtful = append(e.traces, trace), e.doubtful || trace.Doubtful
	if e.earlier != nil && (i >= len(e.earlier) || trace != e.earlier[i]) && (err == nil || problem.From(err).IsDataError()) {
		return problem.New(problem.VerificationFailed, "the result failed its check: its residual was unusual, and computing it again gave another result")
	}
	return err
}

func (e *execution) forget(v *value) {
	if buffer := e.places[v].Buffer; buffer != nil && e.borrowed[v] == nil {
		e.Stream.Free(buffer)
	}
	delete(e.places, v)
}

func (e *execution) upload(s step) (err error) {
	for _, operand := range s.Reads() {
		v := s.in[operand]
		place := e.places[v]
		send := func() device.Buffer {
			buffer := Allocate(e.Stream, v.Packing)
			Upload(e.Stream, buffer, v.Packing, place.Host, 0, v.PackedBytes())
			e.ToDeviceBytes += v.PackedBytes()
			return buffer
		}
		switch {
		case place.Buffer != nil:
		case e.Cache == nil || v.id == "":
			place.Buffer = send()
		default:
			e.borrowed[v], err = e.Cache.Borrow(e.ctx, v.id, func() (device.Buffer, error) {
				buffer := send()
				err := e.Stream.Sync()
				if err != nil {
					e.Stream.Free(buffer)
				}
				return buffer, err
			})
			if err != nil {
				return err
			}
			place.Buffer = e.borrowed[v].Buffer
		}
		e.places[v] = place
	}
	return e.Stream.Sync()
}

func (e *execution) compute(i int, s step) (op.Report, error) {
	operands := make(map[string]op.Operand, len(s.in))
	for operand, v := range s.in {
		o := op.Operand{Value: e.places[v]}
		if o.Given = o.Buffer != nil && s.gives(i, operand, e.Cache != nil); o.Given {
			delete(e.places, v)
		}
		if lent := e.borrowed[v]; lent != nil {
			o.Notes = &lent.Notes
		}
		operands[operand] = o
	}
	outputs := make([]op.Value, len(s.out))
	for j, v := range s.out {
		if s.Outputs[j].OnHost && v.output >= 0 {
			outputs[j].Host = e.Outputs[v.output].Data
		} else if s.Outputs[j].OnHost {
			outputs[j].Host = make([]byte, v.Bytes())
		}
	}
	// Deferred, so that not even a panic loses a buffer.
	defer func() {
		for j, v := range s.out {
			e.places[v] = outputs[j]
		}
	}()
	return s.Run(e.ctx, e.Stream, operands, outputs, e.Seed+uint64(i))
}

func (e *execution) download(s step) error {
	for j, v := range s.out {
		if v.output < 0 || s.Outputs[j].OnHost {
			continue
		}
		var landed func(int64)
		if v.stored && e.OnBytesWritten != nil {
			landed = func(bytes int64) { e.OnBytesWritten(v.output, bytes) }
		}
		download(e.Stream, e.places[v].Buffer, v.Packing, e.Outputs[v.output].Data, landed)
	}
	return e.Stream.Sync()
}
