package main

// This file has the commands jobs and cancel.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
)

func (a *app) newJobs() *cobra.Command {
	command := &cobra.Command{
		Use: "jobs [ID...]", Short: "List jobs, the newest first", Example: "  linalg jobs --state running,queued",
		Args: noneEmpty, ValidArgsFunction: a.completeJob,
	}
	states := []string{api.Queued, api.Running, api.Succeeded, api.Failed, api.Cancelled}
	wanted := command.Flags().StringSlice("state", nil, "Lists only those in these `STATES`: "+strings.Join(states, ", ")+".")
	_ = command.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp))
	limit := command.Flags().Uint("limit", 0, "Lists at most `N`. 0 is all, and is the default unless the list goes to a terminal.")
	a.addTenantFlag(command, "Lists the jobs of `TENANT`, or with '*' of every tenant.")
	command.RunE = a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		if !command.Flags().Changed("limit") && !a.json && isTerminal(a.stdout) {
			*limit = 30
		}
		return listing[api.Job]{
			all: c.Jobs(ctx, *wanted...), one: func(id string) (api.Job, error) { return c.Job(ctx, id) }, limit: int(*limit),
			heading: []string{"ID", "TENANT", "STATE", "OPS", "DEVICE", "AGE", "DETAIL"},
			row: func(job api.Job) []string {
				return []string{job.ID, job.Tenant, job.State, opsOf(job), job.Device, age(job.CreatedAt).String(), detailOf(job)}
			},
		}.print(a, args)
	})
	return command
}

// opsOf names the first few of a job's distinct operations.
func opsOf(job api.Job) string {
	ops := job.Ops
	for _, step := range job.Steps {
		if !slices.Contains(ops, step.Op) {
			ops = append(ops, step.Op)
		}
	}
	if len(ops) == 0 && job.Error != nil {
		return job.Error.Op
	} else if len(ops) > 3 {
		return strings.Join(ops[:3], ",") + ",..."
	}
	return strings.Join(ops, ",")
}

func detailOf(job api.Job) string {
	switch p := job.Progress; {
	case p != nil:
		return fmt.Sprintf("%.0f%%, step %d of %d (%s)", 100*p.Fraction, p.Step+1, p.Steps, p.Op)
	case job.State == api.Failed && job.Error != nil:
		return string(job.Error.Code)
	case job.State == api.Succeeded:
		return fmt.Sprintf("%.1f ms on the device", job.Timing.Compute)
	}
	return ""
}

func (a *app) newCancel() *cobra.Command {
	command := &cobra.Command{
		Use: "cancel ID...", Short: "Cancel jobs", Args: cobra.MatchAll(cobra.MinimumNArgs(1), noneEmpty), ValidArgsFunction: a.completeJob,
	}
	a.addTenantFlag(command, "Cancels jobs that belong to `TENANT`.")
	command.RunE = a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		jobs := []api.Job{}
		err := forEach(args, func(id string) error {
			job, err := c.Cancel(ctx, id)
			if err != nil {
				return err
			}
			if jobs = append(jobs, job); job.State != api.Cancelled {
				return fmt.Errorf("the job %s had already %s", id, job.State)
			}
			return nil
		})
		if a.json {
			if err := a.printJSON(jobs); err != nil {
				return err
			}
		}
		return err
	})
	return command
}
