// Package op says what an operation is, and runs one on a stream. The kernels fill the interface; the server uses it
// to check and price a job, and the worker to compute it.
package op

import (
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// Op is one operation of the API. A kernel is planned for one matrix: Step takes it through a batch.
type Op struct {
	Name string
	// Operands are in the order of the API. The first Required of them must be given.
	Operands []string
	Required int
	Params   []Param
	// Defaults has the parameters whose default here is not their usual one.
	Defaults map[string]string
	// Outputs are what a call gives unless it names others, and Findings the single numbers that it may name too.
	Outputs, Findings []string
	// Stacked, if set, reports whether the first axis of a 2-D or 1-D operand counts the members of a batch.
	Stacked func(args Args, operand string) bool
	// Plan checks shapes and prices the work, on the host alone. It sees no values. Call it through Prepare.
	Plan func(Args) (*Plan, error)
}

// Plan is an operation bound to its shapes and parameters.
type Plan struct {
	// DType is the type that the work is done in.
	DType array.DType
	// Reads names the operands that go to the device. Run may overwrite or release only those in Consumes: the others
	// may be a stored matrix's own copy.
	Reads, Consumes []string
	// Inspects names the operands whose values Run reads on the host.
	Inspects []string
	// Outputs describes Op.Outputs, one for one. They are in C order, and those of int32 are made on the host.
	Outputs []array.Spec
	// Triangle is set if the first output is zero outside it.
	Triangle array.Triangle
	Flops    float64
	// Scratch is the most device memory that Run holds at once, beyond the operands.
	Scratch int64
	// Vet, if set, refuses the values of the inspected operands before the job is queued.
	Vet func(Args) error
	// Run queues the work and hands each output to Exec.Return.
	Run func(*Exec) error
	// Together, if set, is how the members of a batch run.
	Together *Together
	// Streamed, if set, does the same work on a device that cannot hold it.
	Streamed *Streamed
}

// Offers lists every output that a call may name.
func (o Op) Offers() []string { return slices.Concat(o.Outputs, o.Findings) }

// StepParams lists the operation's own parameters, and those that every step takes.
func (o Op) StepParams() Params {
	return append(slices.Clip(o.Params), Choice(onError, "fail", "continue"), Verify())
}

// Flops scales a count of real operations to dtype: a complex multiply-add is four real ones.
func Flops(dtype array.DType, count float64) float64 {
	if dtype.IsComplex() {
		return 4 * count
	}
	return count
}

// Set is a list of operations.
type Set []Op

// Find returns the operation with a name.
func (s Set) Find(name string) (Op, error) {
	names := make([]string, len(s))
	for i, o := range s {
		if o.Name == name {
			return o, nil
		}
		names[i] = o.Name
	}
	return Op{}, problem.New(problem.NotFound, "there is no operation %s; the operations are %s",
		problem.Quote(name), strings.Join(names, ", "))
}
