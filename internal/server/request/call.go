package request

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// Call is a request for one operation, such as POST /v1/gesv. The codec fills it from the body, as a codec.Sink.
type Call struct {
	Job
	Op op.Op

	// unnamed has the operands that the query has not given. Arrays that come without a name are taken as these, in order.
	unnamed []string
	// scalars has the text of the numbers that the call has named, as an expression's operands.
	scalars map[string]string
}

// Operation is an operation with all the parameters of its calls, listed once.
type Operation struct {
	op.Op
	callParams op.Params
}

// NewOperation prepares an operation for any number of calls.
func NewOperation(operation op.Op) Operation { return Operation{operation, Params(operation)} }

// New starts a call whose memory comes from an account.
func New(ctx context.Context, server Server, memory *storage.Account, operation Operation) *Call {
	c := &Call{Job: newJob(ctx, server, memory, operation.callParams), Op: operation.Op, unnamed: operation.OperandNames()}
	c.own, c.scalars = operation.Params, map[string]string{}
	return c
}

// Stores reports whether the outputs are to stay on the server.
func (c *Call) Stores() bool { return c.values.Bool("store") }

// OutputNames are the outputs that the caller wants.
func (c *Call) OutputNames() []string {
	if c.values.Has("outputs") {
		return op.ListOf[string](c.values, "outputs")
	}
	return c.Op.DefaultOutputs()
}

// Role implements codec.Sink.
func (c *Call) Role(name string) (codec.Role, error) {
	_, isParam := c.known.Find(name)
	_, csvOperand, isCSV := findCSVParam(name)
	switch {
	case c.Op.TakesResident(name):
		return codec.OperandOrScalar, nil
	case isParam || isCSV && c.takesOperand(csvOperand):
		return codec.Param, nil
	case c.takesOperand(name) && c.Op.Named != nil && c.Op.Named.Scalars:
		return codec.OperandOrScalar, nil
	case c.takesOperand(name):
		return codec.Operand, nil
	}
	return 0, problem.New(problem.BadRequest, "%s is unknown (operands: %s; parameters: %s)",
		problem.Quote(name), c.describeOperands(), strings.Join(c.known.Names(), ", "))
}

// SetParam implements codec.Sink. In the query, an operand's name goes with the id or the name of a stored matrix.
func (c *Call) SetParam(name, text string) error {
	role, err := c.Role(name)
	switch isID := ids.IsMatrix(text); {
	case err != nil:
		return err
	case role == codec.Param, !isID && c.Op.TakesResident(name):
		return c.Settings.SetParam(name, text)
	case !isID && role == codec.OperandOrScalar:
		return c.setScalar(name, text)
	case !isID:
		return problem.New(problem.BadRequest, "%s is an operand, so in the query it must be the id or the name of a stored matrix, not %s",
			name, problem.Quote(text)).
			In(name).WithHint("Values go in the body.")
	}
	c.unnamed = slices.DeleteFunc(c.unnamed, func(operand string) bool { return operand == name })
	return c.Stored(name, text)
}

// Stored implements codec.Sink: it takes an operand that is the id of a stored matrix.
func (c *Call) Stored(name, id string) error {
	operand, err := c.resolve(name)
	if err == nil {
		c.Inputs[operand] = plan.Input{ID: id}
	}
	return err
}

// ReadFile is Settings.ReadFile, with the file's name turned into its operand's.
func (c *Call) ReadFile(src codec.Source, name string, sink codec.Sink) (codec.Format, error) {
	// A name that is no operand's is refused later, by Array.
	operand, _ := c.resolve(name)
	return c.Settings.ReadFile(src, operand, sink)
}

// Array implements codec.Sink: it allocates an operand. One without a name is the whole body, so its header completes the
// call. The job is then checked, and all its memory taken, before a byte of data is read.
func (c *Call) Array(name string, spec array.Spec) (array.Array, error) {
	operand, err := c.resolve(name)
	if err != nil {
		return array.Array{}, err
	}
	if name != "" {
		return c.allocateInput(operand, spec)
	}
	c.Inputs[operand] = plan.Input{Array: array.Array{Spec: spec}}
	extents, err := c.compileAndAdmit(spec.Bytes())
	if err != nil {
		return array.Array{}, err
	}
	c.Inputs[operand] = plan.Input{Array: array.Array{Spec: spec, Data: extents[0]}}
	return c.Inputs[operand].Array, nil
}

// resolve finds the operand that a name stands for. numpy.savez calls its unnamed arrays arr_0, arr_1 and so on.
func (c *Call) resolve(name string) (string, error) {
	operand := name
	if number, positional := strings.CutPrefix(name, "arr_"); positional {
		if n, err := strconv.Atoi(number); err == nil && n >= 0 && n < len(c.unnamed) {
			operand = c.unnamed[n]
		}
	} else if name == "" && c.Op.Named != nil && len(c.Op.Operands) == 0 {
		operand = bareBodyName
	} else if name == "" && len(c.Op.Operands) == 0 {
		return "", problem.New(problem.BadRequest, "the body has an array, but this operation takes none")
	} else if name == "" && len(c.unnamed) == 0 {
		return "", problem.New(problem.BadRequest, "the body has an array, but the query has given every operand")
	} else if name == "" {
		operand = c.unnamed[0]
	}
	if !c.takesOperand(operand) {
		return "", problem.New(problem.BadRequest, "%s is not an operand (operands: %s)", problem.Quote(name), c.describeOperands()).
			WithHint("Name each member of an npz file for its operand, and put parameters in the query.")
	}
	if _, given := c.Inputs[operand]; given {
		return "", problem.New(problem.BadRequest, "the operand %s is given twice", operand).In(operand)
	}
	return operand, withinNameLimit("operands", len(c.Inputs))
}

// Complete checks the call as a whole, and takes memory for its outputs unless Array has. Call it once the body has been read.
func (c *Call) Complete() error {
	defer c.memory.ReleaseReserved()
	if c.Outputs == nil {
		if _, err := c.compileAndAdmit(); err != nil {
			return err
		}
	}
	return c.compiled.Validate(c.Inputs)
}

// compileAndAdmit checks the call as a plan of one step. It allocates the outputs and a buffer of each size, and returns the buffers.
func (c *Call) compileAndAdmit(sizes ...int64) ([][]byte, error) {
	params := maps.Clone(c.scalars)
	for _, p := range c.Op.StepParams() {
		if text, given := c.given[p.Name]; given {
			params[p.Name] = text
		}
	}
	c.Definition = plan.Single(c.Op.Name, c.Inputs, params, c.OutputNames())
	c.Definition.Stores = c.Stores()
	retention, err := c.Retention()
	if err != nil {
		return nil, err
	}
	if !c.Stores() {
		return c.admit(c.OutputNames(), nil, sizes...)
	}
	return c.admit(c.OutputNames(), &retention, sizes...)
}
