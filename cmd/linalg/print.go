package main

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

func (a *app) printJSON(value any) error {
	a.stderr.clearProgress()
	return json.NewEncoder(a.stdout).Encode(value)
}

// printTable prints a heading and rows. It leaves out a column that is empty in every row.
func (a *app) printTable(heading []string, rows [][]string) error {
	isUsed := make([]bool, len(heading))
	for _, row := range rows {
		for i, cell := range row {
			isUsed[i] = isUsed[i] || cell != ""
		}
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{heading}, rows...) {
		var cells []string
		for i, cell := range row {
			if cell == "" && isUsed[i] {
				cells = append(cells, "-")
			} else if isUsed[i] || len(rows) == 0 {
				cells = append(cells, printable(cell))
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// listing is a command that prints matrices or jobs: those that its arguments name, or else all.
type listing[T any] struct {
	all     iter.Seq2[T, error]
	one     func(string) (T, error)
	limit   int
	heading []string
	row     func(T) []string
}

// print prints what it could get, even if it then fails.
func (l listing[T]) print(a *app, args []string) (err error) {
	items, isCut := []T{}, false
	if len(args) > 0 {
		err = forEach(args, func(arg string) error {
			item, err := l.one(arg)
			if err == nil {
				items = append(items, item)
			}
			return err
		})
	} else {
		for item, failure := range l.all {
			if isCut, err = failure == nil && len(items) == l.limit && l.limit > 0, failure; isCut || err != nil {
				break
			}
			items = append(items, item)
		}
	}
	if err != nil && len(items) == 0 {
		return err
	}
	var printErr error
	if a.json {
		printErr = a.printJSON(items)
	} else {
		rows := make([][]string, len(items))
		for i, item := range items {
			rows[i] = l.row(item)
		}
		printErr = a.printTable(l.heading, rows)
	}
	if printErr != nil {
		return printErr
	}
	if isCut && !a.quiet && !a.json {
		a.stderr.println(fmt.Sprintf("linalg: these are the newest %d; --limit 0 shows all", l.limit))
	}
	return err
}

// addTenantFlag lets an admin run a command for another tenant.
func (a *app) addTenantFlag(command *cobra.Command, doc string) {
	command.Flags().StringVar(&a.tenant, "tenant", "", doc+" It needs a token with role=admin.")
	_ = command.RegisterFlagCompletionFunc("tenant", a.completeTenant)
}
