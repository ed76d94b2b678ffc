package client

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// attempt is one try at a call of several requests, and what that has made on the server.
type attempt struct {
	// matrices are deleted when it ends.
	matrices []string
	// job is cancelled if it fails.
	job string
	// jobLost is set if the job ended through no fault or wish of the caller's.
	jobLost bool
	// mayHaveStrays is set if it was cancelled, and may have started a job whose reply it never read.
	mayHaveStrays bool
}

// transact runs a call of several requests, and deletes what that leaves behind. If the server loses any of it, as it loses an
// unfinished upload in a restart, the call starts again.
func (c *Client) transact(ctx context.Context, call func(*attempt) error) error {
	return c.retry(ctx, func() (again bool, err error) {
		var a attempt
		meterOf(ctx).reset()
		err = call(&a)
		if err != nil && a.job != "" {
			c.tidy(ctx, &request{method: http.MethodDelete, path: jobPath(a.job)})
		}
		if a.mayHaveStrays {
			a.matrices = append(a.matrices, c.cancelStrays(ctx)...)
		}
		c.discard(ctx, a.matrices)
		refusal, ok := errors.AsType[*Error](err)
		if !ok || refusal.Code != problem.Gone && refusal.Code != problem.NotFound {
			return a.jobLost, err
		}
		// Only the detail says what is missing. If that is the caller's own matrix, starting again cannot help.
		isMissing := func(id string) bool { return id != "" && strings.Contains(refusal.Detail, id) }
		return isMissing(a.job) || slices.ContainsFunc(a.matrices, isMissing), err
	})
}

// tidy makes one brief try at a request that cleans up, even if ctx has ended. What it misses expires by itself.
func (c *Client) tidy(ctx context.Context, r *request) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_ = c.exchange(ctx, r)
}

// cancelStrays cancels the call's jobs, and returns their outputs. Hanging up on a job does as much, unless its reply was already on the
// way or a proxy does not pass the hang-up on. An output that has taken a name is left out, since the name cannot go back to the matrix
// that had it.
func (c *Client) cancelStrays(ctx context.Context) (outputs []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	jobs, _ := c.cancelTagged(ctx, false)
	for _, job := range jobs {
		for _, m := range job.Outputs {
			if m.Name == "" {
				outputs = append(outputs, m.ID)
			}
		}
	}
	return outputs
}

// cancelTagged cancels the jobs that have the call's tag, and returns how each ended. It tries once.
func (c *Client) cancelTagged(ctx context.Context, needsEveryReplica bool) (jobs []api.Job, err error) {
	var found api.Page[api.Job]
	query := map[string]string{"tag": meterOf(ctx).tag}
	if err := c.exchange(ctx, &request{method: http.MethodGet, path: "/v1/jobs", query: query, read: readJSON(&found)}); err != nil {
		return nil, err
	}
	for _, listed := range found.Items {
		var job api.Job
		if err := c.exchange(ctx, &request{method: http.MethodDelete, path: jobPath(listed.ID), read: readJSON(&job)}); err != nil {
			return jobs, err
		}
		jobs = append(jobs, job)
	}
	if needsEveryReplica && len(found.Unavailable) > 0 {
		err = newError(problem.Unavailable, "the job may have run on %s, which does not answer", found.Unavailable[0])
	}
	return jobs, err
}

// discard deletes matrices that no caller knows of.
func (c *Client) discard(ctx context.Context, ids []string) {
	if len(ids) > 0 {
		c.tidy(ctx, &request{method: http.MethodDelete, path: "/v1/matrices", body: jsonBody(api.Deletion{IDs: ids})})
	}
}
