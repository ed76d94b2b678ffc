package doctor

import (
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

func TestOperationWithoutAReferenceMustCheckItself(t *testing.T) {
	path := reference.Paths(op.Set{{Name: "novel", Example: `{"a": [[1, 2]]}`}}, false)[0]
	cases := path.Cases(array.Float32)
	if path.Name != "novel, own check" || len(cases) != 1 || cases[0].Call.Operands["a"].String() != "1x2 float32" {
		t.Fatalf("got the cases %+v, want the example", cases)
	}
	if _, err := cases[0].Verify(nil, api.Step{}); err == nil || !strings.Contains(err.Error(), "no reference") {
		t.Errorf("a step with no residual gave %v", err)
	}
	if residual, err := cases[0].Verify(nil, api.Step{Residual: new(api.Float(0.5))}); residual != 0.5 || err != nil {
		t.Errorf("a step that passed its check gave %v, %v", residual, err)
	}
}
