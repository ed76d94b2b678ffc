package storage

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/api"
)

// A worker that must retry a later step repeats the plan without telling the pool, and so writes an earlier output twice.
func TestWritingAnOutputAgainIsAnotherAttempt(t *testing.T) {
	for repeated, counts := range map[bool][]int64{false: {32}, true: {16, 32}} {
		m := &Matrix{store: &Store{}, state: api.Computing, published: true}
		m.SetBytesWritten(16)
		attempt, ready, err := m.AwaitBytes(t.Context(), 8)
		if ready || err != nil {
			t.Fatalf("the first bytes gave %v, %v", ready, err)
		}
		for _, count := range counts {
			m.SetBytesWritten(count)
		}
		m.state = api.Ready
		if err := m.AwaitAttempt(t.Context(), attempt, math.MaxInt64); (err != nil) != repeated {
			t.Errorf("after %v, the wait for success gave %v", counts, err)
		}
	}
}
