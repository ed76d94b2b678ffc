package handlers

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
)

// storeMatrix serves POST /v1/matrices.
func (h *handler) storeMatrix(w http.ResponseWriter, r *http.Request) error {
	s, err := parseQuery(r, request.UploadParams()...)
	if err != nil {
		return err
	}
	return h.createMatrix(w, r, s, func(d *request.Upload) error {
		if err := h.readBody(r, d, func(src codec.Source) error {
			_, err := readSource(src, d)
			return err
		}); err != nil {
			return err
		}
		if d.Matrix == nil {
			return problem.New(problem.BadRequest, "the body has no array")
		}
		if err := d.CheckCSVParams(); err != nil {
			return err
		}
		return d.Matrix.Finish()
	})
}

// createMatrix answers with a new matrix, which fill makes.
func (h *handler) createMatrix(w http.ResponseWriter, r *http.Request, s request.Settings, fill func(*request.Upload) error) error {
	if h.Runner.Draining() {
		return problem.Stopping()
	}
	keep, err := s.Retention()
	if near := s.Text("near"); err == nil && near != "" {
		err = h.held(r, near)
	}
	if err == nil {
		err = h.Store.CheckRoom(tenantOf(r), keep)
	}
	if err != nil {
		return err
	}
	memory := h.Host.NewAccount(tenantOf(r))
	defer memory.Release()
	d := request.NewUpload(r.Context(), h.Store, memory, s, keep)
	holding(r, d.Held)
	if err := fill(d); err != nil {
		return err
	}
	if r.Context().Err() != nil {
		// Nobody would learn its id.
		return cmp.Or(d.Matrix.Remove(), error(problem.New(problem.Cancelled, "the client hung up before the reply, so nothing is stored")))
	}
	d.Matrix.Publish()
	w.Header().Set("Location", "/v1/matrices/"+d.Matrix.ID)
	description := d.Matrix.Describe()
	description.Warnings = d.Warnings
	writeJSON(w, http.StatusCreated, codec.JSON.MediaType(), description)
	return nil
}

// withMatrix holds the route's matrix for as long as use takes.
func (h *handler) withMatrix(r *http.Request, use func(*storage.Matrix) error) error {
	holder := h.Host.NewAccount(tenantOf(r))
	defer holder.Release()
	m, err := h.Store.Use(holder, chi.URLParam(r, "id"))
	if err != nil {
		return err
	}
	return use(m)
}

func (h *handler) findMatrix(r *http.Request) (*storage.Matrix, error) {
	if _, err := parseQuery(r); err != nil {
		return nil, err
	}
	return h.Store.Find(tenantOf(r), chi.URLParam(r, "id"))
}

func (h *handler) describeMatrix(w http.ResponseWriter, r *http.Request) error {
	m, err := h.findMatrix(r)
	if err == nil {
		err = m.Readable()
	}
	if err == nil {
		writeOK(w, m.Describe())
	}
	return err
}

func (h *handler) deleteMatrix(w http.ResponseWriter, r *http.Request) error {
	m, err := h.findMatrix(r)
	if err == nil {
		err = m.Remove()
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (h *handler) changeTTL(w http.ResponseWriter, r *http.Request) error {
	var change struct{ TTL json.RawMessage }
	s, err := parseQuery(r, request.TTL())
	if err == nil {
		err = readJSONObject(r, `{"ttl": SECONDS}`, &change)
	}
	if err == nil && change.TTL == nil {
		err = problem.New(problem.BadRequest, `the body must be {"ttl": SECONDS}`)
	}
	if err == nil {
		err = s.SetParam("ttl", string(change.TTL))
	}
	if err != nil {
		return err
	}
	return h.withMatrix(r, func(m *storage.Matrix) error {
		err := m.SetTTL(s.TTL())
		if err == nil {
			writeOK(w, m.Describe())
		}
		return err
	})
}

// readJSONObject reads a short JSON body, which should look like want.
func readJSONObject(r *http.Request, want string, into any) error {
	const longest = 16 << 10
	return decodeObject(io.LimitReader(r.Body, longest), want, into)
}

func decodeObject(body io.Reader, want string, into any) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = errors.New("more text follows the object")
		}
	}
	if _, ok := errors.AsType[*problem.Problem](err); ok {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return problem.New(problem.BadRequest, "the body must be %s, but has %s for %s", want, problem.Quote(wrong.Value), problem.Quote(strings.ToLower(wrong.Field)))
	}
	if field, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return problem.New(problem.BadRequest, "the body must be %s, but has the key %.80s", want, field)
	}
	return problem.New(problem.BadFormat, "the body must be %s, but cannot be read: %.80s", want, err.Error())
}
