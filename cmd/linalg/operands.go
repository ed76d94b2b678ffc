package main

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// addOperands adds a command line's operands to args. One without NAME= is the next that has not been given.
func (a *app) addOperands(ctx context.Context, c *client.Client, o op.Op, words []string, args client.Args) error {
	given := map[string]bool{}
	for _, word := range words {
		if name, _, isNamed := splitNamed(word); isNamed && given[name] {
			return usagef("the operand %s is given twice", name)
		} else if isNamed && !slices.Contains(o.OperandNames(), name) && !o.TakesName(name) {
			return usagef("%s has no operand or parameter %s", o.Name, name)
		} else if isNamed {
			given[name] = true
		}
	}
	for _, p := range o.Params {
		if text, ok := args[p.Name].(string); ok && o.TakesResident(p.Name) && !isNumber(text) {
			words = append(words, p.Name+"="+text)
		}
	}
	// order has the operands as they were typed, and files those that are in files.
	var order, files []string
	var unnamedFile string
	for _, word := range words {
		name, text, isNamed := splitNamed(word)
		if isNamed && o.Named != nil && o.Named.Scalars && isNumber(text) {
			args[name] = text
			continue
		}
		if !isNamed {
			name = nextOperand(o, given)
		}
		value, err := a.operand(ctx, c, text)
		if err != nil {
			return err
		}
		if file, isFile := value.(client.File); isFile && name == "" && len(words) == 1 && mayBeJSON(file) {
			// An operation with no operands may still have its parameters in a file.
			args[""] = file
			return nil
		} else if name == "" {
			return usagef("%s is one operand too many for %s", word, o.Name)
		}
		names := []string{name}
		if file, isFile := value.(client.File); isFile {
			if members := npzOperands(o, file); len(members) > 1 {
				delete(given, name)
				names = members
			} else if !isNamed && mayBeJSON(file) {
				unnamedFile = name
			}
			files = append(files, names...)
			for _, name := range names {
				a.inputs.note(name, text)
			}
		}
		if _, twice := args[names[0]]; twice && !o.TakesResident(names[0]) {
			return usagef("the operand %s is given twice", names[0])
		}
		for _, name := range names {
			given[name] = true
		}
		args[names[0]], order = value, append(order, names...)
	}
	_, takesOrder := o.Params.Find("arrays")
	if takesOrder && args["arrays"] == nil && len(words) > 1 {
		args["arrays"] = order
	}
	// As the whole body, a JSON object may have several operands and parameters. A bare array there is the first operand that is not
	// stored, or else is named a.
	if len(files) == 1 && unnamedFile != "" && (slices.Contains(o.OperandNames(), unnamedFile) || len(o.Operands) == 0 && len(order) == 1) {
		args[""] = args[unnamedFile]
		delete(args, unnamedFile)
		return nil
	}
	for _, operand := range o.Operands {
		if !operand.Optional && !given[operand.Name] {
			return usagef("%s needs the operand %s%s", o.Name, operand.Name, a.inputs.describe(files))
		}
	}
	return nil
}

// nextOperand is the first operand that has not been given, or "". Those of an expression are a, b, c and so on.
func nextOperand(o op.Op, given map[string]bool) string {
	for _, name := range o.OperandNames() {
		if !given[name] {
			return name
		}
	}
	for i := 0; o.Named != nil && len(o.Operands) == 0; i++ {
		name := "x" + strconv.Itoa(i+1)
		if i < 26 {
			name = string(rune('a' + i))
		}
		if !given[name] {
			return name
		}
	}
	return ""
}

func isNumber(text string) bool {
	_, ok := op.Complex("").Parse(text)
	return ok || slices.Contains([]string{"true", "false", "pi"}, strings.ToLower(text))
}

// npzOperands names the operands that an npz file has, or none if it is another kind of file.
func npzOperands(o op.Op, file client.File) (names []string) {
	archive, err := zip.NewReader(file.Data, file.Size)
	if err != nil || !startsWith(file, "PK") || codec.CheckIsNPZ(archive) != nil {
		return nil
	}
	for _, member := range archive.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray {
			return nil
		}
		// numpy.savez calls its unnamed arrays arr_0, arr_1 and so on.
		for i, operand := range o.OperandNames() {
			if name == fmt.Sprint("arr_", i) {
				name = operand
			}
		}
		names = append(names, name)
	}
	return names
}

// mayBeJSON is false for the formats that are sure to be one array.
func mayBeJSON(file client.File) bool {
	return !startsWith(file, codec.NPYMagic) && !startsWith(file, "PK") && !startsWith(file, "%%")
}

func startsWith(file client.File, prefix string) bool {
	start := make([]byte, len(prefix))
	_, _ = file.Data.ReadAt(start, 0)
	return bytes.Equal(start, []byte(prefix))
}
