package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/client"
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
			members, err := a.npzOperands(ctx, o, file)
			if err != nil {
				return fmt.Errorf("%s: %w", displayName(text), err)
			} else if len(members) > 1 {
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
