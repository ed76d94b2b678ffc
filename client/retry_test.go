package client_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// halfReply breaks the connection after the first bytes of a reply.
type halfReply struct{ http.ResponseWriter }

func (w halfReply) Write(data []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(data[:len(data)/2])
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

// Each kind of request meets the fault once, whether or not it has reached the server by then.
func TestEveryRequestSurvivesAFault(t *testing.T) {
	args, product := outer()
	for name, fault := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"a proxy's page": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
		},
		"a reset":      func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"half a reply": func(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(halfReply{w}, r) },
	} {
		t.Run(name, func(t *testing.T) {
			s, direct := start(t, servertest.Options{})
			var met sync.Map
			c := connect(t, client.Config{URL: behindProxy(t, s.URL, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				kind, _, _ := strings.Cut(path.Base(r.URL.Path), "_")
				// What cleans up is tried only once, and a reservation whose id is lost is left to expire.
				isSpared := r.Method == http.MethodDelete || r.URL.Query().Has("tag") || kind == "uploads" && name == "half a reply"
				if _, again := met.LoadOrStore(r.Method+kind, true); again || isSpared {
					server.ServeHTTP(w, r)
				} else {
					fault(w, r, server)
				}
			})})
			if got := must(must(c.Call(t.Context(), "add", client.Args{"a": product})).Outputs["c"].Dense()); !equal(got, product) {
				t.Error("the large result is wrong")
			}
			h := must(c.Store(t.Context(), "gemm", client.Args{"a": args["b"], "b": args["a"]})).Outputs["c"]
			if left := matrices(direct); len(left) != 1 || left[0].ID != h.ID() {
				t.Errorf("these are stored: %+v", left)
			}
		})
	}
}

func TestALostReplyDoesNotRunAnUpdateTwice(t *testing.T) {
	direct := connect(t, client.Config{})
	must(direct.Put(t.Context(), []float64{1}, client.Args{"name": "total"}))
	var lost atomic.Bool
	c := connect(t, client.Config{URL: behindProxy(t, direct.URL(), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPost && !lost.Swap(true) {
			w = halfReply{w}
		}
		server.ServeHTTP(w, r)
	})})
	total := must(c.Store(t.Context(), "add", client.Args{"a": "total", "alpha": 2, "name": "total"})).Outputs["c"]
	if got := must(client.Values[float64](must(total.Get(t.Context())))); got[0] != 2 {
		t.Errorf("twice 1 is %v", got)
	}
}

func TestALostUploadStartsAgain(t *testing.T) {
	s, direct := start(t, servertest.Options{})
	var lose sync.Once
	c := connect(t, client.Config{URL: behindProxy(t, s.URL, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut {
			lose.Do(func() { s.Delete(path.Dir(r.URL.Path)) })
		}
		server.ServeHTTP(w, r)
	})})
	a := random(large, large)
	h := must(c.Put(t.Context(), a, nil))
	if !equal(must(must(h.Get(t.Context())).Dense()), a) {
		t.Error("the matrix has changed")
	}
	// The caller's own matrix is another matter.
	check(t, direct.Delete(t.Context(), h.ID()))
	if _, err := c.Call(t.Context(), "add", client.Args{"a": h, "b": a}); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("a deleted operand gave %v", err)
	}
}

func TestABusyServerIsWaitedFor(t *testing.T) {
	t.Parallel()
	s, c := start(t, servertest.Options{MaxJobs: 1})
	s.Set("cpu0", servertest.Hold, true)
	must(c.Submit(t.Context(), square(random(2, 2)), nil))
	impatient := connect(t, client.Config{URL: s.URL, Patience: 20 * time.Millisecond})
	if _, err := impatient.Solve(t.Context(), random(1, 1), []float64{1}); !errors.Is(err, client.ErrBusy) {
		t.Errorf("with little patience it gave %v", err)
	}
	var release sync.Once
	must(c.Solve(client.WithProgress(t.Context(), func(p client.Progress) {
		if errors.Is(p.Retrying, client.ErrBusy) {
			release.Do(func() { s.Set("cpu0", servertest.Hold, false) })
		}
	}), random(1, 1), []float64{1}))
}

func TestWhatIsNotWaitedFor(t *testing.T) {
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	socket.Close()
	untrusted, other := httptest.NewUnstartedServer(nil), httptest.NewServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = quiet
	untrusted.StartTLS()
	defer untrusted.Close()
	defer other.Close()
	for url, want := range map[string]string{socket.Addr().String(): "refused", untrusted.URL: "certificate", other.URL: "not as linalgd"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		if _, err := connect(t, client.Config{URL: url}).Info(ctx); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		cancel()
	}
}

func TestPartsTravelOverTLS(t *testing.T) {
	secure := httptest.NewTLSServer(proxyTo(t, connect(t, client.Config{}).URL()))
	t.Cleanup(secure.Close)
	c := connect(t, client.Config{URL: secure.URL, TLS: secure.Client().Transport.(*http.Transport).TLSClientConfig})
	a := random(large+1, large+1).Slice(1, large+1, 0, large)
	if !mat.Equal(must(must(must(c.Put(t.Context(), a, nil)).Get(t.Context())).Dense()), a) {
		t.Error("the matrix has changed")
	}
}

func TestACallWaitsThroughARestart(t *testing.T) {
	t.Parallel()
	flags := []string{"--data-dir", t.TempDir(), "--drain-delay", "0s", "--drain-timeout", "1ms"}
	url, stop := startProgram(append(flags, "--listen", "127.0.0.1:0")...)
	t.Cleanup(func() { stop(syscall.SIGKILL) })
	c := connect(t, client.Config{URL: url})
	h := must(c.Put(t.Context(), mat.NewDense(1, 1, []float64{3}), nil))
	stop(syscall.SIGTERM)
	var restarted atomic.Bool
	ctx := client.WithProgress(t.Context(), func(p client.Progress) {
		if errors.Is(p.Retrying, client.ErrUnreachable) && !restarted.Swap(true) {
			_, stop = startProgram(append(flags, "--listen", strings.TrimPrefix(url, "http://"))...)
		}
	})
	if got := must(c.Mul(ctx, h, h)); got.At(0, 0) != 9 || len(jobs(c, api.Succeeded)) != 1 {
		t.Errorf("the square is %v", got)
	}
}
