package op

import (
	"fmt"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// Exec is what an operation's Run works with: a device stream, its operands on that device, and a place for its results.
//
// Under Batched.Run, an Exec stands for a group of members at once. Its inputs, outputs and allocations then have a
// BatchStride, and its device.Batchable primitives work on every member.
type Exec struct {
	device.Stream
	Args Args
	// DType is that of New. It starts as Args.DType.
	DType array.DType
	// Scalars is where Run sets info, logdet and the like.
	Scalars api.ScalarOutputs
	// Emulation is the step's own share of the job's.
	Emulation Emulation
	// Batch is set under Batched.Run.
	Batch *Batch

	run  *run
	seed *uint64
	// first is the number of the member, or of a group's first.
	first    int
	inputs   map[string]device.Matrix
	results  map[string]device.View
	buffers  []device.Buffer
	warnings []api.Warning
	// residual is the largest of the checks so far. unchecked is set if one could not be made.
	residual  *api.Float
	unchecked bool
	// methodsLeft counts those that Try has yet to run.
	methodsLeft int
}

// Count is the number of members that the Exec stands for.
func (x *Exec) Count() int {
	if x.Batch != nil {
		return x.Batch.Count
	}
	return 1
}

// Input is an operand on the device, in the dtype to compute in. A vector is one column.
func (x *Exec) Input(operand string) device.Matrix { return x.inputs[operand] }

// HostInput is an OnHost operand. i is the member of the group, and 0 outside a batch.
func (x *Exec) HostInput(operand string, i int) array.Array {
	return x.run.member(operand, x.first+i)
}

// HostOutput is the memory of an OnHost output, with one member after another. Its Data is nil if nobody wants it.
func (x *Exec) HostOutput(name string) array.Array {
	spec, data := x.run.memberOutputs[name], x.run.outputs[name].Data
	if data != nil {
		data = data[int64(x.first)*spec.Bytes():][:int64(x.Count())*spec.Bytes()]
	}
	return array.Array{Spec: array.NewSpec(spec.DType, x.Count()*spec.Len()), Data: data}
}

// NewOutput allocates an output for Run to fill, as a rows×cols matrix in C order.
func (x *Exec) NewOutput(name string, rows, cols int) device.Matrix {
	whole, wanted := x.run.outputs[name]
	if x.Batch == nil || !wanted {
		x.results[name] = x.NewOf(x.run.memberOutputs[name].DType, cols, rows)
		return x.results[name].Matrix().T()
	}
	members := device.NewView(whole.Buffer, whole.DType, cols, rows)
	members.BatchStride = rows * cols
	return members.Member(x.first).Matrix().T()
}

// NewOutputVector is NewOutput for a vector, as a column.
func (x *Exec) NewOutputVector(name string, length int) device.View {
	return x.NewOutput(name, 1, length).View
}

// Return makes m an output, and may consume m as ColumnMajor does. It gives the matrix as it will leave the device, so
// that is the one to check. An operation that computes InDouble has m rounded to the output's dtype.
func (x *Exec) Return(name string, m device.Matrix) device.Matrix {
	if _, wanted := x.run.outputs[name]; !wanted {
		return m
	}
	if dtype := x.run.memberOutputs[name].DType; dtype != m.View.DType {
		m.View = x.Converted(m.View, dtype)
	}
	if x.Batch != nil {
		rows, cols := m.Dims()
		output := x.NewOutput(name, rows, cols)
		x.Assign(output.View, m.T())
		return output
	}
	x.results[name] = x.ColumnMajor(m.T())
	return x.results[name].Matrix().T()
}

// Warn adds a warning to the job.
func (x *Exec) Warn(code, format string, args ...any) {
	x.warnings = append(x.warnings, api.Warning{Code: code, Detail: fmt.Sprintf(format, args...)})
}

// New allocates a matrix, which lasts until Release or the end of Run.
func (x *Exec) New(rows, cols int) device.View { return x.NewOf(x.DType, rows, cols) }

// NewOf is New for another dtype.
func (x *Exec) NewOf(dtype array.DType, rows, cols int) device.View {
	v := x.allocate(dtype, x.Count(), rows, cols)
	if x.Batch != nil {
		v.BatchStride = rows * cols
	}
	return v
}

func (x *Exec) allocate(dtype array.DType, count, rows, cols int) device.View {
	buffer := x.Alloc(array.Bytes(dtype, count, rows, cols))
	x.buffers = append(x.buffers, buffer)
	return device.NewView(buffer, dtype, rows, cols)
}

// Release frees matrices before the end of Run. Each must come from New, or be an Overwritten operand.
func (x *Exec) Release(views ...device.View) {
	for _, v := range views {
		if !remove(&x.buffers, v.Buffer) {
			panic("a kernel released an operand that it does not declare as Overwritten")
		}
		x.Free(v.Buffer)
	}
}

// Scope returns a function that frees all that has been allocated since, except for the matrices that it is given.
func (x *Exec) Scope() (freeAllExcept func(kept ...device.View)) {
	earlier := slices.Clone(x.buffers)
	return func(kept ...device.View) {
		for _, buffer := range slices.Clone(x.buffers) {
			if !slices.Contains(earlier, buffer) && !slices.ContainsFunc(kept, func(v device.View) bool { return v.Buffer == buffer }) {
				x.Release(device.View{Buffer: buffer})
			}
		}
	}
}

func (x *Exec) releaseAll() {
	for _, buffer := range x.buffers {
		x.Free(buffer)
	}
	x.buffers = nil
}

// remove takes a buffer off a list, and reports whether it was there.
func remove(buffers *[]device.Buffer, buffer device.Buffer) bool {
	i := slices.Index(*buffers, buffer)
	if i >= 0 {
		*buffers = slices.Delete(*buffers, i, i+1)
	}
	return i >= 0
}
