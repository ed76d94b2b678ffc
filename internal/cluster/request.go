package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// The headers between replicas.
const (
	// HopHeader names the replica that a request is for, which serves it and passes it to no other.
	HopHeader = "Linalgd-Hop"
	// TenantHeader is whom the sender took the caller for. It grants nothing: the token is checked again, and must agree.
	TenantHeader = "Linalgd-Tenant"
	// OfferHeader marks a job that the receiver should take only if it has room.
	OfferHeader = "Linalgd-Offer"
	// NodeHeader, in a reply, names the replica that served the request.
	NodeHeader = "Linalgd-Node"
)

type caller struct{ tenant, authorization string }

type callerKey struct{}

// OnBehalf has the requests to peers that are made under a context go out as a caller's.
func OnBehalf(ctx context.Context, tenant, authorization string) context.Context {
	return context.WithValue(ctx, callerKey{}, caller{tenant, authorization})
}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// NewRequest starts a request for a path, which has been escaped and may have a query.
func (p *Peer) NewRequest(ctx context.Context, method, target string, body io.Reader) *http.Request {
	// The target is set afterwards, so that no text of a caller's can change the host.
	request, err := http.NewRequestWithContext(ctx, method, p.url.String(), body)
	if err != nil {
		panic(err)
	}
	request.URL = &url.URL{Scheme: p.url.Scheme, Host: p.url.Host, Opaque: target}
	request.Header.Set(HopHeader, p.Name)
	if c := callerOf(ctx); c.tenant != "" {
		if request.Header.Set(TenantHeader, c.tenant); c.authorization != "" {
			request.Header.Set("Authorization", c.authorization)
		}
	}
	return request
}

// Do sends a request. If the peer fails or falls silent, the error is unavailable, from here or from the reply's body.
func (p *Peer) Do(request *http.Request) (*http.Response, error) {
	p.mu.Lock()
	heard, unreachable := p.heard, p.unreachable
	p.mu.Unlock()
	if why := cmp.Or(context.Cause(heard), unreachable); why != nil {
		return nil, p.unavailable(why)
	}
	ctx, cancel := context.WithCancel(request.Context())
	unwatch := context.AfterFunc(heard, cancel)
	body := &replyBody{end: func() { unwatch(); cancel() }, explain: func(err error) error {
		switch {
		case request.Context().Err() != nil:
			return context.Cause(request.Context())
		case heard.Err() != nil:
			return p.unavailable(context.Cause(heard))
		}
		return p.unavailable(err)
	}}
	response, err := p.fleet.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		defer body.end()
		return nil, body.explain(err)
	}
	if response.StatusCode == http.StatusUnauthorized {
		p.fleet.config.Log.Warn("peer refused a caller", "peer", p.Name, "hint", "Every replica must have the same --token-file.")
	}
	body.ReadCloser, response.Body = response.Body, body
	return response, nil
}

type replyBody struct {
	io.ReadCloser
	end     func()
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
	defer b.end()
	return b.ReadCloser.Close()
}

// ask GETs JSON, or with a question POSTs that.
func (p *Peer) ask(ctx context.Context, target string, question, answer any) error {
	const longest = 30 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, longest, p.unavailable(errors.New("it is too slow to answer")))
	defer cancel()
	if question == nil {
		return p.exchange(ctx, http.MethodGet, target, nil, answer)
	}
	return p.exchange(ctx, http.MethodPost, target, question, answer)
}

// exchange sends a question as JSON, if there is one, and reads the answer.
func (p *Peer) exchange(ctx context.Context, method, target string, question, answer any) error {
	request := p.NewRequest(ctx, method, target, nil)
	if question != nil {
		text, err := json.Marshal(question)
		if err != nil {
			return err
		}
		request = p.NewRequest(ctx, method, target, bytes.NewReader(text))
	}
	response, err := p.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return p.decode(response, answer)
}

// each calls do for all of the peers at once.
func each(peers []*Peer, do func(i int, p *Peer)) {
	var calls sync.WaitGroup
	for i, p := range peers {
		calls.Go(func() { do(i, p) })
	}
	calls.Wait()
}

// Gather GETs JSON from every peer, and names those that did not give it.
func Gather[T any](ctx context.Context, f *Cluster, target string) (answers []T, missing []string) {
	peers := f.all()
	all, failures := make([]T, len(peers)), make([]error, len(peers))
	each(peers, func(i int, p *Peer) { failures[i] = p.ask(ctx, target, nil, &all[i]) })
	for i, err := range failures {
		if err == nil {
			answers = append(answers, all[i])
		} else {
			missing = append(missing, peers[i].Name)
		}
	}
	return answers, missing
}
