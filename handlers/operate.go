package handlers

import (
	"net/http"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
)

// operate serves POST /v1/{op}: one job, answered with its result.
func (h *handler) operate(operation op.Op) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "Accept")
		var format codec.Format
		load := func(c *request.Call) (err error) {
			holding(r, c.Held)
			format, err = h.readRequest(r, c)
			return err
		}
		deliver := func(job *api.Job, outputs []array.Named) {
			noteJob(r, job.ID)
			if err := writeResult(w, format, job, outputs); err != nil {
				h.Log.Info("reply cut short", "job", job.ID, "error", err)
			}
		}
		if err := h.Runner.Do(r.Context(), tenantOf(r), operation, load, deliver); err != nil {
			p := problem.From(err)
			noteJob(r, p.Job)
			writeProblem(w, p)
		}
	}
}

// readRequest completes a call from the query and the body, and returns the format of the reply.
func (h *handler) readRequest(r *http.Request, c *request.Call) (codec.Format, error) {
	if err := readQuery(r, c.SetParam); err != nil {
		return "", err
	}
	// The body may yet change the outputs, but what the query or Accept alone rules out is refused before the upload.
	accept, early := acceptHeader(r), ""
	if len(acceptableFormats(accept, codec.JSON)) == 0 {
		early = accept
	}
	if _, err := replyFormat(c, early, false); err != nil {
		return "", err
	}
	var binary bool
	if r.ContentLength != 0 || len(c.Inputs) == 0 {
		if err := h.readBody(r, c, func(src codec.Source) error {
			format, err := readSource(src, negotiating{c, accept})
			binary = binary || format == codec.NPY || format == codec.NPZ
			return err
		}); err != nil {
			return "", err
		}
	}
	if err := c.CheckCSVParams(); err != nil {
		return "", err
	}
	if err := c.Complete(); err != nil {
		return "", err
	}
	return replyFormat(c, accept, binary || c.UsesStored())
}

// negotiating is a call that refuses a bare array before its elements are read, if no acceptable format can hold the outputs.
type negotiating struct {
	*request.Call
	accept string
}

func (n negotiating) Array(name string, spec array.Spec) (array.Array, error) {
	array, err := n.Call.Array(name, spec)
	if err == nil && n.Outputs != nil {
		_, err = replyFormat(n.Call, n.accept, false)
	}
	return array, err
}
