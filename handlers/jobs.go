package handlers

import (
	"cmp"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/jobs"
)

// submitJob serves POST /v1/jobs.
func (h *handler) submitJob(w http.ResponseWriter, r *http.Request) error {
	var s request.Settings
	job, err := h.Runner.Submit(r.Context(), tenantOf(r), r.Header.Get("Idempotency-Key"), func(p *request.Plan) error {
		s = p.Settings
		holding(r, p.Held)
		defer holding(r, nil)
		return h.readPlan(r, p)
	})
	if err != nil {
		return err
	}
	noteJob(r, job.ID())
	w.Header().Set("Location", "/v1/jobs/"+job.ID())
	if await(r, job, s) {
		h.writeJob(w, r, job)
	} else {
		writeJSON(w, http.StatusAccepted, codec.JSON.MediaType(), job.Report(r.Context()))
	}
	return nil
}

func (h *handler) readPlan(r *http.Request, p *request.Plan) error {
	if err := readQuery(r, p.SetParam); err != nil {
		return err
	}
	var plans int
	err := h.readBody(r, p, func(src codec.Source) (err error) {
		if src.Name != "" && src.Name != "plan" {
			_, err = readSource(src, p)
		} else if plans++; plans == 1 {
			err = codec.ReadPlan(src, p)
		}
		return err
	})
	if err == nil && plans != 1 {
		return problem.New(problem.BadRequest, "the form must have one part named plan, but has %d", plans)
	}
	return cmp.Or(err, p.CheckCSVParams())
}

// await waits for as long as the request asks, and reports whether it has asked and the job has ended.
func await(r *http.Request, job *jobs.Job, s request.Settings) bool {
	limit, waits := s.Wait()
	return waits && job.Wait(r.Context(), limit)
}

// writeJob answers with a job's record, and with the values of its outputs if they are waiting to be collected.
func (h *handler) writeJob(w http.ResponseWriter, r *http.Request, job *jobs.Job) {
	described := job.Report(r.Context())
	deliver := func(values []array.Named) error { return writeResult(w, codec.JSON, described, values) }
	if described.State != api.Succeeded || !h.Runner.Collect(job, deliver) {
		writeOK(w, described)
	}
}

func (h *handler) describeJob(w http.ResponseWriter, r *http.Request) error {
	s, err := parseQuery(r, request.Wait())
	if err != nil {
		return err
	}
	job, err := h.Runner.Find(tenantOf(r), chi.URLParam(r, "id"))
	if err != nil {
		return err
	}
	if await(r, job, s); r.Method != http.MethodHead {
		h.writeJob(w, r, job)
	} else if described := job.Record(); described.State == api.Succeeded && job.DeliversValues() {
		// The values are left for a GET to collect, and the length of that reply is known only once it is written.
		w.Header().Set("Content-Type", codec.JSON.MediaType())
	} else {
		writeOK(w, described)
	}
	return nil
}

func (h *handler) cancelJob(w http.ResponseWriter, r *http.Request) error {
	if _, err := parseQuery(r); err != nil {
		return err
	}
	job, err := h.Runner.Find(tenantOf(r), chi.URLParam(r, "id"))
	if err == nil {
		job.Cancel()
		job.Await(r.Context())
		// Nobody wants the values that it may be holding.
		h.Runner.Collect(job, func([]array.Named) error { return nil })
		writeOK(w, job.Report(r.Context()))
	}
	return err
}
