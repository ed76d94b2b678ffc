package ids

import (
	"strings"
	"testing"
)

func TestNameIsNeitherAnIDNorANumber(t *testing.T) {
	alone, replica := NewSource(MatrixPrefix, "matrix", NewOrigin("")), NewSource(JobPrefix, "job", NewOrigin("pod-1"))
	id := alone.New()
	for _, text := range []string{"K", "m_eff", "info", "run-2.final", id[:len(id)-1], strings.ToUpper(id), strings.Repeat("a", MaxNameBytes)} {
		if !IsName(text) {
			t.Errorf("%q is refused", text)
		}
	}
	for _, text := range []string{
		id, alone.NewPersistent(), replica.New(), "", "2a", "a b", "a/b", "é", "NaN", "inf-2j", "TRUE", strings.Repeat("a", MaxNameBytes+1),
	} {
		if IsName(text) {
			t.Errorf("%q is accepted", text)
		}
	}
}
