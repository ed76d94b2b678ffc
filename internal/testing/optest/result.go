package optest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
)

// Result is what a job gave.
type Result struct {
	Outputs []array.Array
	plan.Run
	// Scalars is the first step's info, logdet and the like.
	Scalars api.ScalarOutputs
	// PeakBytes is the most device memory that the job held at once.
	PeakBytes int64
}

// Warned reports whether the job has a warning with this code.
func (r Result) Warned(code string) bool {
	return slices.ContainsFunc(r.Warnings, func(w api.Warning) bool { return w.Code == code })
}

// Summary gives the scalar outputs and the warnings, as in "info=0 logdet=0.6931 sign=(-1+0i) rcond=none warnings=[]".
func (r Result) Summary() string {
	var words, codes []string
	if r.Scalars.Info != nil {
		words = append(words, fmt.Sprintf("info=%d", *r.Scalars.Info))
	}
	if r.Scalars.LogDet != nil {
		// Adding 0 turns -0 into 0.
		words = append(words, fmt.Sprintf("logdet=%.4f sign=%v", *r.Scalars.LogDet, r.Scalars.Sign.Value+0))
	}
	if r.Scalars.RCond != nil {
		words = append(words, fmt.Sprintf("rcond=%.3g", *r.Scalars.RCond))
	} else {
		words = append(words, "rcond=none")
	}
	for _, w := range r.Warnings {
		codes = append(codes, w.Code)
	}
	return fmt.Sprintf("%s warnings=%v", strings.Join(words, " "), codes)
}

// Describe gives an error's code, its operand and the fields that locate it, as in "singular a batch_index=2 info=2".
// It gives "success" for nil.
func Describe(err error) string {
	if err == nil {
		return "success"
	}
	p := problem.From(err)
	words := strings.Fields(string(p.Code) + " " + p.Operand)
	for i, field := range []*int{p.BatchIndex, p.Info, p.Row, p.Column} {
		if field != nil {
			words = append(words, fmt.Sprintf("%s=%d", []string{"batch_index", "info", "row", "column"}[i], *field))
		}
	}
	return strings.Join(words, " ")
}
