package handlers

import (
	"cmp"
	"context"
	"net/http"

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
	return h.createMatrix(w, r, s, func(upload *request.Upload) error {
		if err := h.readBody(r, upload, func(src codec.Source) error {
			_, err := readSource(src, upload)
			return err
		}); err != nil {
			return err
		}
		if upload.Matrix == nil {
			return problem.New(problem.BadRequest, "the body has no array")
		}
		if err := upload.CheckCSVParams(); err != nil {
			return err
		}
		if err := upload.Matrix.Save(r.Context()); err != nil {
			return err
		}
		// A caller who has hung up meanwhile moves no name.
		select {
		case <-r.Context().Done():
			return nil
		default:
			return upload.Matrix.Finish(context.WithoutCancel(r.Context()))
		}
	})
}

// createMatrix checks that the caller may store another matrix, calls fill to make it, and replies with its description.
func (h *handler) createMatrix(w http.ResponseWriter, r *http.Request, s request.Settings, fill func(*request.Upload) error) error {
	if h.Runner.Draining() {
		return problem.Stopping()
	}
	names, err := s.Names("one array")
	if err != nil {
		return err
	}
	retention, err := s.Retention()
	retention.Name = names[0]
	// ?near=ID asks for the replica that holds that id. The request has been routed already, so it must be this one.
	if near := s.Text("near"); err == nil && near != "" {
		if near, err = h.Store.Resolve(r.Context(), tenantOf(r), near); err == nil {
			err = h.checkLocal(r, near)
		}
	}
	if err == nil {
		err = h.Store.CheckCapacity(tenantOf(r), retention)
	}
	if err != nil {
		return err
	}
	memory := h.Host.NewAccount(tenantOf(r))
	defer memory.Release()
	upload := request.NewUpload(r.Context(), h.Store, memory, s, retention)
	exchangeOf(r).heldBytes = upload.Held
	err = fill(upload)
	m := upload.Matrix
	if err == nil && r.Context().Err() != nil && m.Name() == "" {
		// Nobody would ever learn the matrix's id.
		err = problem.New(problem.Cancelled, "the client hung up before the reply, so nothing is stored")
	}
	if err != nil && m != nil {
		return cmp.Or(m.Remove(), err)
	} else if err != nil {
		return err
	}
	m.Publish()
	w.Header().Set("Location", "/v1/matrices/"+m.ID)
	description := m.Describe()
	description.Warnings = upload.Warnings
	writeJSON(w, http.StatusCreated, codec.JSON.MediaType(), description)
	return nil
}

// withMatrix calls use with the matrix in the request's path, which cannot be freed until use returns.
func (h *handler) withMatrix(r *http.Request, use func(*storage.Matrix) error) error {
	holder := h.Host.NewAccount(tenantOf(r))
	defer holder.Release()
	m, err := h.Store.Acquire(holder, chi.URLParam(r, "id"))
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

// describeMatrix serves GET /v1/matrices/{id}.
func (h *handler) describeMatrix(w http.ResponseWriter, r *http.Request) error {
	m, err := h.findMatrix(r)
	if err == nil {
		err = m.CheckReadable()
	}
	if err == nil {
		writeOK(w, showMatrix(r, tenantOf(r), m.Describe()))
	}
	return err
}

// deleteMatrix serves DELETE /v1/matrices/{id}.
func (h *handler) deleteMatrix(w http.ResponseWriter, r *http.Request) error {
	m, err := h.findMatrix(r)
	if err == nil {
		err = m.Remove()
	} else if problem.From(err).Code == problem.Gone && h.Store.DropLostName(r.Context(), tenantOf(r), chi.URLParam(r, "id")) {
		err = nil
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
