package handlers

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// lookAhead is how much of a job's body is searched for ids. One that comes later is fetched to wherever the job runs.
const lookAhead = 256 << 10

// routing passes a request to another replica, and reports whether it has been answered.
type routing func(http.ResponseWriter, *http.Request) (answered bool, err error)

// routed serves a request here unless route has passed it on. One that another replica has passed on always stays.
func (h *handler) routed(route routing, here http.HandlerFunc) http.HandlerFunc {
	if h.Cluster.IsAlone() {
		return here
	}
	return failing(func(w http.ResponseWriter, r *http.Request) (err error) {
		var answered bool
		if !isHop(r) {
			answered, err = route(w, r)
		} else if r.Header.Get(cluster.OfferHeader) != "" && h.load().Room == 0 {
			err = problem.New(problem.Conflict, "the job was offered to %s, which has no room for it", h.Cluster.Node())
		}
		if !answered && err == nil {
			here(w, r)
		}
		return err
	})
}

func isHop(r *http.Request) bool { return r.Header.Get(cluster.HopHeader) != "" }

// held gives the problem of an id that names none of the caller's matrices or jobs on this replica.
func (h *handler) held(r *http.Request, id string) (err error) {
	if strings.HasPrefix(id, storage.Prefix) {
		_, err = h.Store.Find(tenantOf(r), id)
	} else {
		_, err = h.Runner.Find(tenantOf(r), id)
	}
	return err
}

func (h *handler) byID(w http.ResponseWriter, r *http.Request) (bool, error) {
	return h.toOwner(w, r, chi.URLParam(r, "id"))
}

func (h *handler) toOwner(w http.ResponseWriter, r *http.Request, id string) (bool, error) {
	if h.held(r, id) == nil {
		return false, nil
	}
	peer, err := h.Cluster.Owner(r.Context(), id)
	if peer == nil || err != nil {
		return false, err
	}
	return relay(w, r, cluster.Route{Peer: peer, Reason: cluster.ToOwner}, false)
}

// byNear routes a new matrix.
func (h *handler) byNear(w http.ResponseWriter, r *http.Request) (bool, error) {
	if id := r.URL.Query().Get("near"); id != "" {
		return h.toOwner(w, r, id)
	}
	if !h.isStopping() {
		return false, nil
	}
	if err := r.Body.(body).readAhead(lookAhead); err != nil {
		return false, err
	}
	return offer(w, r, h.Cluster.Fallbacks(h.load()))
}

// byWork routes a job.
func (h *handler) byWork(w http.ResponseWriter, r *http.Request) (bool, error) {
	var key string
	if r.URL.Path == "/v1/jobs" {
		key = r.Header.Get("Idempotency-Key")
	}
	if key != "" && h.Runner.HasKey(tenantOf(r), key) {
		return false, nil
	}
	here := h.load()
	job, err := h.survey(r, here)
	switch {
	case err != nil:
		return false, err
	case key == "":
		return offer(w, r, h.Cluster.Place(r.Context(), job, here))
	}
	moves := h.Cluster.PlaceKeyed(r.Context(), key, job, here)
	if len(moves) == 0 {
		return false, nil
	}
	// A repeat must not run here instead.
	return relay(w, r, moves[0], moves[0].Reason != cluster.ToKey)
}

func offer(w http.ResponseWriter, r *http.Request, moves []cluster.Route) (answered bool, err error) {
	for _, move := range moves {
		if answered, err = relay(w, r, move, true); answered || err != nil {
			break
		}
	}
	return answered, err
}

// survey finds a job's stored operands without parsing it. A mistake here costs only time.
func (h *handler) survey(r *http.Request, here api.Load) (job cluster.Job, err error) {
	b := r.Body.(body)
	if err = b.readAhead(len(codec.NPYMagic)); err == nil && !bytes.HasPrefix(b.ahead, []byte(codec.NPYMagic)) {
		err = b.readAhead(lookAhead)
	}
	if err != nil {
		return job, err
	}
	text := b.ahead
	if bytes.HasPrefix(text, []byte("\x1f\x8b")) {
		if inflated, err := gzip.NewReader(bytes.NewReader(text)); err == nil {
			// It ends early, where the reading ahead did.
			text, _ = io.ReadAll(io.LimitReader(inflated, lookAhead))
		}
	}
	named := append(ids.MatricesIn([]byte(r.URL.RawQuery), plan.MaxSteps), ids.MatricesIn(text, plan.MaxSteps)...)
	slices.Sort(named)
	for _, id := range slices.Compact(named) {
		m, err := h.Store.Find(tenantOf(r), id)
		switch {
		case err != nil:
			job.Foreign = append(job.Foreign, id)
		case job.Local == nil:
			job.Local = new(m.PackedBytes())
		default:
			*job.Local += m.PackedBytes()
		}
	}
	device := r.URL.Query().Get("device")
	job.BodyBytes, job.Pinned = max(r.ContentLength, int64(len(b.ahead))), device != "" && device != "auto" && device != here.Kind
	return job, nil
}

// answerKey serves another replica's question about an idempotency key.
func (h *handler) answerKey(w http.ResponseWriter, r *http.Request) error {
	var question cluster.KeyQuestion
	if err := readJSONObject(r, `{"key", "node"}`, &question); err != nil {
		return err
	}
	answer := cluster.KeyAnswer{Held: h.Runner.HasKey(tenantOf(r), string(question.Key))}
	if ids.ValidNode(question.Node) && !h.Cluster.IsAlone() {
		answer.Node = h.Cluster.Claim(r.Context(), string(question.Key), question.Node)
	}
	writeOK(w, answer)
	return nil
}
