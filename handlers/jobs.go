package handlers

// This file has the routes under /v1/jobs. A job that is submitted there is a plan of one or more steps, and by default
// it keeps running after the request has been answered.

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/jobs"
)

// submitJob serves POST /v1/jobs.
func (h *handler) submitJob(w http.ResponseWriter, r *http.Request) error {
	var s request.Settings
	job, err := h.Runner.Submit(r.Context(), tenantOf(r), r.Header.Get("Idempotency-Key"), func(p *request.Plan) error {
		s = p.Settings
		exchangeOf(r).heldBytes = p.Held
		// Once the plan has been read, its memory is the job's and no longer this request's.
		defer func() { exchangeOf(r).heldBytes = nil }()
		// The matrices are freed even if the plan is refused, since the caller has already let go of them.
		defer func() { h.free(r, p.Frees()) }()
		return h.readPlan(r, p)
	})
	if err != nil {
		return err
	}
	exchangeOf(r).jobID = job.ID()
	w.Header().Set("Location", "/v1/jobs/"+job.ID())
	if waitIfAsked(r, job, s) {
		h.writeJob(w, r, job)
	} else {
		writeJSON(w, http.StatusAccepted, codec.JSON.MediaType(), job.Report(r.Context()))
	}
	return nil
}

// readPlan reads a body that is the plan's JSON, or a form with that in the part "plan" and an input in each other part.
func (h *handler) readPlan(r *http.Request, p *request.Plan) error {
	if err := readQuery(r, p.SetParam); err != nil {
		return err
	}
	var plans int
	err := h.readBody(r, p, func(src codec.Source) error {
		if src.Name != "" && src.Name != "plan" {
			_, err := readSource(src, p)
			return err
		}
		plans++
		if plans > 1 {
			return nil
		}
		return codec.ReadPlan(src, p)
	})
	if err == nil && plans != 1 {
		return problem.New(problem.BadRequest, "the form must have one part named plan, but has %d", plans)
	}
	return cmp.Or(err, p.CheckCSVParams(), p.CheckFreeAndDonate())
}

// free deletes the matrices that a plan lists in free, on any replica. One that cannot be deleted is no reason to fail the job: the
// disk package logs a file that it cannot remove, and a matrix on a replica that does not answer is deleted when that comes back.
func (h *handler) free(r *http.Request, list []string) {
	if len(list) == 0 {
		return
	}
	_, _ = h.applyToAll(r, list, (*storage.Matrix).Remove, func(notHere []string) (ignored api.SkippedIDs) {
		// The job needs nothing from the other replicas, so it waits only briefly for one that is slow.
		const maxWait = 100 * time.Millisecond
		done := make(chan struct{})
		go func() {
			defer close(done)
			h.Cluster.DeleteEventually(context.WithoutCancel(r.Context()), notHere)
		}()
		select {
		case <-done:
		case <-time.After(maxWait):
		}
		return ignored
	})
}

// waitIfAsked waits for the job if the request has ?wait=, and reports whether the job ended in that time.
func waitIfAsked(r *http.Request, job *jobs.Job, s request.Settings) bool {
	limit, waits := s.Wait()
	return waits && job.Wait(r.Context(), limit)
}

// writeJob replies with a job's record. If the job has store=false and nobody has collected its outputs, they are included.
func (h *handler) writeJob(w http.ResponseWriter, r *http.Request, job *jobs.Job) {
	described := job.Report(r.Context())
	deliver := func(values []array.Named) error { return writeResult(w, codec.JSON, described, values) }
	if described.State != api.Succeeded || !h.Runner.Collect(job, deliver) {
		writeOK(w, described)
	}
}

// describeJob serves GET /v1/jobs/{id}.
func (h *handler) describeJob(w http.ResponseWriter, r *http.Request) error {
	s, err := parseQuery(r, request.Wait())
	if err != nil {
		return err
	}
	job, err := h.Runner.Find(tenantOf(r), chi.URLParam(r, "id"))
	if err != nil {
		return err
	}
	if accessOf(r).forOther {
		// An admin's request must not count as the owner's, nor collect its values.
		limit, _ := s.Wait()
		ctx, cancel := context.WithTimeout(r.Context(), limit)
		defer cancel()
		job.Await(ctx)
		writeOK(w, showJob(r, tenantOf(r), job.Record()))
		return nil
	}
	waitIfAsked(r, job, s)
	if r.Method != http.MethodHead {
		h.writeJob(w, r, job)
	} else if described := job.Record(); described.State == api.Succeeded && (job.DeliversValues() || job.Fetches()) {
		// HEAD must not use the outputs, and without writing their values it cannot give a Content-Length.
		w.Header().Set("Content-Type", codec.JSON.MediaType())
	} else {
		writeOK(w, described)
	}
	return nil
}

// cancelJob serves DELETE /v1/jobs/{id}.
func (h *handler) cancelJob(w http.ResponseWriter, r *http.Request) error {
	if _, err := parseQuery(r); err != nil {
		return err
	}
	job, err := h.Runner.Find(tenantOf(r), chi.URLParam(r, "id"))
	if err != nil {
		return err
	}
	var why error
	if accessOf(r).forOther {
		why = problem.New(problem.Cancelled, "the job was cancelled by an admin")
	}
	job.Cancel(why)
	job.Await(r.Context())
	if accessOf(r).forOther {
		writeOK(w, showJob(r, tenantOf(r), job.Record()))
		return nil
	}
	// If the job had already succeeded with store=false, drop the outputs that it is holding.
	h.Runner.Collect(job, func([]array.Named) error { return nil })
	writeOK(w, job.Report(r.Context()))
	return nil
}
