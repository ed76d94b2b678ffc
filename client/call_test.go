package client_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestLargeCallsLeaveNothingStored(t *testing.T) {
	_, c := start(t, servertest.Options{})
	args, product := outer()
	if got := must(c.Mul(t.Context(), args["a"], args["b"])); !equal(got, product) {
		t.Error("the large product is wrong")
	}
	row := must(c.Call(t.Context(), "view", client.Args{"a": product, "index": -1})).Outputs["result"]
	if !slices.Equal(must(client.Values[float64](row)), product.RawRowView(large-1)) {
		t.Error("the row of a large operand is wrong")
	}
	_, err := c.Cholesky(t.Context(), mat.NewDense(large, large, nil))
	if !errors.Is(err, client.ErrNotPositiveDefinite) || !strings.HasPrefix(err.Error(), "potrf: ") {
		t.Errorf("a large job that fails gave %v", err)
	}
	expectNothingStored(t, c)
}

func TestRequestsMayGoToAnyReplica(t *testing.T) {
	replicas := servertest.StartCluster(t, servertest.Options{}, servertest.Options{})
	var requests atomic.Int32
	second := proxyTo(t, replicas[1].URL)
	c := connect(t, client.Config{URL: behindProxy(t, replicas[0].URL, func(w http.ResponseWriter, r *http.Request, first http.Handler) {
		[]http.Handler{first, second}[requests.Add(1)%2].ServeHTTP(w, r)
	})})
	_, a := outer()
	sum := must(c.Call(t.Context(), "add", client.Args{"a": a, "b": a, "alpha": 0.5, "beta": 0.5})).Outputs["c"]
	if !equal(must(sum.Dense()), a) {
		t.Error("the sum is wrong")
	}
	expectNothingStored(t, c)
}

func TestAFullStoreFallsBackOnOneRequest(t *testing.T) {
	_, c := start(t, servertest.Options{MaxMatrices: 1})
	must(c.Put(t.Context(), []float64{1}, client.Args{"ttl": 3600}))
	args, product := outer()
	if got := must(c.Mul(t.Context(), args["a"], args["b"])); !equal(got, product) {
		t.Error("the product is wrong")
	}
}

func TestSeveralOutputsAndWarnings(t *testing.T) {
	var warnings []string
	c := connect(t, client.Config{Warn: func(w api.Warning) { warnings = append(warnings, w.Code) }})
	lu, pivots, err := c.LU(t.Context(), mat.NewDense(2, 2, []float64{1, 2, 2, 4}))
	check(t, err)
	if !slices.Equal(lu.RawMatrix().Data, []float64{2, 4, 0.5, 0}) || !slices.Equal(pivots, []int32{1, 1}) {
		t.Errorf("the factors are %v and %v", lu, pivots)
	}
	if !slices.Equal(warnings, []string{api.WarnSingular}) {
		t.Errorf("the warnings are %v", warnings)
	}
}

func TestProgressAndCancellation(t *testing.T) {
	t.Parallel()
	args, product := outer()
	for name, call := range map[string]func(context.Context, *client.Client) error{
		"a small call": func(ctx context.Context, c *client.Client) error {
			_, err := c.Mul(ctx, args["b"], args["a"])
			return err
		},
		"a large result": func(ctx context.Context, c *client.Client) error {
			_, err := c.Mul(ctx, args["a"], args["b"])
			return err
		},
		"a stored result of a large operand": func(ctx context.Context, c *client.Client) error {
			_, err := c.Store(ctx, "gemm", client.Args{"a": product, "b": args["a"]})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := start(t, servertest.Options{})
			s.Set("cpu0", servertest.Hold, true)
			defer s.Set("cpu0", servertest.Hold, false)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := call(client.WithProgress(ctx, func(p client.Progress) {
				if p.Job != nil && p.Job.Progress != nil && p.Job.Progress.Op == "gemm" && p.Sent == p.ToSend && p.Sent > 0 {
					cancel()
				}
			}), c)
			if !errors.Is(err, context.Canceled) || len(jobs(c, api.Cancelled)) != 1 {
				t.Errorf("it gave %v, and the jobs are %+v", err, jobs(c))
			}
			expectNothingStored(t, c)
		})
	}
}

// The server has done its part by the time that the caller gives up, so hanging up is not enough.
func TestCancellingJustBeforeTheReplyStoresNothing(t *testing.T) {
	s, direct := start(t, servertest.Options{})
	for path, call := range map[string]func(context.Context, *client.Client) error{
		"/v1/matrices": func(ctx context.Context, c *client.Client) error {
			_, err := c.Put(ctx, random(2, 2), nil)
			return err
		},
		"/v1/uploads": func(ctx context.Context, c *client.Client) error {
			_, err := c.Put(ctx, random(large, large), nil)
			return err
		},
		"/v1/inv": func(ctx context.Context, c *client.Client) error {
			_, err := c.Store(ctx, "inv", client.Args{"a": random(2, 2)})
			return err
		},
		"/v1/jobs": func(ctx context.Context, c *client.Client) error {
			_, err := c.Submit(ctx, square(random(2, 2)), nil)
			return err
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		url := behindProxy(t, s.URL, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Method != http.MethodPost {
				server.ServeHTTP(w, r)
				return
			}
			reply := httptest.NewRecorder()
			server.ServeHTTP(reply, r)
			if cancel(); path == "/v1/inv" {
				<-r.Context().Done()
			}
			_, _ = w.Write(reply.Body.Bytes())
		})
		if err := call(ctx, connect(t, client.Config{URL: url})); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gave %v", path, err)
		}
		expectNothingStored(t, direct)
	}
}

func square(a any) client.Plan {
	step := client.Step{Op: "gemm", In: map[string]string{"a": "a", "b": "a"}, Out: map[string]string{"c": "square"}}
	return client.Plan{Inputs: client.Args{"a": a}, Steps: []client.Step{step}, Outputs: []string{"square"}}
}

func TestSubmitWaitAndCancel(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s, c := start(t, servertest.Options{})
	must(c.Put(ctx, mat.NewDense(1, 1, []float64{3}), client.Args{"name": "three"}))
	must(c.Wait(ctx, must(c.Submit(ctx, square("three"), client.Args{"name": "nine"})).ID))
	if got := must(client.Values[float64](must(c.Get(ctx, "nine")))); got[0] != 9 {
		t.Errorf("the square is %v", got)
	}

	s.Set("cpu0", servertest.Hold, true)
	defer s.Set("cpu0", servertest.Hold, false)
	id := must(c.Submit(ctx, square("three"), nil)).ID
	if unfinished := jobs(c, api.Queued, api.Running); len(unfinished) != 1 || unfinished[0].ID != id {
		t.Errorf("the unfinished jobs are %+v", unfinished)
	}
	must(c.Cancel(ctx, id))
	if _, err := c.Wait(ctx, id); !errors.Is(err, client.ErrCancelled) {
		t.Errorf("Wait gave %v", err)
	}
}

func TestAJobThatAnotherCancelsIsNotSentAgain(t *testing.T) {
	t.Parallel()
	s, c := start(t, servertest.Options{})
	s.Set("cpu0", servertest.Hold, true)
	defer s.Set("cpu0", servertest.Hold, false)
	var cancels atomic.Int32
	ctx := client.WithProgress(t.Context(), func(p client.Progress) {
		if p.Job != nil {
			cancels.Add(1)
			must(c.Cancel(t.Context(), p.Job.ID))
		}
	})
	if _, err := c.Run(ctx, square(random(2, 2)), nil); !errors.Is(err, client.ErrCancelled) || cancels.Load() != 1 {
		t.Errorf("after %d cancellations it gave %v", cancels.Load(), err)
	}
}
