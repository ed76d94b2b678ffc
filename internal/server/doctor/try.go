package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/jobs"
	"github.com/linalgd/linalgd/kernels/all"
)

// tryAll runs cases on a device until one fails, and returns the worst scaled residual.
func tryAll(ctx context.Context, runner *jobs.Runner, device string, cases []reference.Case) (worst float64, err error) {
	for _, c := range cases {
		residual, err := try(ctx, runner, device, c)
		if err != nil {
			return 0, err
		}
		worst = max(worst, residual)
	}
	return worst, nil
}

// try runs one case as a job, and checks its outputs against the reference.
func try(ctx context.Context, runner *jobs.Runner, device string, c reference.Case) (residual float64, wrong error) {
	operation, err := all.Ops().Find(c.Op)
	if err != nil {
		return 0, err
	}
	var call *request.Call
	verify := func(job *api.Job, named []array.Named) {
		outputs := make([]array.Array, len(named))
		for i := range named {
			outputs[i] = named[i].Array
		}
		for i, m := range call.StoredOutputs {
			if wrong = m.AwaitWritten(ctx); wrong != nil {
				return
			}
			outputs[i].Data = slices.Concat(slices.Collect(m.Unpacked(m.Data, 0, m.Bytes()))...)
			// Remove fails only for a matrix that is on disk.
			_ = m.Remove()
		}
		if residual, wrong = c.Verify(outputs, job.Steps[0]); wrong == nil && job.Attempts > 1 {
			wrong = fmt.Errorf("%s succeeded only in attempt %d, after a failed check or a lost worker", c.Op, job.Attempts)
		}
	}
	if err := runner.Do(ctx, &tenant.Tenant{Name: "doctor"}, request.NewOperation(operation), func(r *request.Call) error {
		call = r
		return load(r, device, c)
	}, verify); err != nil {
		return 0, err
	}
	return residual, wrong
}

// load fills in a call with a test case's parameters and operands, as an HTTP request's query and body would.
func load(call *request.Call, device string, c reference.Case) error {
	c.Call.Params["device"], c.Call.Params["store"] = device, fmt.Sprint(c.Stored)
	for name, text := range c.Call.Params {
		if err := call.SetParam(name, text); err != nil {
			return err
		}
	}
	for name, a := range c.Call.Operands {
		shared, err := call.Array(name, a.Spec)
		if err != nil {
			return err
		}
		copy(shared.Data, a.Data)
	}
	err := call.Complete()
	if c.Tiled {
		// Force tiling, which the server would choose only for a product of about a gigabyte.
		call.Work.PrefersTiles, call.Work.PeakBytes = true, call.Work.MinTiledBytes
	}
	return err
}
