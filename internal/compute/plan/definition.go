package plan

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// MaxSteps bounds the steps of a plan, and its inputs and outputs too.
const MaxSteps = 1024

// Definition is a plan as its caller wrote it. The server sends it to the worker as JSON.
type Definition struct {
	Steps   []Step   `json:"steps"`
	Outputs []string `json:"outputs"`
	// Stores is set if the outputs become stored matrices.
	Stores bool `json:"stores,omitempty"`
	// Fetch names the stored outputs whose values come in the reply.
	Fetch []string `json:"fetch,omitempty"`
	// Donate names the stored inputs whose copies on the device the job may overwrite.
	Donate []string `json:"donate,omitempty"`

	// Staged is set by the server for a job that no device can hold, and that CanBeStaged. Its outputs are never packed.
	Staged bool `json:"staged,omitempty"`

	// The pool sets the rest. With a Budget, the plan runs in tiles that take no more device memory than that, and this
	// device makes only its Share of the output, or of one Stage.
	Budget int64        `json:"budget,omitempty"`
	Share  op.Partition `json:"share,omitzero"`
	Stage  int          `json:"stage,omitempty"`
	// Emulation's memory is beyond the plan's peak, or a part of its Budget.
	Emulation op.Emulation `json:"emulation,omitzero"`
}

// Step is one operation. In and Out give the name of the value that goes with each operand and output.
type Step struct {
	Op     string            `json:"op"`
	In     map[string]string `json:"in"`
	Out    map[string]string `json:"out"`
	Params map[string]string `json:"params,omitempty"`
}

// Single defines the plan for one call, whose inputs have the names of its operands.
func Single(operation string, inputs map[string]Input, params map[string]string, outputs []string) Definition {
	step := Step{Op: operation, In: map[string]string{}, Out: map[string]string{}, Params: params}
	for name := range inputs {
		step.In[name] = name
	}
	definition := Definition{Steps: []Step{step}}
	for _, name := range outputs {
		// An output needs a name of its own, since gemm has both an operand and an output called c.
		step.Out[name] = "new " + name
		definition.Outputs = append(definition.Outputs, step.Out[name])
	}
	return definition
}

// CheckName refuses what cannot be the name of a value.
func CheckName(name string) error {
	const maxBytes = 64
	if name == "" || len(name) > maxBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return problem.New(problem.BadRequest, "%s cannot be a name: a name is printable text of 1 to %d bytes",
			problem.Quote(name), maxBytes)
	}
	return nil
}

// Input is an array that a plan starts from. ID is set if it is a stored matrix, and Triangle if Data has only that triangle.
// Data is nil for a matrix that is only in the device's cache.
type Input struct {
	array.Array
	ID       string
	Triangle array.Triangle
	// Donated has the plan take the stored matrix's copy from the cache. See donation.go.
	Donated bool
}

// Packing is how the input lies in host memory.
func (in Input) Packing() array.Packing { return array.Packing{Spec: in.Spec, Triangle: in.Triangle} }
