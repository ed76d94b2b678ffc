package plan_test

import (
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/kernels/all"
)

func TestOnlyALargeProductOfItsOwnMatricesOverlaps(t *testing.T) {
	for name, c := range map[string]struct {
		a, b         []int
		id           string
		stores, want bool
	}{
		"large":              {a: []int{8192, 8192}, b: []int{8192, 8192}, want: true},
		"small":              {a: []int{2048, 2048}, b: []int{2048, 2048}},
		"nothing but a copy": {a: []int{16384, 16384}, b: []int{16384}},
		"a batch":            {a: []int{2, 8192, 8192}, b: []int{8192, 8192}},
		"a stored operand":   {a: []int{8192, 8192}, b: []int{8192, 8192}, id: "m_a"},
		"a stored result":    {a: []int{8192, 8192}, b: []int{8192, 8192}, stores: true},
	} {
		inputs := map[string]plan.Input{
			"a": {Array: array.Array{Spec: array.NewSpec(array.Float64, c.a...)}, ID: c.id},
			"b": {Array: array.Array{Spec: array.NewSpec(array.Float64, c.b...)}},
		}
		outline := plan.Single("gemm", inputs, nil, []string{"c"})
		outline.Stores = c.stores
		compiled, err := plan.Compile(all.Ops(), outline, inputs)
		if err != nil {
			t.Fatal(err)
		}
		if got := compiled.Work().PrefersTiles; got != c.want {
			t.Errorf("%s: overlaps is %v", name, got)
		}
	}
}
