package optest

import (
	"cmp"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
)

// Case is a small call with a known outcome.
type Case struct {
	// Call is as for Runner.Call.
	Call string
	// Out has the first outputs, which must match exactly. So choose operands whose arithmetic is exact.
	In, Out Literals
	// Reports has words that must be in Result.Summary, as in "info=2 warnings=[singular]".
	Reports string
	// Error, if set, is how Describe must describe the call's failure.
	Error string
	// DTypes, if set, are the only dtypes to try.
	DTypes []array.DType
}

// Expect runs each case in each of its Layouts.
func (r *Runner) Expect(cases []Case) {
	r.T.Helper()
	for _, c := range cases {
		for _, layout := range Layouts(c.DTypes, c.In) {
			r.ExpectIn(layout, c)
		}
	}
}

// ExpectIn runs one case in one layout.
func (r *Runner) ExpectIn(layout Layout, c Case) {
	r.T.Helper()
	result, err := r.Call(c.Call, layout.Arrays(c.In)...)
	if got, want := Describe(err), cmp.Or(c.Error, Describe(nil)); got != want {
		r.T.Errorf("%s %q %+v: got %s (%v), want %s", c.Call, c.In, layout, got, err, want)
		return
	}
	for i, want := range c.Out {
		if got := result.Outputs[i]; !want.Matches(got) {
			r.T.Errorf("%s %q %+v: got %s %v, want %s", c.Call, c.In, layout, got.Spec, Entries(got), want)
		}
	}
	for want := range strings.FieldsSeq(c.Reports) {
		if got := result.Summary(); !strings.Contains(" "+got+" ", " "+want+" ") {
			r.T.Errorf("%s %q %+v: got %s, want %s", c.Call, c.In, layout, got, want)
		}
	}
}
