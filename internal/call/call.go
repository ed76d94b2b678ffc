// Package call gathers one request's parameters and operands, checking and admitting each as it arrives.
package call

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/codec"
	"github.com/linalgd/linalgd/internal/launch"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
	"github.com/linalgd/linalgd/internal/store"
)

// ValueLimit is the most bytes that a parameter's value may have.
const ValueLimit = 256

// Call is a request for one operation. It is a codec.Sink.
type Call struct {
	Op op.Op
	op.Args
	// Work and Outputs are set by Complete.
	Work    record.Work
	Outputs []matrix.Named

	ctx    context.Context
	memory *store.Account
	// placeable refuses work that no device could take.
	placeable func(device string, work record.Work) error
	params    []op.Param
}

// New starts a call whose memory comes from an account.
func New(ctx context.Context, operation op.Op, memory *store.Account, placeable func(device string, work record.Work) error) *Call {
	return &Call{
		Op: operation, Args: op.Args{Operands: map[string]matrix.Array{}, Params: map[string]string{}},
		ctx: ctx, memory: memory, placeable: placeable, params: Params(operation),
	}
}

// Params lists an operation's own parameters, then those that every operation takes.
func Params(operation op.Op) []op.Param {
	var formats []string
	for _, f := range codec.Formats() {
		formats = append(formats, string(f))
	}
	return append(slices.Clip(operation.Params),
		op.Param{Name: "device", Want: "auto, cpu, gpu or a name such as gpu0", Valid: func(text string) bool {
			return text == "auto" || launch.ValidName(text)
		}},
		op.Param{Name: "timeout", Want: "a positive number of seconds", Valid: func(text string) bool {
			seconds, err := strconv.ParseFloat(text, 64)
			return err == nil && seconds > 0
		}},
		op.Choice("format", formats...))
}

// Device is the devices that the caller will accept.
func (c *Call) Device() string {
	if device, given := c.Params["device"]; given {
		return device
	}
	return "auto"
}

// Timeout is the job's time limit, if it has one.
func (c *Call) Timeout() (limit time.Duration, given bool) {
	const century = 100 * 365 * 86400
	seconds, err := strconv.ParseFloat(c.Params["timeout"], 64)
	return time.Duration(min(seconds, century) * float64(time.Second)), err == nil
}

// Format is the format that the caller named for the reply, or "".
func (c *Call) Format() codec.Format { return codec.Format(strings.ToLower(c.Params["format"])) }

func (c *Call) param(name string) int {
	return slices.IndexFunc(c.params, func(p op.Param) bool { return p.Name == name })
}

// IsOperand implements codec.Sink.
func (c *Call) IsOperand(name string) (bool, error) {
	if isOperand := slices.Contains(c.Op.Operands, name); isOperand || c.param(name) >= 0 {
		return isOperand, nil
	}
	names := make([]string, len(c.params))
	for i, p := range c.params {
		names[i] = p.Name
	}
	return false, problem.New(problem.BadRequest, "%s is unknown (operands: %s; parameters: %s)",
		problem.Quote(name), strings.Join(c.Op.Operands, ", "), strings.Join(names, ", "))
}

// SetParam implements codec.Sink.
func (c *Call) SetParam(name, text string) error {
	isOperand, err := c.IsOperand(name)
	if err != nil {
		return err
	}
	switch earlier, given := c.Params[name]; {
	case isOperand:
		return problem.New(problem.BadRequest, "%s is an operand, which goes in the body", name).In(name)
	case len(text) > ValueLimit:
		return problem.New(problem.BadRequest, "the value of %s is longer than %d bytes", name, ValueLimit)
	case given && earlier != text:
		return problem.New(problem.BadRequest, "%s is given twice, as %s and %s", name, problem.Quote(earlier), problem.Quote(text))
	}
	if err := c.params[c.param(name)].Check(text); err != nil {
		return err
	}
	c.Params[name] = text
	return nil
}

// Array implements codec.Sink. A bare array is the whole body, so its header completes the call: the job is checked and
// its outputs admitted before a byte of data is read.
func (c *Call) Array(name string, spec matrix.Spec) (matrix.Array, error) {
	operand, err := c.resolve(name)
	if err != nil {
		return matrix.Array{}, err
	}
	c.Operands[operand] = matrix.Array{Spec: spec}
	var extents [][]byte
	if name == "" {
		extents, err = c.complete(spec.Bytes())
	} else {
		extents, err = c.memory.Take(c.ctx, spec.Bytes())
	}
	if err != nil {
		return matrix.Array{}, err
	}
	c.Operands[operand] = matrix.Array{Spec: spec, Data: extents[0]}
	return c.Operands[operand], nil
}

// resolve finds the operand that a name stands for. numpy.savez calls its unnamed arrays arr_0, arr_1 and so on.
func (c *Call) resolve(name string) (string, error) {
	place := slices.Index(c.Op.Operands, name)
	if name == "" {
		place = 0
	} else if number, positional := strings.CutPrefix(name, "arr_"); positional {
		if n, err := strconv.Atoi(number); err == nil {
			place = n
		}
	}
	if place < 0 || place >= len(c.Op.Operands) {
		return "", problem.New(problem.BadRequest, "%s is not an operand (operands: %s)", problem.Quote(name), strings.Join(c.Op.Operands, ", ")).
			WithHint("Name each member of an npz file for its operand, and put parameters in the query.")
	}
	operand := c.Op.Operands[place]
	if c.Has(operand) {
		return "", problem.New(problem.BadRequest, "the operand %s is given twice", operand).In(operand)
	}
	return operand, nil
}

// Expect implements codec.Sink. It reserves twice the body and a little: enough for operands that are no larger than
// they were sent, and for either their text or outputs of their size.
func (c *Call) Expect(bodyBytes int64) error {
	if bodyBytes < 0 {
		return nil
	}
	bodyBytes = min(bodyBytes, matrix.MaxBytes)
	return c.memory.Reserve(c.ctx, 2*bodyBytes+bodyBytes/16+16<<10)
}

// Scratch implements codec.Sink.
func (c *Call) Scratch(bytes int64) ([]byte, error) {
	extents, err := c.memory.Take(c.ctx, bytes)
	if err != nil {
		return nil, err
	}
	return extents[0], nil
}

// Drop implements codec.Sink.
func (c *Call) Drop(scratch []byte) { c.memory.Drop(scratch) }

// Complete checks the call as a whole and admits its outputs, unless a bare array has done so.
func (c *Call) Complete() error {
	defer c.memory.Settle()
	if c.Outputs != nil {
		return nil
	}
	_, err := c.complete()
	return err
}

// complete also takes an extent for each of sizes, in the same claim as the outputs.
func (c *Call) complete(sizes ...int64) ([][]byte, error) {
	plan, err := c.Op.Prepare(c.Args)
	if err != nil {
		return nil, err
	}
	c.Work = record.Work{
		Op: c.Op.Name, DType: plan.DType, Flops: plan.Flops,
		DeviceBytes: plan.DeviceBytes(), ToDeviceBytes: plan.ToDeviceBytes(), ToHostBytes: plan.ToHostBytes(),
	}
	if err := c.placeable(c.Device(), c.Work); err != nil {
		return nil, err
	}
	others := len(sizes)
	for _, spec := range plan.Outputs {
		sizes = append(sizes, spec.Bytes())
	}
	extents, err := c.memory.Take(c.ctx, sizes...)
	if err != nil {
		return nil, err
	}
	for i, spec := range plan.Outputs {
		c.Outputs = append(c.Outputs, matrix.Named{Name: c.Op.Outputs[i], Array: matrix.Array{Spec: spec, Data: extents[others+i]}})
	}
	return extents[:others], nil
}
