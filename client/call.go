package client

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// Result is a job that has succeeded: its record, with timing and warnings, and its outputs by name. T is [Array] or [*Handle].
type Result[T any] struct {
	Job     api.Job
	Outputs map[string]T
}

// call is one use of an operation.
type call struct {
	arguments
	// op has only a Name if this release does not declare it.
	op op.Op
	// outputs is empty if only the server knows them.
	outputs []string
}

// Call runs any operation, such as "svd", and downloads its outputs. Besides the operation's own, args may have the parameters that
// every one takes, such as outputs, device and timeout.
func (c *Client) Call(ctx context.Context, operation string, args Args) (Result[Array], error) {
	defer runtime.KeepAlive(args)
	ctx, stop := c.watch(ctx)
	defer stop()
	var result Result[Array]
	k, err := c.newCall(operation, args)
	if err != nil {
		return result, err
	}
	inOneRequest := func(a *attempt, stages bool) (err error) {
		result, err = c.callForArrays(ctx, a, k, stages)
		return err
	}
	err = c.transactOrFallBack(ctx, k, inOneRequest, func(a *attempt) (err error) {
		if k.outputBytes() < largeBytes {
			return inOneRequest(a, true)
		}
		// As a plan, its download can begin as soon as the first bytes leave the device.
		result, err = c.callAsPlan(ctx, a, k)
		return err
	})
	if err != nil {
		return Result[Array]{}, err
	}
	c.warn(result.Job.Warnings)
	return result, nil
}

// Store is Call, but leaves the outputs on the server. args may also have name (one for each output), persist and ttl. With any of
// those, the outputs outlast their handles.
func (c *Client) Store(ctx context.Context, operation string, args Args) (Result[*Handle], error) {
	defer runtime.KeepAlive(args)
	ctx, stop := c.watch(ctx)
	defer stop()
	k, err := c.newCall(operation, args)
	if err != nil {
		return Result[*Handle]{}, err
	}
	k.params["store"] = "true"
	life := c.setLifetime(k.params)
	var job api.Job
	inOneRequest := func(a *attempt, stages bool) error {
		return c.post(ctx, a, k, stages, &request{read: readJSON(&job), findEffect: func() (found bool, err error) {
			// Running twice could be wrong, and not only wasteful: the first run may have moved an operand's name to its result.
			jobs, err := c.cancelTagged(ctx, k.params["name"] != "")
			if i := slices.IndexFunc(jobs, func(j api.Job) bool { return j.State == api.Succeeded && len(j.Outputs) > 0 }); i >= 0 {
				job = jobs[i]
				return true, nil
			}
			return false, err
		}})
	}
	if err := c.transactOrFallBack(ctx, k, inOneRequest, func(a *attempt) error { return inOneRequest(a, true) }); err != nil {
		return Result[*Handle]{}, err
	}
	c.warn(job.Warnings)
	return Result[*Handle]{job, c.adopt(ctx, life, job.Outputs)}, nil
}

// transactOrFallBack runs a call the fast way, which stores its large arrays. If there is no room for them, it sends everything in one
// request. That is slower, but holds no memory while it waits, so callers cannot starve each other.
func (c *Client) transactOrFallBack(ctx context.Context, k call, inOneRequest func(*attempt, bool) error, fast func(*attempt) error) error {
	if k.outputBytes() >= largeBytes || slices.ContainsFunc(slices.Collect(maps.Values(k.arrays)), layout.isLarge) {
		if err := c.transact(ctx, fast); !isFull(err) {
			return err
		}
	}
	return c.transact(ctx, func(a *attempt) error { return inOneRequest(a, false) })
}

func (c *Client) newCall(operation string, args Args) (k call, err error) {
	k.op, _ = c.ops.Find(operation)
	k.op.Name, k.outputs = operation, k.op.DefaultOutputs()
	if k.arguments, err = parseArgs(args, k.op.Params); err != nil {
		return k, err
	}
	for _, name := range []string{"store", "format"} {
		if _, given := args[name]; given {
			return k, newError(problem.BadRequest, "the client sets the parameter %s: Call gives arrays, and Store gives handles", name)
		}
	}
	k.params = c.withDevice(k.params)
	if names, given := k.params["outputs"]; given {
		k.outputs = strings.Split(strings.ToLower(names), ",")
	}
	if _, given := k.files[""]; given {
		k.outputs = nil
	}
	// Only in a request's body does the server take whole numbers of float64 as indices.
	if k.op.Named == nil || !k.op.Named.Indices {
		k.findLargeNPY()
	}
	k.keepTriangles(args)
	return k, nil
}

// keepTriangles leaves out the half of a large operand that the operation does not read.
func (k call) keepTriangles(args Args) {
	halved := slices.DeleteFunc(slices.Clone(k.op.Operands), func(o op.Operand) bool { return !o.Triangular || args[o.Name] == nil })
	// These take Hermitian matrices, and either triangle of a SymDense says it all.
	if _, given := k.params["uplo"]; !given && slices.Contains([]string{"potrf", "posv", "eigh"}, k.op.Name) && len(halved) > 0 &&
		!slices.ContainsFunc(halved, func(o op.Operand) bool { return !k.arrays[o.Name].symmetric }) {
		k.params["uplo"] = string(array.Lower)
	}
	uplo := array.Triangle(k.params["uplo"])
	for _, o := range halved {
		if l, ok := k.arrays[o.Name]; ok && l.isLarge() && (uplo == array.Lower || uplo == array.Upper) {
			k.arrays[o.Name] = l.half(uplo)
		}
	}
}

// stepParams are those that belong to the operation, and not to its job.
func (k call) stepParams() map[string]string {
	return without(k.params, "outputs", "device", "timeout")
}

// outputBytes is 0 if the declaration cannot tell, as for a file or an invalid call. The server then says what is wrong.
func (k call) outputBytes() (bytes int64) {
	if k.op.Outputs == nil || len(k.files) > 0 || k.params["store"] != "" {
		return 0
	}
	specs := map[string]array.Spec{}
	for name, l := range k.arrays {
		specs[name] = l.Spec
	}
	for name, m := range k.stored {
		specs[name] = specOf(m)
	}
	step, err := k.op.Bind(specs, k.stepParams(), k.outputs)
	if err != nil {
		return 0
	}
	for _, output := range step.Outputs {
		bytes += output.Spec.Bytes()
	}
	return bytes
}

// callAsPlan runs a call as a plan of one step.
func (c *Client) callAsPlan(ctx context.Context, a *attempt, k call) (Result[Array], error) {
	// An output needs a name of its own, since gemm has both an operand and an output called c.
	const prefix = "new "
	step := wireStep{Op: k.op.Name, In: map[string]string{}, Out: map[string]string{}, Params: k.stepParams()}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(k.arrays)), slices.Collect(maps.Keys(k.stored))) {
		step.In[name] = name
	}
	p := job{inputs: k.arguments, failsWhenFull: true}
	for _, name := range k.outputs {
		step.Out[name] = prefix + name
		p.outputs = append(p.outputs, prefix+name)
	}
	p.steps, p.params = []wireStep{step}, without(k.params, append(slices.Collect(maps.Keys(step.Params)), "outputs")...)
	result, err := c.run(ctx, a, p)
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Detail = strings.TrimPrefix(failure.Detail, "step 0, ")
	}
	outputs := map[string]Array{}
	for name, output := range result.Outputs {
		outputs[strings.TrimPrefix(name, prefix)] = output
	}
	result.Outputs = outputs
	return result, err
}

func (c *Client) callForArrays(ctx context.Context, a *attempt, k call, stages bool) (result Result[Array], err error) {
	// npy is read straight into its array, but has no name.
	name, format := "", codec.NPZ
	if len(k.outputs) == 1 {
		name, format = k.outputs[0], codec.NPY
	}
	k.params = without(k.params)
	k.params["format"] = string(format)
	err = c.post(ctx, a, k, stages, &request{read: func(reply *http.Response) (err error) {
		if json.Unmarshal([]byte(reply.Header.Get("Linalgd-Job")), &result.Job) != nil {
			return errors.New("the reply has no job in the header Linalgd-Job; a proxy may have dropped it")
		}
		meterOf(ctx).toReceive.Store(max(0, reply.ContentLength))
		result.Outputs, err = decodeArrays(reply.Body, name, reply.ContentLength)
		return err
	}})
	if err == nil && result.Job.Truncated {
		// The header had no room for the warnings.
		if whole, err := c.Job(ctx, result.Job.ID); err == nil {
			result.Job = whole
		}
	}
	return result, err
}

// post sends POST /v1/{op}, after uploading the large arrays if stages is set. The others go in its body. r says only how
// to read the reply, and post fills in the rest.
func (c *Client) post(ctx context.Context, a *attempt, k call, stages bool, r *request) (err error) {
	if stages {
		if k.arguments, err = c.stage(ctx, a, k.arguments, k.params["device"], true); err != nil {
			return err
		}
	}
	m := meterOf(ctx)
	r.method, r.path, r.query, r.header = http.MethodPost, "/v1/"+url.PathEscape(k.op.Name), without(k.params), m.jobHeader()
	r.carriesArrays, r.failsWhenFull = true, stages
	for name, matrix := range k.stored {
		r.query[name] = matrix.ID
	}
	if parts := k.inline(); len(parts) == 1 && parts[""] != nil {
		r.body = parts[""]
	} else if len(parts) > 0 {
		r.body, r.header["Content-Type"] = newForm(parts)
	}
	m.toSend.Add(r.body.size())
	err = c.do(ctx, r)
	a.mayHaveStrays = err != nil && ctx.Err() != nil
	return err
}
