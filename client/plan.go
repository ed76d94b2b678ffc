package client

import (
	"context"
	"crypto/rand"
	"net/http"
	"runtime"
	"slices"
	"sync"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// Plan is several operations that run as one job, with their values kept on the device in between. Each value has a name, which is
// assigned once.
type Plan struct {
	// Inputs has operands, as described at Args.
	Inputs Args
	Steps  []Step
	// Outputs names the values that are wanted.
	Outputs []string
}

// Step is one operation of a plan. In and Out map its operands and outputs to the names of the plan's values.
type Step struct {
	Op      string
	In, Out map[string]string
	Params  Args
}

type wireStep struct {
	Op     string            `json:"op"`
	In     map[string]string `json:"in,omitempty"`
	Out    map[string]string `json:"out,omitempty"`
	Params map[string]string `json:"params,omitempty"`
}

// job is a plan that is ready to be sent.
type job struct {
	inputs  arguments
	steps   []wireStep
	outputs []string
	// params are those of the job as a whole.
	params        map[string]string
	failsWhenFull bool
}

// Run runs a plan and downloads its outputs. params may be nil, or have device, timeout or verify.
func (c *Client) Run(ctx context.Context, plan Plan, params Args) (result Result[Array], err error) {
	defer runtime.KeepAlive(plan.Inputs)
	ctx, stop := c.watch(ctx)
	defer stop()
	j, err := c.newJob(plan, params)
	if err != nil {
		return result, err
	}
	for _, name := range []string{"store", "name", "persist", "wait"} {
		if _, given := params[name]; given {
			return result, newError(problem.BadRequest, "Run downloads the outputs and keeps nothing, so it takes no %s; use Submit", name)
		}
	}
	if err := c.transact(ctx, func(a *attempt) (err error) {
		result, err = c.run(ctx, a, j)
		return err
	}); err != nil {
		return Result[Array]{}, err
	}
	c.warn(result.Job.Warnings)
	return result, nil
}

// Submit starts a plan that goes on whatever becomes of this process, and returns its job for [Client.Wait]. The outputs become stored
// matrices. params may also have name (one for each output), persist and ttl.
func (c *Client) Submit(ctx context.Context, plan Plan, params Args) (accepted api.Job, err error) {
	defer runtime.KeepAlive(plan.Inputs)
	ctx, stop := c.watch(ctx)
	defer stop()
	j, err := c.newJob(plan, params)
	if err != nil {
		return accepted, err
	}
	err = c.transact(ctx, func(a *attempt) (err error) {
		if accepted, err = c.submit(ctx, a, j); err == nil && ctx.Err() != nil {
			a.job, a.mayHaveStrays = "", true
			return ctx.Err()
		}
		return err
	})
	return accepted, err
}

func (c *Client) newJob(plan Plan, params Args) (j job, err error) {
	j.outputs = plan.Outputs
	if j.inputs, err = parseArgs(plan.Inputs, nil); err != nil {
		return j, err
	}
	for name, idOrName := range j.inputs.params {
		if _, isText := plan.Inputs[name].(string); !isText {
			return j, newError(problem.BadRequest, "%s: a %T is not an operand; see client.Args", name, plan.Inputs[name])
		}
		j.inputs.stored[name] = api.Matrix{ID: idOrName}
	}
	for _, step := range plan.Steps {
		own, err := parseParams(step.Params)
		if err != nil {
			return j, err
		}
		j.steps = append(j.steps, wireStep{step.Op, step.In, step.Out, own})
	}
	j.params, err = parseParams(params)
	j.params = c.withDevice(j.params)
	return j, err
}

// submit uploads a plan's large inputs, and starts it.
func (c *Client) submit(ctx context.Context, a *attempt, j job) (accepted api.Job, err error) {
	in, err := c.stage(ctx, a, j.inputs, j.params["device"], j.failsWhenFull)
	if err != nil {
		return accepted, err
	}
	stored := map[string]map[string]string{}
	for name, m := range in.stored {
		stored[name] = map[string]string{"id": m.ID}
	}
	m := meterOf(ctx)
	r := &request{
		method: http.MethodPost, path: "/v1/jobs", query: j.params, header: m.jobHeader(), read: readJSON(&accepted),
		body:            jsonBody(map[string]any{"inputs": stored, "steps": j.steps, "outputs": j.outputs}),
		createsMatrices: true, failsWhenFull: j.failsWhenFull,
	}
	// With a key, a request that is sent again cannot start a second job.
	r.header["Idempotency-Key"] = rand.Text()
	if parts := in.inline(); parts["plan"] != nil {
		return accepted, newError(problem.BadRequest, "an input cannot be named plan")
	} else if len(parts) > 0 {
		parts["plan"] = r.body
		r.body, r.header["Content-Type"] = newForm(parts)
		r.carriesArrays = true
		m.toSend.Add(r.body.size())
	}
	err = c.do(ctx, r)
	a.job, a.mayHaveStrays = accepted.ID, err != nil && ctx.Err() != nil
	return accepted, err
}

// run submits a plan, and downloads its outputs while it waits for the job to end.
func (c *Client) run(ctx context.Context, a *attempt, j job) (Result[Array], error) {
	j.params = without(j.params)
	j.params["cancel_on_disconnect"] = "true"
	accepted, err := c.submit(ctx, a, j)
	if err != nil {
		return Result[Array]{}, err
	}
	outputs := accepted.Pending
	if outputs == nil {
		outputs = accepted.Outputs
	}
	// The job holds its inputs, so the staged ones can be deleted now, and their memory is free as soon as it ends.
	staged := a.matrices
	a.matrices = nil
	for _, m := range outputs {
		a.matrices = append(a.matrices, m.ID)
	}
	var (
		result      Result[Array]
		downloadErr error
		meanwhile   sync.WaitGroup
	)
	downloading, stopDownload := context.WithCancel(ctx)
	defer stopDownload()
	meanwhile.Go(func() { c.discard(ctx, staged) })
	meanwhile.Go(func() { result.Outputs, downloadErr = c.download(downloading, outputs) })

	ended, reconnected, err := c.await(ctx, accepted)
	if err == nil {
		err = jobError(ended)
		// The server cancels such a job when the connection that waits for it breaks.
		hungUp := reconnected && ended.State == api.Cancelled && ended.Error == nil
		a.jobLost = c.isTransient(err) && (!j.failsWhenFull || !isFull(err)) || hungUp
	}
	if err != nil {
		stopDownload()
	}
	meanwhile.Wait()
	if err == nil {
		err = downloadErr
	}
	// The outputs are about to be deleted.
	result.Job, result.Job.Outputs = ended, nil
	return result, err
}

// await waits for a job to end. reconnected is set if a request had to be sent again.
func (c *Client) await(ctx context.Context, job api.Job) (_ api.Job, reconnected bool, err error) {
	path := jobPath(job.ID)
	for err == nil && !slices.Contains([]string{api.Succeeded, api.Failed, api.Cancelled}, job.State) {
		job = api.Job{}
		r := &request{method: http.MethodGet, path: path, query: map[string]string{"wait": maxWait}, read: readJSON(&job)}
		err = c.do(ctx, r)
		reconnected = reconnected || r.lostReply
	}
	return job, reconnected, err
}

// jobError is why a job that has ended did not succeed, or nil.
func jobError(job api.Job) error {
	switch {
	case job.State == api.Succeeded:
		return nil
	case job.Error != nil:
		return &Error{Problem: *job.Error}
	}
	failure := newError(problem.Cancelled, "the job was cancelled")
	failure.Job = job.ID
	return failure
}
