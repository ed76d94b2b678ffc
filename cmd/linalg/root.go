package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/kernels/all"
)

const overview = `linalg computes on a linalgd server: the one at $LINALGD_URL, or else localhost:8080.
It sends $LINALGD_TOKEN, if that is set.

Exit status:
  0    success, perhaps with warnings
  1    the data is at fault: a singular matrix, an unreadable file, an unknown name
  2    the command is not valid
  3    the token is missing, wrong or not allowed
  4    the server is unreachable or busy, or the quota is used up
  5    the server has a fault
  130  Ctrl-C, which cancels the job`

const rootExamples = `  linalg gesv A.mtx b.csv -o x.npy
  linalg put A.mtx --name stiffness
  linalg eigh stiffness --outputs w`

// The groups of commands in the help.
const operationGroup, serverGroup = "operations", "server"

// app is one run of the program.
type app struct {
	stdin, stdout *os.File
	stderr        *console

	url, tenant string
	json, quiet bool
	patience    seconds

	// started is set once the command line has been accepted, so an error before that is one of usage.
	started bool
	inputs  inputs
}

// run runs a command line, and returns the exit status.
func run(ctx context.Context, args []string, stdin, stdout, stderr *os.File) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: newConsole(stderr), patience: seconds(3 * time.Minute)}
	defer a.inputs.close()
	root := a.newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	a.stderr.clearProgress()
	switch {
	case err == nil:
		return exitOK
	case ctx.Err() != nil:
		return exitInterrupted
	case !a.started:
		err = usageError{err}
	}
	return a.report(command, err)
}

func (a *app) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use: "linalg", Short: "Linear algebra on a linalgd server", Long: overview, Example: rootExamples, Version: version.Number,
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("linalg {{.Version}}\n")
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 110 "))
	// Parameters may also be spelt as the API spells them.
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	flags := root.PersistentFlags()
	flags.StringVar(&a.url, "url", "", "The server's `URL`, in place of $LINALGD_URL.")
	flags.BoolVar(&a.json, "json", false, "Prints replies and errors as the API's JSON.")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "Shows no progress and no warnings.")
	flags.Var(&a.patience, "patience", "How long to wait for a server that is busy or restarting.")

	root.AddGroup(&cobra.Group{ID: serverGroup, Title: "Stored matrices and jobs:"}, &cobra.Group{ID: operationGroup, Title: "Operations:"})
	root.AddCommand(a.newPut(), a.newGet(), a.newList(), a.newRemove(), a.newJobs(), a.newCancel(), a.newStatus())
	for _, command := range root.Commands() {
		command.GroupID = serverGroup
	}
	for _, operation := range all.Ops() {
		root.AddCommand(a.newOperation(operation))
	}
	return root
}

// action is the work of a command.
type action func(ctx context.Context, c *client.Client, args []string) error

// withClient runs an action with a client, and with progress if anyone is watching.
func (a *app) withClient(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.connect(time.Duration(a.patience))
		if err != nil {
			return err
		}
		// What this cannot free expires by itself.
		defer c.Close()
		a.started = true
		ctx := command.Context()
		if a.stderr.showsProgress && !a.quiet {
			ctx = client.WithProgress(ctx, a.stderr.progress)
		}
		return do(ctx, c, args)
	}
}

func (a *app) connect(patience time.Duration) (*client.Client, error) {
	if patience == 0 {
		patience = -1
	}
	c, err := client.New(client.Config{URL: a.url, Patience: patience, Warn: a.warn})
	if err != nil {
		return nil, err
	}
	return c.Tenant(a.tenant), nil
}
