package main

// This file has the commands put, get, ls and rm.

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
)

func (a *app) newPut() *cobra.Command {
	command := &cobra.Command{
		Use: "put FILE", Short: "Store a matrix, and print its id", Example: "  linalg put A.mtx --name stiffness",
		Long: "Store a matrix, and print its id. FILE is npy, npz, JSON, CSV or Matrix Market, or - for standard input.",
	}
	flags := addParamFlags(command, keepParams("Stores it under a name, which moves from any other matrix."), csvParams())
	command.RunE = a.withClient(func(ctx context.Context, c *client.Client, words []string) error {
		params, words, err := flags.read(words)
		switch {
		case err != nil:
			return err
		case len(words) != 1:
			return usagef("put takes one file, not %d; a name goes in --name", len(words))
		case params["name"] == "":
			return usagef("--name is empty")
		}
		file, err := a.openFile(ctx, words[0])
		if err != nil {
			return err
		}
		a.inputs.note("", words[0])
		keep(params)
		stored, err := c.Put(ctx, file, params)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(stored.Matrix())
		}
		a.stderr.clearProgress()
		_, err = fmt.Fprintln(a.stdout, stored.ID())
		return err
	})
	return command
}

func (a *app) newGet() *cobra.Command {
	command := &cobra.Command{
		Use: "get NAME|ID", Short: "Download a stored matrix", Example: "  linalg get stiffness -o A.npy",
		Args: cobra.MatchAll(cobra.ExactArgs(1), noneEmpty), ValidArgsFunction: a.completeStored,
	}
	out := addOutputFlags(command, "Writes to `FILE`, in the format of its extension.")
	command.RunE = a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		if named := out.named(); named != nil {
			return usagef("get has no output %s; for a file with = in its name, start with ./", named[0])
		}
		targets, err := a.planTargets(out, nil, false)
		if err != nil {
			return err
		}
		described, err := c.Describe(ctx, storedName(args[0]))
		if err != nil {
			return err
		}
		values, err := c.Get(ctx, described.ID)
		if err != nil {
			return err
		}
		// NumPy gives this name to an npz file's first array.
		arrays := []array.Named{named("arr_0", values)}
		if len(targets) == 0 {
			return a.write(ctx, []target{{path: "-", isStream: true, format: codec.JSON}}, arrays)
		} else if err := a.write(ctx, targets, arrays); err != nil || !a.json {
			return err
		}
		return a.printJSON(described)
	})
	return command
}

// storedName allows the @ that tells a name from a file among an operation's operands.
func storedName(word string) string { return strings.TrimPrefix(word, "@") }

func (a *app) newList() *cobra.Command {
	command := &cobra.Command{
		Use: "ls [NAME|ID...]", Short: "List stored matrices, the newest first", Args: noneEmpty, ValidArgsFunction: a.completeStored,
	}
	a.addTenantFlag(command, "Lists the matrices of `TENANT`, or with '*' of every tenant.")
	command.RunE = a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		return listing[api.Matrix]{
			all: c.Matrices(ctx), one: func(word string) (api.Matrix, error) { return c.Describe(ctx, storedName(word)) },
			heading: []string{"ID", "TENANT", "NAME", "SHAPE", "DTYPE", "SIZE", "IDLE", "KEPT"},
			row: func(m api.Matrix) []string {
				shape, size := array.FormatShape(m.Shape), array.FormatBytes(m.Bytes)
				return []string{m.ID, m.Tenant, m.Name, shape, m.DType.String(), size, age(m.UsedAt).String(), kept(m)}
			},
		}.print(a, args)
	})
	return command
}

func kept(m api.Matrix) string {
	switch {
	case m.State != api.Ready:
		return m.State
	case m.Persisted:
		return "until deleted, on disk"
	case m.ExpiresAt == nil:
		return "until deleted, in memory"
	}
	return "for " + max(0, time.Until(*m.ExpiresAt)).Round(time.Second).String()
}

func (a *app) newRemove() *cobra.Command {
	command := &cobra.Command{
		Use: "rm NAME|ID...", Short: "Delete stored matrices",
		Args: cobra.MatchAll(cobra.MinimumNArgs(1), noneEmpty), ValidArgsFunction: a.completeStored,
	}
	a.addTenantFlag(command, "Deletes matrices that belong to `TENANT`.")
	command.RunE = a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		deleted := []string{}
		err := forEach(args, func(word string) error {
			err := c.Delete(ctx, storedName(word))
			if err == nil {
				deleted = append(deleted, storedName(word))
			}
			return err
		})
		if a.json {
			if err := a.printJSON(map[string]any{"deleted": deleted}); err != nil {
				return err
			}
		}
		return err
	})
	return command
}
