package pool_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// A matrix of this order takes 32 KiB.
const order = 64

func scaled(by float64) array.Array {
	return reference.Identity(order, complex(by, 0)).Array(array.Float64, false)
}

func devicesCaching(s *servertest.Server, id string) []string {
	return s.Get("/v1/matrices/" + id).Matrix().Devices
}

// multiply checks the product of a stored multiple of I with a vector, and returns its job.
func multiply(t *testing.T, s *servertest.Server, id string, by float64, query string) api.Job {
	t.Helper()
	vector := func(first float64) string {
		v := array.NewArray(array.NewSpec(array.Float64, order))
		v.Set(0, complex(first, 0))
		return servertest.NPY(v)
	}
	reply := s.Post("gemm?a="+id+query, vector(1))
	if string(reply.Body) != vector(by) {
		t.Errorf("the product with %v·I is %d %.200q", by, reply.Status, reply.Body)
	}
	return reply.Job()
}

func TestLeastRecentlyUsedCopyIsDropped(t *testing.T) {
	s := servertest.Start(t, servertest.Options{DeviceMemory: 120 << 10})
	var ids []string
	for i := range 4 {
		ids = append(ids, s.Store(servertest.NPY(scaled(float64(i)))))
	}
	for _, i := range []int{0, 1, 2, 0, 3} {
		multiply(t, s, ids[i], float64(i), "")
	}
	for i, id := range ids {
		if held := len(devicesCaching(s, id)) == 1; held != (i != 1) {
			t.Errorf("matrix %d is held: %v", i, held)
		}
	}
	for series, want := range map[string]float64{
		`linalgd_copied_bytes_total{device="cpu0",direction="to_device"}`: 4*32<<10 + 5*8*order,
		`linalgd_device_memory_cached_bytes{device="cpu0"}`:               3 * 32 << 10,
		`linalgd_cache_evictions_total{device="cpu0"}`:                    1,
	} {
		if got := s.Metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	multiply(t, s, ids[1], 1, "")

	// A job with no stored operand takes what it needs too.
	if reply := s.Post("inv", servertest.NPY(scaled(2))); string(reply.Body) != servertest.NPY(scaled(0.5)) ||
		s.Device("cpu0").MemoryCached != 0 {
		t.Errorf("got %.200q with %+v", reply.Body, s.Device("cpu0"))
	}
}

func TestMatrixThatFitsOnlyOnceIsFactoredInPlace(t *testing.T) {
	s := servertest.Start(t, servertest.Options{DeviceMemory: 60 << 10})
	id := s.Store(servertest.NPY(scaled(4)))
	multiply(t, s, id, 4, "")
	multiply(t, s, s.Post("potrf?store=true&a="+id, "").Job().Outputs["factor"].ID, 2, "")
	multiply(t, s, id, 4, "")
}

func TestJobsGoWhereTheirOperandsAre(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}})
	for _, device := range []string{"cpu1", "cpu0"} {
		id := s.Store(servertest.NPY(scaled(3)))
		multiply(t, s, id, 3, "&device="+device)
		for range 5 {
			if job := multiply(t, s, id, 3, ""); job.Device != device {
				t.Errorf("a job ran on %s, but its matrix is on %s", job.Device, device)
			}
		}
	}
}

func TestStoredMatricesOutliveAWorker(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	id, a := s.Store(servertest.NPY(scaled(3))), scaled(5)
	multiply(t, s, id, 3, "")
	upload := s.Post("uploads", fmt.Sprintf(`{"dtype": "float64", "shape": [%d,%d], "prefetch": true}`, order, order)).Matrix().ID
	send := func(from, to int) {
		s.Do(t.Context(), http.MethodPut, "/v1/matrices/"+upload+"/data", string(a.Data[from:to]), "Content-Range",
			fmt.Sprintf("bytes %d-%d/*", from, to-1))
	}
	send(0, 100)
	kill(t, s)
	servertest.Eventually(t, "it is back", func() bool { return s.Device("cpu0").Restarts == 1 && s.Device("cpu0").State == api.Healthy })
	send(100, len(a.Data))
	if held := slices.Concat(devicesCaching(s, id), devicesCaching(s, upload)); len(held) > 0 {
		t.Errorf("the new worker is said to have copies: %v", held)
	}
	multiply(t, s, id, 3, "")
	multiply(t, s, upload, 5, "")
}

// The worker's socket fills long before the last of these parts.
func TestStoppedWorkerDoesNotHoldUpUploads(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	a, pid := scaled(7), s.Device("cpu0").PID
	id := s.Post("uploads", fmt.Sprintf(`{"dtype": "float64", "shape": [%d,%d], "prefetch": true}`, order, order)).Matrix().ID
	servertest.Freeze(t, pid)
	const part = 50
	for from := 0; from < len(a.Data); from += part {
		to := min(from+part, len(a.Data))
		s.Do(t.Context(), http.MethodPut, "/v1/matrices/"+id+"/data", string(a.Data[from:to]), "Content-Range",
			fmt.Sprintf("bytes %d-%d/*", from, to-1))
	}
	if err := syscall.Kill(pid, syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	multiply(t, s, id, 7, "")
}

// Clients share some matrices, make and delete others and hang up at random, on devices with room for a few.
func TestCacheUnderChurn(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}, Streams: 3, DeviceMemory: 170 << 10})
	var shared []string
	for i := range 6 {
		shared = append(shared, s.Store(servertest.NPY(scaled(float64(i*i+1)))))
	}
	var clients sync.WaitGroup
	for c := range 8 {
		clients.Go(func() {
			for round := range 12 {
				i := (c + round*(c%3+1)) % len(shared)
				ctx, hangUp := context.WithCancel(t.Context())
				clients.Go(func() { s.Do(ctx, http.MethodPost, "/v1/getrf?a="+shared[(i+1)%len(shared)], "") })
				doubled := s.Post("add?store=true&a="+shared[i]+"&b="+shared[i], "").Job().Outputs["c"].ID
				hangUp()
				multiply(t, s, doubled, float64(2*(i*i+1)), "")
				s.Delete("/v1/matrices/" + doubled)
				for _, d := range s.Parts.Pool.Devices() {
					if d.MemoryUsed+d.MemoryCached > d.MemoryLimit {
						t.Errorf("over its memory: %+v", d)
					}
				}
			}
		})
	}
	clients.Wait()
}
