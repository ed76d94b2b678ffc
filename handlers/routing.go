package handlers

// This file decides whether a request is served here or forwarded to another replica. It looks only at the headers and at
// the start of the body. The package cluster chooses among the replicas.

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
)

// peekBytes is how much of a job's body is searched for ids. An id after that has no say in where the job runs, but its
// matrix is still fetched.
const peekBytes = 256 << 10

// freeList matches the ids that a plan frees, which are not its operands.
var freeList = regexp.MustCompile(`"free"\s*:\s*\[[^\]]*`)

// possibleName matches where a matrix's name may stand: as a value in a query, as an id in JSON, or as a part of a form.
var possibleName = regexp.MustCompile(`(?:(?:^|&)(\w+)=|"id"\s*:\s*"|\r\n\r\n)([A-Za-z][\w.-]*)`)

// routeFunc may forward a request to another replica, and reports whether the client has been answered.
type routeFunc func(http.ResponseWriter, *http.Request) (answered bool, err error)

// routed calls serve unless route has forwarded the request. A request that came from another replica is never forwarded again.
func (h *handler) routed(route routeFunc, serve handlerFunc) handlerFunc {
	if h.Cluster.IsAlone() {
		return serve
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		if !isForwarded(r) {
			if answered, err := route(w, r); answered || err != nil {
				return err
			}
		} else if r.Header.Get(cluster.OfferHeader) != "" && h.load().FreeStreams == 0 {
			return problem.New(problem.Conflict, "the job was offered to %s, which has no free stream", h.Cluster.Node())
		}
		return serve(w, r)
	}
}

func isForwarded(r *http.Request) bool { return r.Header.Get(cluster.HopHeader) != "" }

// checkLocal returns an error unless id is one of the caller's matrices or jobs on this replica.
func (h *handler) checkLocal(r *http.Request, id string) (err error) {
	if ids.IsMatrix(id) {
		_, err = h.Store.Find(tenantOf(r), id)
	} else {
		_, err = h.Runner.Find(tenantOf(r), id)
	}
	return err
}

// byIDOrName routes a request for the matrix in its path. A name there is replaced with its id, since it may move meanwhile.
func (h *handler) byIDOrName(serve handlerFunc) handlerFunc {
	routed := h.routed(h.routeByID, serve)
	return func(w http.ResponseWriter, r *http.Request) error {
		given := chi.URLParam(r, "id")
		id, err := h.Store.Resolve(r.Context(), tenantOf(r), given)
		if err != nil {
			return err
		}
		if id != given {
			chi.RouteContext(r.Context()).URLParams.Add("id", id)
			r.URL = &url.URL{Path: strings.Replace(r.URL.Path, "/v1/matrices/"+given, "/v1/matrices/"+id, 1), RawQuery: r.URL.RawQuery}
		}
		if err = routed(w, r); err == nil {
			return nil
		}
		p := problem.From(err)
		// A request that another replica has forwarded has only the id.
		if id == given && p.Code == problem.Gone {
			given = cmp.Or(h.Store.NameOf(tenantOf(r), id), id)
		}
		if id != given {
			p.Detail = fmt.Sprintf("%q: %s", given, p.Detail)
		}
		return p
	}
}

// routeByID sends a request to the replica that holds the id in its path.
func (h *handler) routeByID(w http.ResponseWriter, r *http.Request) (bool, error) {
	return h.forwardToOwner(w, r, chi.URLParam(r, "id"))
}

func (h *handler) forwardToOwner(w http.ResponseWriter, r *http.Request, id string) (bool, error) {
	if h.checkLocal(r, id) == nil {
		return false, nil
	}
	peer, err := h.Cluster.Owner(r.Context(), id)
	if peer == nil || err != nil {
		return false, err
	}
	return forward(w, r, cluster.Route{Peer: peer, Reason: cluster.ToOwner}, false)
}

// routeNewMatrix keeps a new matrix here, unless ?near= names an id on another replica or this one is stopping.
func (h *handler) routeNewMatrix(w http.ResponseWriter, r *http.Request) (bool, error) {
	if near := r.URL.Query().Get("near"); near != "" {
		id, err := h.Store.Resolve(r.Context(), tenantOf(r), near)
		if err != nil {
			return false, err
		}
		return h.forwardToOwner(w, r, id)
	}
	if !h.isStopping() {
		return false, nil
	}
	// A body that has been peeked in full can be sent again if the first peer declines it.
	if err := exchangeOf(r).peek(peekBytes); err != nil {
		return false, err
	}
	return offer(w, r, h.Cluster.Fallbacks(h.load()))
}

// routeJob sends a job to the replica that has its idempotency key, its operands or a free stream.
func (h *handler) routeJob(w http.ResponseWriter, r *http.Request) (bool, error) {
	var key string
	if r.URL.Path == "/v1/jobs" {
		key = r.Header.Get("Idempotency-Key")
	}
	if key != "" && h.Runner.HasKey(tenantOf(r), key) {
		return false, nil
	}
	here := h.load()
	job, err := h.peekJob(r, here)
	if err != nil {
		return false, err
	}
	if key == "" {
		return offer(w, r, h.Cluster.Place(r.Context(), job, here))
	}
	routes := h.Cluster.PlaceKeyed(r.Context(), key, job, here)
	if len(routes) == 0 {
		return false, nil
	}
	// If the key's replica refuses a repeated job, running it here instead would run it twice.
	return forward(w, r, routes[0], routes[0].Reason != cluster.ToKey)
}

// offer tries each route in turn, until a peer accepts the request.
func offer(w http.ResponseWriter, r *http.Request, routes []cluster.Route) (answered bool, err error) {
	for _, route := range routes {
		if answered, err = forward(w, r, route, true); answered || err != nil {
			break
		}
	}
	return answered, err
}

// peekJob finds a job's stored operands by searching its query and the start of its body for anything that looks like an
// id or a name, whatever the format. A wrong guess only makes the job slower.
func (h *handler) peekJob(r *http.Request, here api.Load) (job cluster.Job, err error) {
	x := exchangeOf(r)
	// An npy file is one array, and has no ids.
	if err = x.peek(len(codec.NPYMagic)); err == nil && !bytes.HasPrefix(x.peeked, []byte(codec.NPYMagic)) {
		err = x.peek(peekBytes)
	}
	if err != nil {
		return job, err
	}
	text := x.peeked
	if inflated, err := gzip.NewReader(bytes.NewReader(text)); err == nil {
		// An error is expected, since this is only the start of the stream.
		text, _ = io.ReadAll(io.LimitReader(inflated, peekBytes))
	}
	text = freeList.ReplaceAllLiteral(text, nil)
	named := append(ids.MatricesIn([]byte(r.URL.RawQuery), plan.MaxSteps), ids.MatricesIn(text, plan.MaxSteps)...)
	for _, where := range [][]byte{[]byte(r.URL.RawQuery), text} {
		for _, match := range possibleName.FindAllSubmatch(where, plan.MaxSteps) {
			// The parameter name is about the job's outputs.
			if id, found := h.Store.LookUp(tenantOf(r), string(match[2])); found && string(match[1]) != "name" {
				named = append(named, id)
			}
		}
	}
	slices.Sort(named)
	for _, id := range slices.Compact(named) {
		if m, err := h.Store.Find(tenantOf(r), id); err != nil {
			job.RemoteIDs = append(job.RemoteIDs, id)
		} else {
			job.HasLocal = true
			job.LocalBytes += m.PackedBytes()
		}
	}
	job.BodyBytes = max(r.ContentLength, int64(len(x.peeked)))
	device := r.URL.Query().Get("device")
	job.NamesDevice = device != "" && device != "auto" && device != here.Kind
	return job, nil
}

// answerKeyQuery serves POST /v1/peer/keys, at which another replica asks about an idempotency key.
func (h *handler) answerKeyQuery(w http.ResponseWriter, r *http.Request) error {
	var query api.KeyQuery
	if err := readJSONObject(r, `{"key", "node"}`, &query); err != nil {
		return err
	}
	answer := api.KeyAnswer{Held: h.Runner.HasKey(tenantOf(r), string(query.Key))}
	if ids.ValidNode(query.Node) && !h.Cluster.IsAlone() {
		answer.Node = h.Cluster.Claim(r.Context(), string(query.Key), query.Node)
	}
	writeOK(w, answer)
	return nil
}
