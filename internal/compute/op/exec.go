package op

import (
	"fmt"
	"slices"
	"sync"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
)

// Exec is a running kernel's view of the world: its stream, its operands on the device and its report.
type Exec struct {
	memory
	Args     Args
	Findings api.ScalarOutputs
	// Batch is set if many members run together.
	Batch *Batch

	warnings []api.Warning
	inputs   map[string]device.Matrix
	notes    map[string]*Notes
	// host and results go with Op.Outputs. wanted says which of them the step gives.
	host    [][]byte
	results []device.View
	wanted  []bool

	audit      *audit
	residual   *api.Float
	unverified bool
}

// Input is an operand on the device, in the plan's dtype. A vector is a column.
func (x *Exec) Input(operand string) device.Matrix { return x.inputs[operand] }

// Notes is what has been learnt of a stored matrix, which never changes.
type Notes struct{ passed sync.Map }

// Screening is a named test of one part of an operand.
type Screening struct {
	Name string
	Part device.Part
}

// Screen runs a test that gives a part of the operand, unless the operand is stored and has passed it before. A solve
// with a stored factor would otherwise read the factor once more to screen it, which adds a quarter to its time.
func (x *Exec) Screen(operand string, which Screening, test func() (device.Part, error)) (device.Part, error) {
	notes := x.notes[operand]
	if notes == nil {
		return test()
	}
	if part, passed := notes.passed.Load(which); passed {
		return part.(device.Part), nil
	}
	part, err := test()
	if err == nil {
		notes.passed.Store(which, part)
	}
	return part, err
}

// Return makes m the plan's output with this index. It may consume m, as ColumnMajor does, and gives the same
// matrix as it will leave the device, which is what to check.
func (x *Exec) Return(output int, m device.Matrix) device.Matrix {
	if !x.wanted[output] {
		return m
	}
	x.results[output] = x.ColumnMajor(m.T())
	return x.results[output].Matrix().T()
}

// HostOutput is the memory of an output that is computed on the host.
func (x *Exec) HostOutput(output int) []byte { return x.host[output] }

// Warn adds a warning to the job.
func (x *Exec) Warn(code, format string, args ...any) {
	x.warnings = append(x.warnings, api.Warning{Code: code, Detail: fmt.Sprintf(format, args...)})
}

// memory is a stream, and the buffers on it that have one owner.
type memory struct {
	device.Stream
	DType array.DType
	held  []device.Buffer
	// members, if not 0, is how many matrices each allocation has.
	members int
}

// New allocates a matrix of the plan's dtype, which lasts until Release or the end of the kernel.
func (m *memory) New(rows, cols int) device.View { return m.NewOf(m.DType, rows, cols) }

// NewOf is New for another dtype.
func (m *memory) NewOf(dtype array.DType, rows, cols int) device.View {
	v := device.NewView(m.Alloc(array.Bytes(dtype, max(1, m.members), rows, cols)), dtype, rows, cols)
	m.held = append(m.held, v.Buffer)
	if m.members > 0 {
		v.BatchStride = rows * cols
	}
	return v
}

// Release frees a matrix before the end of the kernel.
func (m *memory) Release(v device.View) {
	if !m.disown(v.Buffer) {
		panic("a kernel released an operand that it does not consume")
	}
	m.Free(v.Buffer)
}

// disown gives up a buffer, and reports whether it was held.
func (m *memory) disown(buffer device.Buffer) bool {
	i := slices.Index(m.held, buffer)
	if i >= 0 {
		m.held = slices.Delete(m.held, i, i+1)
	}
	return i >= 0
}

func (m *memory) releaseAll() {
	for _, buffer := range m.held {
		m.Free(buffer)
	}
	m.held = nil
}
