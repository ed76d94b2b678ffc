package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array/codec/csv"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// seconds is a duration that may also be written as the API writes it.
type seconds time.Duration

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return errors.New("want seconds, or a time such as 90s, 10m or 2h")
	}
	*s = seconds(duration)
	return nil
}

func (s *seconds) String() string { return time.Duration(*s).String() }
func (*seconds) Type() string     { return "TIME" }

// durationParam is a parameter whose flag takes seconds or a time.
func durationParam(name, doc string) op.Param {
	return op.Param{Name: name, Doc: doc, Type: durationType, Want: "seconds, or a time such as 90s, 10m or 2h",
		Parse: func(text string) (any, bool) {
			var s seconds
			ok := s.Set(text) == nil
			return time.Duration(s), ok
		}}
}

const durationType op.ParamType = "time"

// textParam is a parameter that only the server checks. Its choices are for completion.
func textParam(name, doc string, choices ...string) op.Param {
	p := op.String(name, "", func(string) bool { return true }).WithDoc(doc)
	p.Choices = choices
	return p
}

// csvParams say how to read a CSV file that has two readings.
func csvParams() op.Params {
	header, index := op.Bool("header"), op.Bool("index")
	return op.Params{
		textParam("sep", "CSV: what separates the cells.", slices.Sorted(maps.Values(csv.SeparatorNames()))...),
		textParam("decimal", "CSV: the decimal mark.", "point", "comma"),
		header.WithDoc("CSV: the first row is labels. --header=false says that it is not."),
		index.WithDoc("CSV: the first column is labels. --index=false says that it is not."),
	}
}

// keepParams say how long a stored matrix lasts.
func keepParams(nameDoc string) op.Params {
	return op.Params{
		textParam("name", nameDoc),
		op.Bool("persist").WithDoc("Keeps it on the server's disk, until it is deleted."),
		durationParam("ttl", "Keeps it this long after its last use. The default is an hour, or no limit with --name or --persist."),
	}
}

// keep gives a matrix that would otherwise end with this process the server's usual life.
func keep(args client.Args) {
	if args["name"] == nil && args["persist"] != true && args["ttl"] == nil {
		args["ttl"] = time.Hour
	}
}

// paramFlags are a command's flags that stand for the API's parameters.
type paramFlags struct {
	command *cobra.Command
	params  op.Params
}

// addParamFlags adds a flag for each parameter. Of two with one name, the first counts.
func addParamFlags(command *cobra.Command, params ...op.Params) paramFlags {
	f, flags := paramFlags{command: command}, command.Flags()
	flags.SortFlags = false
	for _, p := range slices.Concat(params...) {
		if flags.Lookup(p.Name) != nil {
			continue
		}
		f.params = append(f.params, p)
		doc := plain(p.Doc)
		if p.Required {
			doc += " (required)"
		}
		if p.Type == op.BoolType {
			flags.Bool(p.Name, p.Default == true, doc)
			continue
		}
		value := &textValue{kind: strings.ToUpper(string(p.Type))}
		if p.Default != nil {
			value.text = fmt.Sprint(p.PlainDefault())
		}
		if p.Type == op.StringType && p.Choices != nil && len(strings.Join(p.Choices, "|")) <= 24 {
			value.kind = strings.Join(p.Choices, "|")
		} else if p.Choices != nil {
			doc += " Choices: " + strings.Join(p.Choices, ", ") + "."
		}
		flags.Var(value, p.Name, doc)
		_ = command.RegisterFlagCompletionFunc(p.Name, cobra.FixedCompletions(p.Choices, cobra.ShellCompDirectiveNoFileComp))
	}
	return f
}

// textValue is a flag that is kept as it was typed, and shows its kind in the help.
type textValue struct{ kind, text string }

func (v *textValue) Set(text string) error { v.text = text; return nil }
func (v *textValue) String() string        { return v.text }
func (v *textValue) Type() string          { return v.kind }

// plain drops Markdown's marks. To pflag, a word in backticks would be the name of the flag's value.
func plain(markdown string) string { return strings.ReplaceAll(markdown, "`", "") }

// read gives the parameters of a command line, and its other arguments. A parameter is a flag, or NAME=VALUE as the server's hints
// write it. That is also how one of CSV's is given for one operand: a.header=true.
func (f paramFlags) read(words []string) (args client.Args, rest []string, err error) {
	args, texts := client.Args{}, map[string]string{}
	for _, p := range f.params {
		if flag := f.command.Flags().Lookup(p.Name); flag.Changed {
			texts[p.Name] = flag.Value.String()
		}
	}
	for _, word := range words {
		name, text, isNamed := splitNamed(word)
		_, isParam := f.params.Find(name)
		if _, isCSV := csvParams().Find(name[strings.LastIndexByte(name, '.')+1:]); !isNamed || !isParam && !isCSV {
			rest = append(rest, word)
		} else if _, given := texts[name]; given {
			return nil, nil, usagef("%s is given twice", name)
		} else {
			texts[name] = text
		}
	}
	for name, text := range texts {
		args[name] = text
		// A scalar such as shift may also be a file or a stored matrix.
		if p, found := f.params.Find(name); found && p.Type != op.ComplexType {
			value, err := p.Value(text)
			if err != nil {
				return nil, nil, usageError{err}
			} else if p.Type == op.BoolType || p.Type == durationType {
				args[name] = value
			}
		}
	}
	return args, rest, nil
}
