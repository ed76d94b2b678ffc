package servertest

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

// Identity is a multiple of the identity as an npy file.
func Identity(n int, scale float64) string {
	return NPY(reference.Identity(n, complex(scale, 0)).Array(array.Float64, false))
}

// LoadResult is what the clients of UnderLoad saw.
type LoadResult struct {
	// Retried counts the jobs that took more than one attempt.
	Jobs, Retried int
	// Outage is the longest time in which no job succeeded.
	Outage time.Duration
}

// UnderLoad calls do while 32 clients send jobs in a loop. Client j factors j²·I, and must get exactly j·I every time.
// Half of the clients use a stored matrix.
func (s *Server) UnderLoad(t *testing.T, order int, do func()) (c LoadResult) {
	var mu sync.Mutex
	var clients sync.WaitGroup
	var over atomic.Bool
	var last time.Time
	served := map[int]bool{}
	everyoneIsServed := func() {
		mu.Lock()
		clear(served)
		mu.Unlock()
		Eventually(t, "every client is served", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(served) == 32 || t.Failed()
		})
	}
	defer clients.Wait()
	defer over.Store(true)
	for j := 1; j <= 32; j++ {
		job, body, want := "potrf", Identity(order, float64(j*j)), Identity(order, float64(j))
		if j%2 == 0 {
			job, body = "potrf?a="+s.Store(body), ""
		}
		clients.Go(func() {
			for !over.Load() {
				reply := s.Post(job, body)
				if reply.Status != http.StatusOK || string(reply.Body) != want {
					t.Errorf("client %d got %d %.400q", j, reply.Status, reply.Body)
					return
				}
				mu.Lock()
				if c.Jobs > 0 {
					c.Outage = max(c.Outage, time.Since(last))
				}
				c.Jobs++
				c.Retried += min(1, reply.Job().Attempts-1)
				last, served[j] = time.Now(), true
				mu.Unlock()
			}
		})
	}
	everyoneIsServed()
	do()
	everyoneIsServed()
	return
}
