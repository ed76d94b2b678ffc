package handlers

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
)

// runOperation serves POST /v1/{op}. It runs one operation as a job, and replies with the result.
func (h *handler) runOperation(operation request.Operation) handlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Vary", "Accept")
		x := exchangeOf(r)
		var format codec.Format
		load := func(c *request.Call) (err error) {
			x.heldBytes = c.Held
			format, err = h.readCall(r, c)
			return withPlusHint(c.WithNameHint(err), r)
		}
		deliver := func(job *api.Job, outputs []array.Named) {
			x.jobID = job.ID
			if err := writeResult(w, format, job, outputs); err != nil {
				h.Log.Info("reply cut short", "job", job.ID, "error", err)
			}
		}
		err := h.Runner.Do(r.Context(), tenantOf(r), operation, load, deliver)
		if err != nil {
			x.jobID = problem.From(err).Job
		}
		return err
	}
}

// readCall fills in a call from the query and the body, and returns the format of the reply.
func (h *handler) readCall(r *http.Request, c *request.Call) (codec.Format, error) {
	if err := readQuery(r, c.SetParam); err != nil {
		return "", err
	}
	// Refuse an impossible format before the upload. The body may still change which outputs there are, so at this point
	// Accept counts only if it rules out every format.
	accept, earlyAccept := acceptHeader(r), ""
	if len(acceptableFormats(accept, codec.JSON)) == 0 {
		earlyAccept = accept
	}
	if _, err := replyFormat(c, earlyAccept, false); err != nil {
		return "", err
	}
	// binary is set if any operand came as npy or npz. The reply is then binary too, unless the caller asks otherwise.
	var binary bool
	if r.ContentLength != 0 || len(c.Inputs) == 0 && len(c.Op.Operands) > 0 {
		if err := h.readBody(r, c, func(src codec.Source) error {
			format, err := readSource(src, formatCheckingCall{c, accept})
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

// formatCheckingCall checks the reply's format again when an array's header makes the shapes of the outputs known. So a
// batch that was to come back as CSV is refused before its elements are uploaded.
type formatCheckingCall struct {
	*request.Call
	accept string
}

func (c formatCheckingCall) Array(name string, spec array.Spec) (array.Array, error) {
	a, err := c.Call.Array(name, spec)
	if err == nil && c.Outputs != nil {
		_, err = replyFormat(c.Call, c.accept, false)
	}
	return a, err
}

var plusInExpression = regexp.MustCompile(`(^|&)expr=[^&]*\+`)

// withPlusHint explains the likely cause of a bad expression that came in the query with a bare plus sign.
func withPlusHint(err error, r *http.Request) error {
	if err == nil || problem.From(err).Code != problem.BadRequest || !plusInExpression.MatchString(r.URL.RawQuery) {
		return err
	}
	p := problem.From(err)
	p.Hint = strings.TrimSpace(p.Hint + " In a query, + means a space. Write a plus sign as %2B, or put expr in the body.")
	return p
}
