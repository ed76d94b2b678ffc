package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// numpyNames are what NumPy and SciPy call some operations, so that typing one suggests the command.
var numpyNames = map[string][]string{
	"gesv": {"solve"}, "potrf": {"cholesky", "cho_factor"}, "potrs": {"cho_solve"}, "getrf": {"lu", "lu_factor", "det", "slogdet"},
	"getrs": {"lu_solve"}, "trsm": {"solve_triangular"}, "eigh": {"eigvalsh"}, "eig": {"eigvals"},
}

// newOperation makes the command of an operation, from its declaration.
func (a *app) newOperation(o op.Op) *cobra.Command {
	command := &cobra.Command{
		Use: o.Name + usageOfOperands(o), Short: o.Summary, Long: describe(o), GroupID: operationGroup,
		Example: fmt.Sprintf("  echo '%s' | linalg %s -", o.Example, o.Name), ValidArgsFunction: a.completeOperand,
		SuggestFor: numpyNames[o.Name],
	}
	out := addOutputFlags(command, "Writes to `FILE`, in the format of its extension. NAME=FILE is for one output, and may be repeated.")
	flags := addParamFlags(command, o.StepParams(), op.Params{
		op.List(op.Choice("outputs", o.OutputNames()...)).WithDoc("The outputs to give, with commas between."),
		op.Bool("store").WithDoc("Keeps the outputs on the server, and prints their ids. --name, --persist and --ttl imply it."),
	}, keepParams("Stores it under a name, which moves from any other matrix. Several outputs take a list."), op.Params{
		textParam("device", "Where to run: cpu, gpu, or a name such as gpu0."),
		durationParam("timeout", "Fails the job if it takes longer, queueing included."),
	}, csvParams())
	command.RunE = a.withClient(func(ctx context.Context, c *client.Client, words []string) error {
		args, words, err := flags.read(words)
		if err != nil {
			return err
		}
		stores := args["store"] == true || args["persist"] == true || args["name"] != nil || args["ttl"] != nil
		delete(args, "store")
		names, err := chooseOutputs(o, args, out.named())
		if err != nil {
			return err
		}
		// Whatever is wrong with the destinations is found before the work is done.
		targets, err := a.planTargets(out, names, stores)
		if err == nil {
			err = a.addOperands(ctx, c, o, words, args)
		}
		if err != nil {
			return err
		} else if stores {
			return a.store(ctx, c, o, args, targets)
		}
		result, err := c.Call(ctx, o.Name, args)
		if err != nil {
			return err
		}
		return a.deliver(ctx, targets, result.Job, inOrder(o, args, result.Outputs), result.Outputs)
	})
	return command
}

// chooseOutputs gives the outputs that a call will have. Naming one in -o asks for it.
func chooseOutputs(o op.Op, args client.Args, named []string) ([]string, error) {
	names := o.DefaultOutputs()
	if list, given := args["outputs"].(string); given {
		names = strings.Split(strings.ToLower(list), ",")
	} else if len(named) > 0 {
		names, args["outputs"] = named, strings.Join(named, ",")
	}
	for _, name := range named {
		if !slices.Contains(o.OutputNames(), name) {
			return nil, usagef("%s has no output %s; its outputs are %s. For a file with = in its name, start with ./",
				o.Name, name, strings.Join(o.OutputNames(), ", "))
		} else if !slices.Contains(names, name) {
			return nil, usagef("-o has the output %s, but --outputs does not", name)
		}
	}
	if list, given := args["name"].(string); given {
		if each := strings.Split(list, ","); len(each) != len(names) || slices.Contains(each, "") {
			return nil, usagef("--name needs a name for each of the outputs %s, but is %q. To store fewer, add --outputs",
				strings.Join(names, ","), list)
		}
	}
	return names, nil
}

// inOrder names a result's outputs as they were asked for, or else as they are declared. A JSON file may have asked for others.
func inOrder[T any](o op.Op, args client.Args, outputs map[string]T) []string {
	asked, _ := args["outputs"].(string)
	order := slices.Concat(strings.Split(strings.ToLower(asked), ","), o.OutputNames())
	return slices.SortedFunc(maps.Keys(outputs), func(x, y string) int { return slices.Index(order, x) - slices.Index(order, y) })
}

// store runs an operation whose outputs stay on the server, and downloads them too if there are targets.
func (a *app) store(ctx context.Context, c *client.Client, o op.Op, args client.Args, targets []target) error {
	keep(args)
	result, err := c.Store(ctx, o.Name, args)
	if err != nil {
		return err
	}
	a.stderr.clearProgress()
	names, arrays := inOrder(o, args, result.Outputs), map[string]client.Array{}
	for _, name := range names {
		if a.json {
			continue
		} else if slices.ContainsFunc(targets, target.isStdout) {
			a.stderr.println(result.Outputs[name].ID())
		} else if _, err := fmt.Fprintln(a.stdout, result.Outputs[name].ID()); err != nil {
			return err
		}
	}
	for _, name := range names {
		if slices.ContainsFunc(targets, func(t target) bool { return t.output == "" || t.output == name }) {
			if arrays[name], err = result.Outputs[name].Get(ctx); err != nil {
				return err
			}
		}
	}
	err = a.deliver(ctx, targets, result.Job, names, arrays)
	if _, isUsage := errors.AsType[usageError](err); isUsage {
		// The status of a command that is not valid would say that nothing has changed.
		return errors.New("the result is stored on the server, but not written: " + err.Error())
	}
	return err
}

func usageOfOperands(o op.Op) (usage string) {
	for _, operand := range o.Operands {
		if operand.Optional {
			usage += " [" + strings.ToUpper(operand.Name) + "]"
		} else {
			usage += " " + strings.ToUpper(operand.Name)
		}
	}
	if o.Named != nil {
		usage += " [NAME=OPERAND...]"
	}
	return usage
}

// describe is the text of an operation's help.
func describe(o op.Op) string {
	text := &strings.Builder{}
	fmt.Fprintf(text, "%s.\n\n%s\n", o.Summary, wrap(o.Doc, ""))
	item := func(name, doc string) { fmt.Fprintf(text, "  %-10s %s\n", name, wrap(doc, strings.Repeat(" ", 13))) }
	if o.Signature != "" {
		fmt.Fprintf(text, "\nShapes, after any batch axes: %s\n", o.Signature)
	}
	if len(o.Operands) > 0 || o.Named != nil {
		text.WriteString("\nOperands, each a file, - for standard input, or a stored name or id:\n")
	}
	for _, operand := range o.Operands {
		item(operand.Name, operand.Doc)
	}
	if o.Named != nil && len(o.Operands) == 0 {
		item("NAME", o.Named.Doc+" Without NAME=, they are a, b, c and so on.")
	} else if o.Named != nil {
		item("NAME", o.Named.Doc)
	}
	text.WriteString("\nOutputs:\n")
	for _, output := range o.Outputs {
		if output.IsDefault() {
			item(output.Name, output.Doc)
		} else {
			item(output.Name, "On request. "+output.Doc)
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// wrap breaks Markdown into plain lines. Each but the first starts with indent.
func wrap(markdown, indent string) string {
	const width = 100
	var lines []string
	for word := range strings.FieldsSeq(plain(markdown)) {
		if last := len(lines) - 1; last >= 0 && len(indent)+len([]rune(lines[last]+word)) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n"+indent)
}
