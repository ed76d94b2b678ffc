package request

import (
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// This file declares the parameters that are about a request and not about its arithmetic: where it runs, how long its
// results are kept, and the format of the reply.

// Device is the parameter that says where work may go.
func Device() op.Param {
	isValid := func(text string) bool { return text == "auto" || process.ValidName(text) }
	return op.String("device", "auto, cpu, gpu or a name such as gpu0", isValid)
}

// TTL is the parameter that says how long a matrix lasts after its last use.
func TTL() op.Param { return positiveSeconds("ttl") }

// RetentionParams lists the parameters that say how long a matrix is kept. soft_ttl keeps it past its ttl, until its memory is
// needed, and persist keeps it on disk, with no ttl. name has a name for each matrix that the request stores, with commas between.
func RetentionParams() op.Params {
	areNames := func(text string) bool {
		return !slices.ContainsFunc(strings.Split(text, ","), func(name string) bool { return name != "" && !ids.IsName(name) })
	}
	name := op.String("name", ids.NameRule, areNames)
	name.MaxBytes = 16 << 10
	return op.Params{TTL(), op.Bool("soft_ttl"), op.Bool("persist"), name}
}

// Near is the parameter that puts a new matrix on the replica that holds another id.
func Near() op.Param {
	isID := func(text string) bool { return ids.IsMatrix(text) || strings.HasPrefix(text, ids.JobPrefix) }
	return op.String("near", "the id of a stored matrix or of a job, or a name", isID)
}

// Wait is the parameter that says how long a reply may wait for a job or an upload to end.
func Wait() op.Param {
	return op.Number("wait", "a number of seconds", func(seconds float64) bool { return seconds >= 0 })
}

// Format is the parameter that names a reply's format: npy, JSON and so on, or any that the argument more adds.
func Format(more ...string) op.Param {
	var formats []string
	for _, f := range codec.Formats() {
		formats = append(formats, string(f))
	}
	return op.Choice("format", append(formats, more...)...)
}

func positiveSeconds(name string) op.Param {
	return op.Number(name, "a positive number of seconds", func(seconds float64) bool { return seconds > 0 })
}

// jobParams lists the parameters that both a call and a plan take.
var jobParams = slices.Concat(op.Params{op.Bool("store")}, RetentionParams(), op.Params{Device(), positiveSeconds("timeout")})

// callParams lists those that every call takes. These tables are built once, since building them would slow a small call.
var callParams = slices.Concat(jobParams, op.Params{Format()}, csvParams)

// planParams lists those of a plan as a whole.
var planParams = slices.Concat(jobParams, op.Params{op.Verify(), Wait(), op.Bool("cancel_on_disconnect")}, csvParams)

// Params lists an operation's own parameters, then those that every call takes. The parameter index of an operation such as view
// hides that of CSV files, which can still be given for one operand, as a.index.
func Params(operation op.Op) op.Params {
	outputs := op.List(op.Choice("outputs", operation.OutputNames()...))
	params := slices.Concat(operation.StepParams(), op.Params{outputs}, callParams)
	own := len(operation.Params)
	common := slices.DeleteFunc(params[own:], func(p op.Param) bool {
		_, hidden := operation.Params.Find(p.Name)
		return hidden
	})
	return params[:own+len(common)]
}

// UploadParams lists the parameters of a request that stores its body.
func UploadParams() op.Params {
	return slices.Concat(RetentionParams(), op.Params{Near()}, csvParams)
}
