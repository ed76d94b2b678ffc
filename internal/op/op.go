// Package op says what an operation is, and runs one on a stream. The kernels fill the interface; the server uses it
// to check and price a job, and the worker to compute it.
package op

import (
	"strings"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
)

// Op is one operation of the API.
type Op struct {
	Name string
	// Operands are in the order of the API. The first Required of them must be given.
	Operands []string
	Required int
	Params   []Param
	Outputs  []string
	// Plan checks shapes and prices the work, on the host alone. Call it through Prepare.
	Plan func(Args) (*Plan, error)
}

// Plan is an operation bound to its shapes and parameters.
type Plan struct {
	// DType is the type that the work is done in.
	DType matrix.DType
	// Reads names the operands that go to the device.
	Reads []string
	// Outputs describes Op.Outputs, one for one. They are in C order.
	Outputs []matrix.Spec
	Flops   float64
	// Scratch is the most device memory that Run holds at once, beyond the operands.
	Scratch int64
	// Run queues the work and hands each output to Exec.Return.
	Run func(*Exec) error

	args Args
}

// Prepare checks a call and plans it.
func (o Op) Prepare(args Args) (*Plan, error) {
	for _, name := range o.Operands[:o.Required] {
		if !args.Has(name) {
			return nil, problem.New(problem.BadRequest, "the operand %s is missing", name).In(name).
				WithHint("Send the operands (%s) by name, in a JSON object, an npz file or a form.", strings.Join(o.Operands[:o.Required], ", "))
		}
	}
	for _, name := range o.Operands {
		if spec := args.Operands[name].Spec; len(spec.Shape) > 2 {
			return nil, args.Mismatch(name, "has %d axes, but an operand is a matrix or a vector", len(spec.Shape)).
				WithHint("Send one matrix a request.")
		}
	}
	plan, err := o.Plan(args)
	if err != nil {
		return nil, err
	}
	plan.args = args
	return plan, nil
}

// ToDeviceBytes is the size of the operands that are copied to the device.
func (p *Plan) ToDeviceBytes() (total int64) {
	for _, name := range p.Reads {
		total += p.args.Operands[name].Bytes()
	}
	return total
}

// ToHostBytes is the size of the outputs.
func (p *Plan) ToHostBytes() (total int64) {
	for _, spec := range p.Outputs {
		total += spec.Bytes()
	}
	return total
}

// DeviceBytes is the most device memory that the job holds at once.
func (p *Plan) DeviceBytes() int64 {
	total := p.ToDeviceBytes() + p.Scratch
	for _, name := range p.Reads {
		if a := p.args.Operands[name]; a.DType != p.DType {
			total += matrix.Bytes(p.DType, a.Shape...)
		}
	}
	return total
}

// Flops scales a count of real operations to dtype: a complex multiply-add is four real ones.
func Flops(dtype matrix.DType, count float64) float64 {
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
