package handlers

import (
	"cmp"
	"net/http"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
)

// changeMatrix serves PATCH /v1/matrices/{id}.
func (h *handler) changeMatrix(w http.ResponseWriter, r *http.Request) error {
	const want = `{"ttl": SECONDS}, {"name": NAME} or {"persist": true}`
	var change api.MatrixChange
	err := readJSONObject(r, want, &change)
	if err != nil {
		return err
	}
	var ttl time.Duration
	switch {
	case change.Persist != nil && !*change.Persist:
		err = problem.New(problem.BadRequest, "persist can only be true").WithHint("Delete the matrix when it is no longer needed.")
	case change.Persist != nil && change.TTL != nil:
		err = problem.New(problem.BadRequest, "ttl is given, but a persisted matrix never expires")
	case change.Name != nil && *change.Name != "" && !ids.IsName(*change.Name):
		err = problem.New(problem.BadRequest, "name must be %s, not %s", ids.NameRule, problem.Quote(*change.Name))
	case change.TTL != nil || change == api.MatrixChange{}:
		ttl, err = checkTTL(r, change.TTL, want)
	default:
		_, err = parseQuery(r)
	}
	if err != nil {
		return err
	}
	return h.withMatrix(r, func(m *storage.Matrix) (err error) {
		if change.Name != nil || change.Persist != nil {
			err = cmp.Or(m.CheckReadable(), m.CheckReady())
		}
		if err == nil && change.TTL != nil {
			err = m.SetTTL(ttl)
		}
		if err == nil && change.Persist != nil {
			err = m.Persist(r.Context())
		}
		// The name comes last, since moving it replaces another matrix.
		if err == nil && change.Name != nil {
			err = m.SetName(r.Context(), *change.Name, change.TTL == nil)
		}
		if err == nil {
			writeOK(w, m.Describe())
		}
		return err
	})
}

// checkTTL validates the ttl from a body, which should look like want, by the rules of the query parameter.
func checkTTL(r *http.Request, seconds *float64, want string) (time.Duration, error) {
	if seconds == nil {
		return 0, problem.New(problem.BadRequest, "the body must be %s, with a positive number of seconds", want)
	}
	s, err := parseQuery(r, request.TTL())
	if err == nil {
		err = s.SetParam("ttl", string(mustMarshal(seconds)))
	}
	return s.TTL(), err
}
