package cluster

// This file makes HTTP requests to peers. Each carries the token of the caller on whose behalf it is made.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

// The headers that replicas send each other.
const (
	// HopHeader names the replica that a forwarded request is meant for. That replica serves it, and never forwards it again.
	HopHeader = "Linalgd-Hop"
	// TenantHeader is the caller's tenant, as the sender identified it. It grants nothing: the receiver checks the token
	// itself, and refuses the request if it finds a different tenant.
	TenantHeader = "Linalgd-Tenant"
	// OfferHeader marks a job that the receiver should accept only if it has a free stream.
	OfferHeader = "Linalgd-Offer"
	// NodeHeader, in a reply, names the replica that served the request.
	NodeHeader = "Linalgd-Node"
)

// callTimeout limits a short request for JSON. Forwarded requests and downloads have no limit.
const callTimeout = 30 * time.Second

// Caller is whom a request is made for.
type Caller struct {
	// Tenant is the one that Authorization identifies. ActsFor is an admin's ?tenant=, or "".
	Tenant, Authorization, ActsFor string

	namesFetched atomic.Bool
}

type callerKey struct{}

// WithCaller returns a context whose requests to peers are on a caller's behalf.
func WithCaller(ctx context.Context, caller *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

func callerOf(ctx context.Context) *Caller {
	if c, found := ctx.Value(callerKey{}).(*Caller); found {
		return c
	}
	return &Caller{}
}

// NewRequest makes a request to the peer. target is an escaped path, and may have a query.
func (p *Peer) NewRequest(ctx context.Context, method, target string, body io.Reader) *http.Request {
	// The target is set afterwards, so that nothing in it can be parsed as a different host.
	request, err := http.NewRequestWithContext(ctx, method, p.url.String(), body)
	if err != nil {
		panic(err)
	}
	caller := callerOf(ctx)
	// A request that is forwarded whole has its own query.
	if caller.ActsFor != "" && !strings.Contains(target, "?") {
		target += "?tenant=" + url.QueryEscape(caller.ActsFor)
	}
	request.URL = &url.URL{Scheme: p.url.Scheme, Host: p.url.Host, Opaque: target}
	request.Header.Set(HopHeader, p.Name)
	if strings.HasPrefix(target, PeerPrefix) {
		request.Header.Set(keyHeader, p.cluster.config.Node+" "+p.cluster.key)
	} else if caller.Tenant != "" {
		request.Header.Set(TenantHeader, caller.Tenant)
		if caller.Authorization != "" {
			request.Header.Set("Authorization", caller.Authorization)
		}
	}
	return request
}

// Do sends a request. If the peer fails or stops answering its probes, Do or a read of the reply's body returns a problem
// with the code Unavailable.
func (p *Peer) Do(request *http.Request) (*http.Response, error) {
	p.mu.Lock()
	responsive, unreachable := p.responsive, p.unreachable
	p.mu.Unlock()
	if why := cmp.Or(context.Cause(responsive), unreachable); why != nil {
		return nil, p.unavailable(why)
	}
	ctx, cancel := context.WithCancel(request.Context())
	stopWatching := context.AfterFunc(responsive, cancel)
	release := func() {
		stopWatching()
		cancel()
	}
	explain := func(err error) error {
		if request.Context().Err() != nil {
			return context.Cause(request.Context())
		}
		return p.unavailable(cmp.Or(context.Cause(responsive), err))
	}
	response, err := p.cluster.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, explain(err)
	}
	if response.StatusCode == http.StatusUnauthorized {
		p.cluster.config.Log.Warn("peer refused a caller", "peer", p.Name, "hint", "Every replica must have the same --token-file.")
	}
	response.Body = &replyBody{response.Body, release, explain}
	return response, nil
}

// replyBody passes its read errors through explain, and calls release when it is closed.
type replyBody struct {
	io.ReadCloser
	release func()
	explain func(error) error
}

func (b *replyBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *replyBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// call sends body as JSON, unless it is nil, and decodes the reply.
func call[T any](ctx context.Context, p *Peer, timeout time.Duration, method, target string, body any) (answer T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, p.unavailable(errors.New("it is too slow to answer")))
	defer cancel()
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return answer, err
		}
	}
	response, err := p.Do(p.NewRequest(ctx, method, target, bytes.NewReader(text)))
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	err = p.decode(response, &answer)
	return answer, err
}

func get[T any](ctx context.Context, p *Peer, target string) (T, error) {
	return call[T](ctx, p, callTimeout, http.MethodGet, target, nil)
}

// decode reads a 200 reply as JSON. For any other reply it returns the problem in the body.
func (p *Peer) decode(response *http.Response, into any) error {
	const maxBytes = 256 << 20
	text, err := io.ReadAll(io.LimitReader(response.Body, maxBytes))
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusOK && json.Unmarshal(text, into) == nil:
		return nil
	}
	var refusal problem.Problem
	if json.Unmarshal(text, &refusal) != nil || refusal.Code == "" {
		return p.unavailable(fmt.Errorf("it answered %d with %s", response.StatusCode, problem.Quote(text)))
	}
	return &refusal
}

func (p *Peer) unavailable(why error) *problem.Problem {
	return problem.New(problem.Unavailable, "the replica %s cannot be reached: %v", p.Name, why).
		WithHint("Retry, since it may be restarting. After a crash only its persisted matrices come back with it.")
}

// askAll calls ask for all the peers in parallel, and returns the results in the same order.
func askAll[T any](peers []*Peer, ask func(*Peer) (T, error)) ([]T, []error) {
	answers, errs := make([]T, len(peers)), make([]error, len(peers))
	var calls sync.WaitGroup
	for i, p := range peers {
		calls.Go(func() { answers[i], errs[i] = ask(p) })
	}
	calls.Wait()
	return answers, errs
}

// Gather GETs the same JSON route from every peer. It returns the answers, and the names of the peers that gave none.
func Gather[T any](ctx context.Context, c *Cluster, target string) (answers []T, missing []string) {
	peers := c.allPeers()
	all, errs := askAll(peers, func(p *Peer) (T, error) { return get[T](ctx, p, target) })
	for i, err := range errs {
		if err == nil {
			answers = append(answers, all[i])
		} else {
			missing = append(missing, peers[i].Name)
		}
	}
	return answers, missing
}
