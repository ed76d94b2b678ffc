package op

import (
	"fmt"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// Report is what a step found besides its outputs, merged over the members of its batch.
type Report struct {
	// Scalars is only Iterations for a batch, whose other scalars are outputs with a value for each member.
	Scalars  api.ScalarOutputs
	Warnings []api.Warning
	Residual *api.Float
	Checks   CheckSummary
	Method   string
	// Fallbacks has an entry for each method and reason.
	Fallbacks []api.Fallback
}

func (r *Report) countFallback(method, reason, detail string) {
	i := slices.IndexFunc(r.Fallbacks, func(f api.Fallback) bool { return f.Method == method && f.Reason == reason })
	if i < 0 {
		i, r.Fallbacks = len(r.Fallbacks), append(r.Fallbacks, api.Fallback{Method: method, Reason: reason, Detail: detail})
	}
	r.Fallbacks[i].Count++
}

// record adds what one member found.
func (r *run) record(x *Exec) {
	if !x.unchecked {
		r.Residual = larger(r.Residual, x.residual)
	}
	if most, these := r.Scalars.Iterations, x.Scalars.Iterations; !r.isBatch() {
		r.Scalars = x.Scalars
	} else if most == nil || these != nil && *these > *most {
		r.Scalars.Iterations = these
	}
	r.warn(x.first, x.warnings...)
}

// warn adds member i's warnings. A batch keeps the first warning with each code, and counts the others.
func (r *run) warn(i int, warnings ...api.Warning) {
	if !r.isBatch() {
		r.Warnings = append(r.Warnings, warnings...)
		return
	}
	for _, w := range warnings {
		if first := slices.IndexFunc(r.Warnings, func(other api.Warning) bool { return other.Code == w.Code }); first >= 0 {
			r.Warnings[first].Count++
			continue
		}
		w.BatchIndex, w.Count, w.Detail = new(i), 1, r.inMember(i, w.Detail)
		r.Warnings = append(r.Warnings, w)
	}
}

func (r *run) warnFailed(i int, why *problem.Problem) {
	r.warn(i, api.Warning{Code: api.WarnMembersFailed, Detail: why.Detail + ", so its outputs are NaN"})
}

// inMember puts a member's place before a message: "member 4: …", or with several batch axes "member 4, at (1, 1): …".
func (r *run) inMember(i int, detail string) string {
	if len(r.batch) == 1 {
		return fmt.Sprintf("member %d: %s", i, detail)
	}
	index := make([]int, len(r.batch))
	for axis, rest := len(index)-1, i; axis >= 0; axis-- {
		index[axis], rest = rest%r.batch[axis], rest/r.batch[axis]
	}
	return fmt.Sprintf("member %d, at %s: %s", i, formatTuple(index), detail)
}

// finish waits for the stream, once every member has run.
func (r *run) finish() (Report, error) {
	for i, w := range r.Warnings {
		if w.Count > 1 {
			r.Warnings[i].Detail += fmt.Sprintf(" (%d members in all)", w.Count)
		}
	}
	return r.Report, r.stream.Sync()
}
