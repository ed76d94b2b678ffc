package doctor

import (
	"regexp"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

func TestOperationWithoutAReferenceDoesNotPass(t *testing.T) {
	paths := reference.Paths(op.Set{{Name: "novel"}}, false)[:1]
	report, faults := examine(t.Context(), nil, api.Device{Name: "cpu0", State: api.Healthy}, paths)
	if !regexp.MustCompile(`novel( +-){4}\n`).MatchString(report) || len(faults) != 1 || !strings.Contains(faults[0], "no reference") {
		t.Errorf("got %s and the faults %q", report, faults)
	}
}
