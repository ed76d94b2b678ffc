package reference

import (
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
)

// Only a GPU is given these cases, so this is the one test of theirs that runs without one.
func TestLargeEighCasesRefuseWrongAnswers(t *testing.T) {
	const n = 2048
	unit := array.NewArray(array.NewSpec(array.Float64, n, 1))
	unit.Set(0, 1)
	for i, c := range largeEighCases(array.Float64) {
		w := array.NewArray(array.NewSpec(array.Float64, []int{n, 1}[i]))
		if _, err := c.Verify([]array.Array{w, unit}, api.Step{}); err == nil {
			t.Errorf("%v: eigenvalues of 0 passed", c.Call.Params)
		}
	}
}
