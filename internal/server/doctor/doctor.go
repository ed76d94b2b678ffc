// Package doctor is the check behind `linalgd doctor`. It runs every operation in every dtype on every device, through the
// real workers, compares the results with gonum's, and prints a table of the residuals. The cases are chosen to reach every
// kernel that the device would use.
package doctor

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/process"
	"github.com/linalgd/linalgd/jobs"
	"github.com/linalgd/linalgd/kernels/all"
)

// Run writes a report on each device, and returns an error if any of them failed a check.
func Run(ctx context.Context, out io.Writer, runner *jobs.Runner, devices []api.Device) error {
	var failed []string
	for _, d := range devices {
		report, faults := checkDevice(ctx, runner, d, reference.Paths(all.Ops(), d.Kind == process.GPU))
		for _, fault := range faults {
			report += "  FAILED " + fault + "\n"
		}
		if _, err := io.WriteString(out, report); err != nil {
			return err
		}
		if len(faults) > 0 {
			failed = append(failed, d.Name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("checks failed on %s", strings.Join(failed, ", "))
	}
	_, err := io.WriteString(out, "\nAll checks passed.\n")
	return err
}

// checkDevice returns one device's table, and a line for each check that failed. The table has a row for each path, which is
// a named group of test cases that reach one way of computing an operation.
func checkDevice(ctx context.Context, runner *jobs.Runner, d api.Device, paths []reference.Path) (report string, faults []string) {
	if d.State != api.Healthy {
		return fmt.Sprintf("\n%s: %s\n", d.Name, d.State), []string{d.LastError}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s: %s, %s for jobs, %d streams\n", d.Name, d.Model, array.FormatBytes(d.MemoryLimit), d.Streams)
	for _, name := range slices.Sorted(maps.Keys(d.Libraries)) {
		fmt.Fprintf(&text, "  %-9s%s\n", name, d.Libraries[name])
	}
	if c := d.Card; c != nil && c.Temperature != nil && c.Power != nil {
		fmt.Fprintf(&text, "  %-9s%s, at %.0f °C and %.0f W\n", "card", d.UUID, *c.Temperature, *c.Power)
	}
	fmt.Fprintf(&text, "  Worst scaled residual against a reference, at n = %d unless named; the pass mark is %d.\n  %-18s",
		reference.SmallOrder, reference.Threshold, "")
	for _, dtype := range array.FloatTypes() {
		fmt.Fprintf(&text, "%12s", dtype)
	}
	var tooLarge, notInstalled *problem.Problem
	for _, path := range paths {
		fmt.Fprintf(&text, "\n  %-18s", path.Name)
		for _, dtype := range array.FloatTypes() {
			cases, cell := path.Cases(dtype), "-"
			worst, err := tryAll(ctx, runner, d.Name, cases)
			switch {
			case err != nil && path.Large && problem.From(err).Code == problem.TooLarge:
				cell, tooLarge = "skipped", problem.From(err)
			case err != nil && problem.From(err).Code == problem.NotInstalled:
				cell, notInstalled = "no library", problem.From(err)
			case err != nil:
				p := problem.From(err)
				cell = "FAILED"
				faults = append(faults, strings.TrimSpace(fmt.Sprintf("%s, %s: %s. %s", path.Name, dtype, p.Detail, p.Hint)))
			case len(cases) > 0 && worst == 0:
				cell = "exact"
			case len(cases) > 0:
				cell = fmt.Sprintf("%.2g", worst)
			}
			fmt.Fprintf(&text, "%12s", cell)
		}
	}
	if tooLarge != nil {
		fmt.Fprintf(&text, "\n  Skipped, because the memory limits are too low for them: %s.", tooLarge.Detail)
	}
	if notInstalled != nil {
		fmt.Fprintf(&text, "\n  No library: %s. %s", notInstalled.Detail, notInstalled.Hint)
	}
	return text.String() + "\n", faults
}
