package client

// This file has the requests that list, describe, cancel and delete. With Client.Tenant, an admin makes them for another tenant.

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

func matrixPath(idOrName string) string { return "/v1/matrices/" + url.PathEscape(idOrName) }

func jobPath(id string) string { return "/v1/jobs/" + url.PathEscape(id) }

// Info gives the server's operations and limits, and the caller's quotas.
func (c *Client) Info(ctx context.Context) (api.Info, error) {
	return fetch[api.Info](ctx, c, http.MethodGet, "/v1/info", nil)
}

// Status gives each replica's devices. An admin also gets what each tenant holds.
func (c *Client) Status(ctx context.Context) (api.ClusterStatus, error) {
	return fetch[api.ClusterStatus](ctx, c, http.MethodGet, "/v1/status", nil)
}

// Describe describes a stored matrix, without renewing it.
func (c *Client) Describe(ctx context.Context, idOrName string) (api.Matrix, error) {
	return fetch[api.Matrix](ctx, c, http.MethodGet, matrixPath(idOrName), nil)
}

// Delete deletes a stored matrix, even if it is named or persisted, or if others have handles of it.
func (c *Client) Delete(ctx context.Context, idOrName string) error {
	r := &request{method: http.MethodDelete, path: matrixPath(idOrName)}
	err := c.do(ctx, r)
	if errors.Is(err, ErrNotFound) && r.lostReply {
		return nil
	}
	return err
}

// Matrices lists the stored matrices, the newest first. If a replica does not answer, the others' are followed by ErrUnavailable.
func (c *Client) Matrices(ctx context.Context) iter.Seq2[api.Matrix, error] {
	return list[api.Matrix](ctx, c, "/v1/matrices", nil)
}

// Jobs lists jobs as Matrices lists matrices: all of them, or those in some states, such as api.Running.
func (c *Client) Jobs(ctx context.Context, states ...string) iter.Seq2[api.Job, error] {
	query := map[string]string{}
	if len(states) > 0 {
		query["state"] = strings.Join(states, ",")
	}
	return list[api.Job](ctx, c, "/v1/jobs", query)
}

// Job describes a job as it is now.
func (c *Client) Job(ctx context.Context, id string) (api.Job, error) {
	return fetch[api.Job](ctx, c, http.MethodGet, jobPath(id), nil)
}

// Wait waits for a job to end, and gives an [Error] unless it succeeded. Open or Get then reach its outputs by their ids. The end of
// ctx ends only the wait.
func (c *Client) Wait(ctx context.Context, id string) (api.Job, error) {
	job, _, err := c.await(ctx, api.Job{ID: id})
	if err != nil {
		return job, err
	}
	c.warn(job.Warnings)
	return job, jobError(job)
}

// Cancel cancels a job, and describes it. If it had already ended, its state says how.
func (c *Client) Cancel(ctx context.Context, id string) (api.Job, error) {
	return fetch[api.Job](ctx, c, http.MethodDelete, jobPath(id), nil)
}

func list[T any](ctx context.Context, c *Client, path string, filter map[string]string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		var incomplete error
		query := without(filter)
		query["limit"] = "1000"
		for {
			page, err := fetch[api.Page[T]](ctx, c, http.MethodGet, path, query)
			if err != nil {
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if len(page.Unavailable) > 0 {
				silent := strings.Join(page.Unavailable, ", ")
				incomplete = newError(problem.Unavailable, "the list is incomplete: %s did not answer", silent)
			}
			if page.Next == nil {
				break
			}
			query["cursor"] = *page.Next
		}
		if incomplete != nil {
			yield(none, incomplete)
		}
	}
}
