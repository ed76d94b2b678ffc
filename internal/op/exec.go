package op

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/record"
)

// Exec is a running plan's view of the world: its stream, its operands on the device and its report.
type Exec struct {
	device.Stream
	Args     Args
	DType    matrix.DType
	Findings record.Findings

	warnings []record.Warning
	held     []device.Buffer
	inputs   map[string]device.Matrix
	outputs  [][]byte
	results  map[int]device.View
}

// Execute runs a plan on a stream and writes its outputs to host memory. Whatever happens, the stream is idle and holds
// none of the job's memory when it returns.
func (p *Plan) Execute(ctx context.Context, s device.Stream, outputs [][]byte) (run record.Run, err error) {
	s.Begin(ctx, p.priority())
	x := &Exec{
		Stream: s, Args: p.args, DType: p.DType, outputs: outputs,
		inputs: map[string]device.Matrix{}, results: map[int]device.View{},
	}
	defer func() {
		for _, buffer := range x.held {
			s.Free(buffer)
		}
		if late := s.Sync(); err == nil {
			err = late
		}
	}()

	// Each phase ends in Sync, so that its time is its own and a late failure is not blamed on the next.
	for _, phase := range []struct {
		took *record.Millis
		work func(*Exec) error
	}{{&run.Timing.ToDevice, p.upload}, {&run.Timing.Compute, p.compute}, {&run.Timing.ToHost, download}} {
		start := time.Now()
		if err = phase.work(x); err == nil {
			err = s.Sync()
		}
		*phase.took = record.ToMillis(time.Since(start))
		if err != nil {
			return run, err
		}
	}
	run.Findings, run.Warnings = x.Findings, x.warnings
	return run, nil
}

// priority is Urgent for a job of about a millisecond on a large card, which costs the job that it passes little.
func (p *Plan) priority() device.Priority {
	if p.Flops < 1e10 && p.DeviceBytes() < 64<<20 {
		return device.Urgent
	}
	return device.Normal
}

func (p *Plan) upload(x *Exec) error {
	for _, name := range p.Reads {
		a := p.args.Operands[name]
		rows, cols := a.Dims()
		var m device.Matrix
		if a.Fortran || cols == 1 {
			m = x.NewOf(a.DType, rows, cols).Matrix()
		} else {
			m = x.NewOf(a.DType, cols, rows).Matrix().T()
		}
		x.Upload(m.View, a.Data)
		x.inputs[name] = m
	}
	return nil
}

func (p *Plan) compute(x *Exec) error {
	for _, name := range p.Reads {
		if m := x.inputs[name]; m.View.DType != p.DType {
			promoted := x.New(m.View.Rows, m.View.Cols)
			x.Copy(promoted, m.View)
			x.Release(m.View)
			x.inputs[name] = device.Matrix{View: promoted, Trans: m.Trans}
		}
	}
	return p.Run(x)
}

func download(x *Exec) error {
	for output, view := range x.results {
		x.Download(x.outputs[output], view)
	}
	return nil
}

// Input is an operand on the device, in the plan's dtype. A vector is a column. The job may overwrite it.
func (x *Exec) Input(operand string) device.Matrix { return x.inputs[operand] }

// Return makes m the plan's output with this index. It may consume m, as ColumnMajor does.
func (x *Exec) Return(output int, m device.Matrix) { x.results[output] = x.ColumnMajor(m.T()) }

// HostOutput is the memory of an output that is computed on the host.
func (x *Exec) HostOutput(output int) []byte { return x.outputs[output] }

// Warn adds a warning to the job.
func (x *Exec) Warn(code, format string, args ...any) {
	x.warnings = append(x.warnings, record.Warning{Code: code, Detail: fmt.Sprintf(format, args...)})
}

// New allocates a matrix of the plan's dtype, which lasts until Release or the end of the job.
func (x *Exec) New(rows, cols int) device.View { return x.NewOf(x.DType, rows, cols) }

// NewOf is New for another dtype.
func (x *Exec) NewOf(dtype matrix.DType, rows, cols int) device.View {
	buffer := x.Alloc(matrix.Bytes(dtype, rows, cols))
	x.held = append(x.held, buffer)
	return device.NewView(buffer, dtype, rows, cols)
}

// Release frees a matrix before the end of the job.
func (x *Exec) Release(v device.View) {
	i := slices.Index(x.held, v.Buffer)
	x.held = slices.Delete(x.held, i, i+1)
	x.Free(v.Buffer)
}
