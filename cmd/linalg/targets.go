package main

// This file decides where results go, and in which formats.

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/linalgd/linalgd/internal/array/codec"
)

// outputFlags are -o and --format.
type outputFlags struct {
	words  []string
	format string
}

func addOutputFlags(command *cobra.Command, doc string) *outputFlags {
	f := &outputFlags{}
	command.Flags().SortFlags = false
	command.Flags().StringArrayVarP(&f.words, "output", "o", nil, doc)
	choices := strings.Join(formatNames(), ", ")
	command.Flags().StringVar(&f.format, "format", "", "The `FORMAT` to write, whatever the extension: "+choices+".")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formatNames(), cobra.ShellCompDirectiveNoFileComp))
	return f
}

func formatNames() (names []string) {
	for _, format := range codec.Formats() {
		names = append(names, string(format))
	}
	return names
}

// splitOutput splits NAME=FILE. Unlike splitNamed it does not look at the disk, so a command means the same when it is run again.
func splitOutput(word string) (output, path string) {
	if parts := outputPattern.FindStringSubmatch(word); parts != nil {
		return parts[1], parts[2]
	}
	return "", word
}

var outputPattern = regexp.MustCompile(`(?s)^([a-z_]+)=(.*)$`)

// named lists the outputs that have files of their own.
func (f *outputFlags) named() (outputs []string) {
	for _, word := range f.words {
		if output, _ := splitOutput(word); output != "" && !slices.Contains(outputs, output) {
			outputs = append(outputs, output)
		}
	}
	return outputs
}

// target is somewhere that results go.
type target struct {
	// output is "" for all of them.
	output string
	// path is "-" for standard output. A stream is written where it is, and any other file is replaced in one step.
	path     string
	isStream bool
	// format is "" for text in whichever form fits the results.
	format  codec.Format
	gzipped bool
}

func (t target) isStdout() bool { return t.path == "-" }

// planTargets checks that the outputs with these names can be written as the flags say. Without -o they go to standard output, unless
// they are stored or that has the JSON reply.
func (a *app) planTargets(f *outputFlags, outputs []string, stores bool) (targets []target, _ error) {
	words := f.words
	if len(words) == 0 && (f.format != "" || !stores && !a.json) {
		words = []string{"-"}
	}
	for _, word := range words {
		t, err := a.newTarget(word, strings.ToLower(f.format))
		switch {
		case err != nil:
			return nil, err
		case t.isStdout() && a.json:
			return nil, usagef("--json takes standard output, so the result needs a file: give -o FILE")
		case slices.ContainsFunc(targets, func(other target) bool { return other.path == t.path && t.path != os.DevNull }):
			return nil, usagef("two outputs cannot both go to %s", t.path)
		case t.output == "" && len(outputs) > 1 && t.format != "" && !t.format.HoldsSeveral():
			return nil, tooMany(t, outputs)
		}
		targets = append(targets, t)
	}
	for _, output := range outputs {
		hasTarget := func(t target) bool { return t.output == "" || t.output == output }
		if !stores && len(targets) > 0 && !slices.ContainsFunc(targets, hasTarget) {
			return nil, usagef("the output %s has nowhere to go: add -o %[1]s=FILE", output)
		}
	}
	return targets, nil
}

func tooMany(t target, outputs []string) error {
	return usagef("%s holds one array, but the outputs are %s. Write npz or json, or give -o %s=FILE for each one that you want",
		t.format, strings.Join(outputs, ", "), outputs[0])
}

func (a *app) newTarget(word, format string) (t target, err error) {
	output, typed := splitOutput(word)
	if typed == "" {
		return t, usagef("-o needs a file's name")
	}
	t.output = output
	if t.path, t.isStream, err = a.locate(typed); err != nil {
		return t, fmt.Errorf("%s cannot be written: %w", typed, cause(err))
	}
	name, gzipped := strings.CutSuffix(strings.ToLower(typed), ".gz")
	extension := strings.TrimPrefix(filepath.Ext(name), ".")
	t.format, t.gzipped = codec.Format(cmp.Or(format, extension)), gzipped
	switch known := slices.Contains(codec.Formats(), t.format); {
	case !known && format != "":
		return t, usagef("--format must be one of %s, not %q", strings.Join(formatNames(), ", "), format)
	case !known && !t.isStream:
		return t, usagef("the name %s shows no format. End it in .%s, or give --format", typed, strings.Join(formatNames(), ", ."))
	case !known:
		t.format = ""
	}
	if (t.gzipped || t.format == codec.NPY || t.format == codec.NPZ) && a.isTerminal(t) {
		return t, usagef("binary data would garble the terminal: give -o FILE, or redirect the output")
	}
	return t, nil
}

var descriptorPattern = regexp.MustCompile(`^/(dev/stderr|dev/fd/\d+|proc/self/fd/\d+)$`)

// locate finds the file that a path leads to, and checks that it can be written.
func (a *app) locate(path string) (_ string, isStream bool, _ error) {
	info, err := os.Stat(path)
	stdout, _ := a.stdout.Stat()
	switch {
	case path == "-", path == "/dev/stdout", err == nil && path != os.DevNull && os.SameFile(info, stdout):
		return "-", true, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", false, err
	case err == nil && info.IsDir(), strings.HasSuffix(path, "/"):
		return "", false, errors.New("it is a folder")
	case err == nil:
		// A rename would replace even a file that its owner has made read-only.
		if err := unix.Access(path, unix.W_OK); err != nil || !info.Mode().IsRegular() || descriptorPattern.MatchString(path) {
			return path, true, err
		}
	}
	// A link stays a link, even if what it leads to does not exist yet. Stat has ruled out a loop.
	for {
		folder, name := filepath.Split(path)
		if folder, err = filepath.EvalSymlinks(cmp.Or(folder, ".")); err != nil {
			return "", false, err
		}
		link, notLink := os.Readlink(filepath.Join(folder, name))
		if notLink != nil {
			path, err = filepath.Abs(filepath.Join(folder, name))
			return path, false, cmp.Or(err, unix.Access(folder, unix.W_OK))
		}
		if path = link; !filepath.IsAbs(link) {
			path = folder + "/" + link
		}
	}
}

func (a *app) isTerminal(t target) bool {
	if t.isStdout() {
		return isTerminal(a.stdout)
	}
	// Opening a pipe would wait for its reader.
	if info, err := os.Stat(t.path); err != nil || info.Mode()&fs.ModeCharDevice == 0 {
		return false
	}
	device, err := os.OpenFile(t.path, os.O_WRONLY|unix.O_NOCTTY, 0)
	if err != nil {
		return false
	}
	defer device.Close()
	return isTerminal(device)
}

// cause drops the operation and the path from an error, for a message that names the file as it was typed.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
