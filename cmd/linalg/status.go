package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

func (a *app) newStatus() *cobra.Command {
	command := &cobra.Command{
		Use: "status", Short: "Show the server's devices, and what you hold", Args: cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Long: "Show the server's devices, and what you hold. An admin sees every tenant.\n" +
			"It fails if a replica is silent, or none is ready.",
	}
	a.addTenantFlag(command, "Shows only this `TENANT`.")
	command.RunE = a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
		// The status has every tenant for an admin, so the choice among them is made here.
		c = c.Tenant("")
		status, err := c.Status(ctx)
		if err == nil {
			err = keepTenant(&status, a.tenant)
		}
		if err != nil {
			return err
		}
		if a.json {
			err = a.printJSON(status)
		} else {
			err = a.printStatus(ctx, c, status)
		}
		return cmp.Or(err, checkReady(status))
	})
	return command
}

func refuse(code problem.Code, format string, args ...any) error {
	return &client.Error{Problem: *problem.New(code, format, args...)}
}

func keepTenant(status *api.ClusterStatus, name string) error {
	if name != "" && name != status.Tenant && !status.Admin {
		return refuse(problem.Forbidden, "only a token with role=admin sees other tenants")
	} else if name == "" || name == "*" || !status.Admin {
		return nil
	}
	status.Tenants = slices.DeleteFunc(status.Tenants, func(t api.TenantSummary) bool { return t.Name != name })
	if len(status.Tenants) == 0 {
		return refuse(problem.NotFound, "there is no tenant %s", problem.Quote(name))
	}
	return nil
}

func checkReady(status api.ClusterStatus) error {
	if len(status.Unavailable) > 0 {
		return refuse(problem.Unavailable, "%s did not answer", strings.Join(status.Unavailable, ", "))
	} else if !slices.ContainsFunc(status.Nodes, func(node api.Status) bool { return node.State == api.Ready }) {
		return refuse(problem.Unavailable, "the server is not ready for jobs")
	}
	return nil
}

func (a *app) printStatus(ctx context.Context, c *client.Client, status api.ClusterStatus) error {
	var devices [][]string
	for _, node := range status.Nodes {
		for _, d := range node.Devices {
			devices = append(devices, []string{
				node.Node, node.Version, node.State, d.Name, d.State, d.Model, fmt.Sprintf("%d of %d", d.BusyStreams, d.Streams),
				strconv.Itoa(d.Queued), array.FormatBytes(d.MemoryUsed) + " of " + array.FormatBytes(d.MemoryLimit), d.LastError,
			})
		}
	}
	heading := []string{"REPLICA", "VERSION", "SERVER", "DEVICE", "STATE", "MODEL", "RUNNING", "QUEUED", "MEMORY", "LAST ERROR"}
	if err := a.printTable(heading, devices); err != nil {
		return err
	}
	var tenants [][]string
	for _, t := range status.Tenants {
		row := []string{t.Name, count(t.Matrices), array.FormatBytes(t.Bytes), array.FormatBytes(t.IdleBytes), count(t.Jobs), ""}
		tenants = append(tenants, row)
	}
	if !status.Admin {
		info, err := c.Info(ctx)
		if err != nil {
			return err
		}
		own, where := info.Tenant, ""
		if len(status.Nodes) > 1 {
			where = "counts only the replica that answered"
		}
		tenants = [][]string{{own.Name, usage(own.Matrices, count), usage(own.Bytes, array.FormatBytes), "", usage(own.Jobs, count), where}}
	}
	fmt.Fprintln(a.stdout)
	return a.printTable([]string{"TENANT", "MATRICES", "SIZE", "IDLE SIZE", "JOBS", "NOTE"}, tenants)
}

func count(n int64) string { return strconv.FormatInt(n, 10) }

func usage(u api.Usage, format func(int64) string) string {
	if u.Quota == 0 {
		return format(u.Used)
	}
	return format(u.Used) + " of " + format(u.Quota)
}
